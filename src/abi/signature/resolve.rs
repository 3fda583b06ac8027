//! Declarations become types. Every layout comes from the replica.

use std::collections::HashMap;

use super::builtin;
use super::declaration::{Base, Body, Declaration, Derived, Parser};
use super::demangle::{demangle, is_temporary};
use super::lowered::Lowered;
use super::replica::{NO_ANSWER, NOT_UNDERSTOOD, Replica, Unknown, base_member, is_long_long};
use super::types::{Field, Layout, Record, Records, Scalar, Side, Type};
use crate::util::collect::CollectVec;

const MAX_DEPTH: usize = 64;

pub struct Resolver<'a> {
    lowered: &'a Lowered<'a>,
    pub replica: Replica<'a>,
    side: Side,
    /// The tag of each record that has been named.
    tags: HashMap<String, &'a str>,
    pending: Vec<String>,
    pub records: Records,
    /// The records that are defined and have no layout, each with the reason.
    pub unknown: HashMap<String, Unknown>,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(lowered: &'a Lowered<'a>, replica: Replica<'a>, side: Side) -> Self {
        let (tags, pending, records, unknown) = Default::default();
        Self { lowered, replica, side, tags, pending, records, unknown, depth: 0 }
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth < MAX_DEPTH { work(self) } else { None };
        self.depth -= 1;
        result
    }

    /// The type, and whether it is `const`. `None` for one that cannot be mapped, unless it is
    /// behind a pointer. `owner` is a member's class, empty at file scope, and `None` for a parameter.
    pub fn resolve(
        &mut self,
        owner: Option<&str>,
        declaration: &Declaration<'a>,
    ) -> Option<(Type, bool)> {
        let is_vector = declaration.attributes.contains("vector_size");
        let base = self.nested(|this| this.base(owner, declaration)).filter(|_| !is_vector);
        let mut constant = declaration.constant || base.as_ref().is_some_and(|base| base.1);
        let mut ty = base.map(|base| base.0);
        for derived in &declaration.derived {
            ty = match *derived {
                Derived::Pointer { constant: own } => {
                    let constant = std::mem::replace(&mut constant, own);
                    Some(Type::Pointer { to: Box::new(ty.unwrap_or(Type::Void)), constant })
                }
                Derived::Array(length) => ty.map(|of| Type::Array { of: Box::new(of), length }),
                Derived::Function(at) => {
                    constant = true;
                    let unknown = Type::Opaque(Layout { size: 0, align: 1 });
                    Some(match self.side {
                        Side::Host => self.nested(|this| this.function(at, ty?)).unwrap_or(unknown),
                        Side::Device => Type::Void,
                    })
                }
            };
        }
        Some((ty?, constant))
    }

    fn function(&mut self, at: usize, returns: Type) -> Option<Type> {
        let declared = Parser::at(self.lowered.text, at).parameters()?;
        let parameters: Vec<_> =
            declared.iter().map(|each| Some(self.resolve(None, each)?.0)).collect_vec();
        let parameters = parameters.into_iter().collect::<Option<_>>()?;
        Some(Type::Function { parameters, returns: Box::new(returns) })
    }

    fn base(&mut self, owner: Option<&str>, declaration: &Declaration<'a>) -> Option<(Type, bool)> {
        let words = match &declaration.base {
            Base::Record("__half") => return Some((Type::Scalar(Scalar::F16), false)),
            Base::Record("__nv_bfloat16") => return Some((Type::Scalar(Scalar::Bf16), false)),
            // A pointer to a member function.
            Base::Record(tag) if is_temporary(tag) => return None,
            Base::Record(tag) => return Some((Type::Record(self.name_of(tag)), false)),
            Base::Enum(tag) => return Some((Type::Scalar(self.replica.enum_integer(tag)?), false)),
            Base::Inline(_) => return None,
            Base::Words(words) => &words[..],
        };
        let has = |word| words.contains(&word);
        let integer = |size| Scalar::integer(size, !has("unsigned"));
        let scalar = match words {
            ["void"] => return Some((Type::Void, false)),
            ["long", "double"] => {
                let layout =
                    (self.side == Side::Host).then(|| self.replica.layout_of(0, "long double"));
                return Some((Type::Opaque(layout??), false));
            }
            ["__nv_bool" | "_Bool"] => Scalar::Bool,
            ["char"] => Scalar::Char,
            ["float"] => Scalar::F32,
            ["double"] => Scalar::F64,
            // The host passes it in other registers than a `__half`.
            ["_Float16"] if self.side == Side::Device => Scalar::F16,
            ["size_t" | "_ZSt6size_t" | "uintptr_t"] => Scalar::Usize,
            ["ptrdiff_t" | "_ZSt9ptrdiff_t" | "intptr_t" | "ssize_t"] => Scalar::Isize,
            ["wchar_t" | "__wchar_t"] => self
                .replica
                .layout_of(0, "wchar_t")
                .and_then(|it| Scalar::integer(it.size, it.size > 2))?,
            ["__int128_t"] => Scalar::I128,
            ["__uint128_t"] => Scalar::U128,
            _ if has("_Complex") => return None,
            _ if has("char") => integer(1)?,
            _ if has("short") => integer(2)?,
            _ if has("__int128") => integer(16)?,
            _ if is_long_long(declaration) => {
                let is_wide =
                    owner.map_or(Some(false), |owner| self.replica.is_int128(owner, declaration));
                integer(if is_wide? { 16 } else { 8 })?
            }
            _ if has("long") => integer(self.replica.long)?,
            _ if has("int") || has("signed") || has("unsigned") => integer(4)?,
            [name] => return self.resolve(Some(""), self.lowered.typedefs.get(name)?),
            _ => return None,
        };
        Some((Type::Scalar(scalar), false))
    }

    fn name_of(&mut self, tag: &'a str) -> String {
        let mut name = demangle(tag);
        // Two local classes can read the same.
        while self.tags.get(&name).is_some_and(|known| *known != tag) {
            name.push('\'');
        }
        if self.tags.insert(name.clone(), tag).is_none() {
            self.pending.push(name.clone());
        }
        name
    }

    /// Defines every record that has been named, and those that they name.
    pub fn define_all(&mut self) {
        while let Some(name) = self.pending.pop() {
            match self.lowered.record(self.tags[&name]).filter(|_| !name.starts_with("__nv_fp")) {
                Some(body) => self.define(name, &body),
                None => {
                    if self.lowered.tags.contains_key(self.tags[&name])
                        && !name.starts_with("__nv_fp")
                    {
                        self.unknown.insert(name.clone(), NOT_UNDERSTOOD);
                    }
                    let record = builtin::record(&name, self.replica.long);
                    self.records.insert(name, record.unwrap_or_default());
                }
            }
        }
    }

    fn define(&mut self, name: String, body: &Body<'a>) {
        let measured = self.replica.measure(&name, body);
        let mut fields = Vec::new();
        for (index, member) in body.members.iter().enumerate() {
            let ty = match &member.base {
                Base::Inline(inner) if member.derived.is_empty() => {
                    let inner_name = format!("{name}::{{member#{}}}", index + 1);
                    self.define(inner_name.clone(), inner);
                    Some(Type::Record(inner_name))
                }
                _ => self.resolve(Some(&name), member).map(|(ty, _)| ty),
            };
            // The first run has no answers, and must still ask.
            let is_defined = !matches!(measured, Err(why) if why != NO_ANSWER);
            let own = format!("decltype(t{}::m{index})", body.offset);
            let ty = ty.or_else(|| {
                let can_ask = is_defined && member.bits.is_none();
                can_ask.then(|| self.replica.layout_of(body.offset, &own))?.map(Type::Opaque)
            });
            if let Some(start) = measured.as_ref().ok().and_then(|measured| measured.starts[index])
            {
                let (name, bits) =
                    (field_name(member.name, index), member.bits.map(|width| (start % 8, width)));
                fields.push(ty.map(|ty| Field { name, ty, offset: start / 8, bits }));
            }
        }
        let record = match measured {
            Ok(measured) => {
                let fields = fields.into_iter().collect::<Option<_>>().unwrap_or_default();
                Record { is_union: body.is_union, layout: Some(measured.layout), fields }
            }
            Err(why) => {
                self.unknown.insert(name.clone(), why);
                Record::default()
            }
        };
        self.records.insert(name, record);
    }
}

/// A base class is the member `__b_4Base`, or is spread out as `__b_4Base_field`.
fn field_name(name: &str, index: usize) -> String {
    match (base_member(name), name.starts_with("__b_"), index) {
        (Some((_, field)), ..) => field.to_owned(),
        (None, true, 0) => "base".to_owned(),
        (None, true, _) => format!("base{}", index + 1),
        _ if name.is_empty() => format!("member{}", index + 1),
        _ => name.to_owned(),
    }
}
