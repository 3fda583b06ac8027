//! Declarations become types, and structs get their offsets by the C rules.

use std::collections::{BTreeMap, HashMap};

use super::builtin;
use super::declaration::{Base, Body, Declaration, Derived, Parser};
use super::demangle::demangle;
use super::lowered::Lowered;
use super::types::{Field, Layout, Record, Records, Scalar, Type};
use super::wide::{self, WideStatements};

const MAX_DEPTH: usize = 64;
/// Far above any device's memory, and low enough that sums of bits cannot overflow.
const MAX_SIZE: u64 = 1 << 48;
const PADDING: &str = "__nv_no_debug_dummy";

pub struct Resolved {
    pub ty: Type,
    pub constant: bool,
    /// An alignment that an attribute asks for.
    align: Option<u64>,
    /// Spelled `long long`, so it may really be `__int128`.
    maybe_wide: bool,
}

pub struct Resolver<'a> {
    lowered: &'a Lowered<'a>,
    wide: &'a WideStatements<'a>,
    /// Records whose definition the PTX contradicted, with the PTX's layout.
    measured: BTreeMap<String, Layout>,
    /// The size of `long`: 4 on Windows.
    long: u64,
    tags: HashMap<String, &'a str>,
    pub records: Records,
    /// Whether functions keep their types, which only the host can use.
    pub host: bool,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(
        lowered: &'a Lowered<'a>,
        wide: &'a WideStatements<'a>,
        measured: BTreeMap<String, Layout>,
    ) -> Self {
        let size_t = lowered.typedefs.get("size_t").map(|typedef| &typedef.base);
        let windows = matches!(size_t, Some(Base::Words(words)) if is_long_long(words));
        Self {
            lowered,
            wide,
            measured,
            long: if windows { 4 } else { 8 },
            tags: HashMap::new(),
            records: Records::new(),
            host: false,
            depth: 0,
        }
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth < MAX_DEPTH { work(self) } else { None };
        self.depth -= 1;
        result
    }

    /// `None` for a type that cannot be mapped, unless it is behind a pointer.
    pub fn resolve(&mut self, declaration: &Declaration<'a>) -> Option<Resolved> {
        let base = self.nested(|this| this.base(&declaration.base));
        let base = base.filter(|_| !declaration.attributes.unknown_layout);
        let mut known = base.is_some();
        let mut resolved = base.unwrap_or_else(|| plain(Type::Void));
        resolved.constant |= declaration.constant;
        if resolved.maybe_wide {
            let line = wide::line_at(self.lowered.text, declaration.offset);
            if self.wide.declares(declaration.name, line) {
                wide::widen(&mut resolved.ty);
            }
        }
        for derived in &declaration.derived {
            let inner = Box::new(resolved.ty);
            resolved.ty = match *derived {
                Derived::Pointer { constant } => {
                    let to = if known { inner } else { Box::new(Type::Void) };
                    (known, resolved.align) = (true, None);
                    let constant = std::mem::replace(&mut resolved.constant, constant);
                    Type::Pointer { to, constant }
                }
                Derived::Array(length) => Type::Array { of: inner, length },
                Derived::Function(at) if self.host => {
                    let unknown = Type::Opaque(Layout { size: 0, align: 1 });
                    let parameters = self.nested(|this| this.parameters(at)).filter(|_| known);
                    (known, resolved.constant) = (true, true);
                    parameters
                        .map_or(unknown, |parameters| Type::Function { parameters, returns: inner })
                }
                Derived::Function(_) => {
                    resolved.constant = true;
                    Type::Void
                }
            };
        }
        resolved.align = resolved.align.max(declaration.attributes.align);
        known.then_some(resolved)
    }

    fn parameters(&mut self, at: usize) -> Option<Vec<Type>> {
        let declared = Parser::at(self.lowered.text, at).parameters()?;
        declared.iter().map(|each| Some(self.resolve(each)?.ty)).collect()
    }

    fn base(&mut self, base: &Base<'a>) -> Option<Resolved> {
        let scalar = match base {
            Base::Record("__half") => Scalar::F16,
            Base::Record("__nv_bfloat16") => Scalar::Bf16,
            Base::Record(tag) => {
                let mut name = demangle(tag);
                // Two local classes can read the same.
                while *self.tags.entry(name.clone()).or_insert(tag) != *tag {
                    name.push('\'');
                }
                return Some(plain(Type::Record(name)));
            }
            Base::Enum(tag) => {
                // The runtime's own enums are named and not defined. All of them are `int`s.
                let of_runtime = || tag.starts_with("cuda").then(Default::default);
                let (values, attributes) = self.lowered.enumerators(tag).or_else(of_runtime)?;
                let values = values.iter().map(|(_, value)| *value);
                let (lowest, highest) =
                    (values.clone().fold(0, i128::min), values.fold(0, i128::max));
                enum_integer(lowest, highest, attributes.packed)?
            }
            Base::Inline(_) => return None,
            Base::Words(words) => return self.words(words),
        };
        Some(plain(Type::Scalar(scalar)))
    }

    fn words(&mut self, words: &[&str]) -> Option<Resolved> {
        let has = |word| words.contains(&word);
        let integer = |size| Scalar::integer(size, !has("unsigned"));
        let scalar = match words {
            ["void"] => return Some(plain(Type::Void)),
            ["long", "double"] => {
                let layout = Layout { size: 16, align: 16 };
                return Some(plain(Type::Opaque(layout)));
            }
            ["__nv_bool" | "_Bool"] => Scalar::Bool,
            ["char"] => Scalar::Char,
            ["float"] => Scalar::F32,
            ["double"] => Scalar::F64,
            ["_Float16"] => Scalar::F16,
            ["size_t" | "_ZSt6size_t" | "uintptr_t"] => Scalar::Usize,
            ["ptrdiff_t" | "_ZSt9ptrdiff_t" | "intptr_t" | "ssize_t"] => Scalar::Isize,
            ["wchar_t"] if self.long == 4 => Scalar::U16,
            ["wchar_t"] => Scalar::I32,
            ["__int128_t"] => Scalar::I128,
            ["__uint128_t"] => Scalar::U128,
            _ if has("_Complex") => return None,
            _ if has("char") => integer(1)?,
            _ if has("short") => integer(2)?,
            _ if has("__int128") => integer(16)?,
            _ if is_long_long(words) => integer(8)?,
            _ if has("long") => integer(self.long)?,
            _ if has("int") || has("signed") || has("unsigned") => integer(4)?,
            [name] => return self.resolve(self.lowered.typedefs.get(name)?),
            _ => return None,
        };
        Some(Resolved { maybe_wide: is_long_long(words), ..plain(Type::Scalar(scalar)) })
    }

    /// Defines the records that `ty` holds by value.
    pub fn layout(&mut self, ty: &Type) -> Option<Layout> {
        let mut held = ty;
        while let Type::Array { of, .. } = held {
            held = of;
        }
        if let Type::Record(name) = held {
            self.define(name);
        }
        let layout = ty.layout(&self.records);
        layout.filter(|layout| layout.size < MAX_SIZE)
    }

    /// Defines every record that has been named, and those that they name.
    pub fn define_all(&mut self) {
        loop {
            let names = self.tags.keys();
            let names = names.filter(|name| !self.records.contains_key(*name));
            let mut names: Vec<String> = names.cloned().collect();
            if names.is_empty() {
                return;
            }
            names.sort_unstable();
            names.iter().for_each(|name| self.define(name));
        }
    }

    fn define(&mut self, name: &str) {
        if self.records.contains_key(name) {
            return;
        }
        self.records.insert(name.to_owned(), Record::default());
        let definition = self.tags.get(name).and_then(|tag| self.lowered.record(tag));
        let record = match (self.measured.get(name), definition) {
            (Some(layout), _) => Some(Record { layout: Some(*layout), ..Record::default() }),
            (None, Some((body, pack))) if !name.starts_with("__nv_fp") => {
                self.nested(|this| this.lay_out(name, &body, pack))
            }
            _ => builtin::record(name, self.long),
        };
        self.records.insert(name.to_owned(), record.unwrap_or_default());
    }

    fn member(
        &mut self,
        owner: &str,
        index: usize,
        member: &Declaration<'a>,
        pack: Option<u64>,
    ) -> Option<Resolved> {
        if let Base::Inline(body) = &member.base {
            let name = format!("{owner}::{{member#{}}}", index + 1);
            let record = self.lay_out(&name, body, pack)?;
            self.records.insert(name.clone(), record);
            return member.derived.is_empty().then(|| plain(Type::Record(name)));
        }
        let mut resolved = self.resolve(member)?;
        // A template's `T member` does not say `__int128` in the source either.
        if resolved.maybe_wide && owner.contains("__int128") {
            (!owner.contains("long long")).then_some(())?;
            wide::widen(&mut resolved.ty);
        }
        Some(resolved)
    }

    fn lay_out(&mut self, name: &str, body: &Body<'a>, pack: Option<u64>) -> Option<Record> {
        let mut fields = Vec::new();
        let (mut end_bit, mut align, mut padded) = (0u64, 1, false);
        for (index, member) in body.members.iter().enumerate() {
            let resolved = self.member(name, index, member, pack)?;
            let natural = self.layout(&resolved.ty)?;
            let packed = body.attributes.packed || member.attributes.packed;
            let member_align = if packed { 1 } else { natural.align };
            let member_align = member_align.max(resolved.align.unwrap_or(1));
            let member_align = member_align.min(pack.unwrap_or(MAX_SIZE));
            let unit = member_align * 8;
            let from = if body.is_union { 0 } else { end_bit };
            let start = match member.bits {
                Some(0) => from.checked_next_multiple_of(natural.align * 8)?,
                Some(width) if width > natural.size * 8 => return None,
                Some(_) if packed || pack.is_some() => from,
                Some(width) if from.checked_rem(unit)? + width <= unit => from,
                _ => from.checked_next_multiple_of(unit)?,
            };
            end_bit = end_bit.max(start + member.bits.unwrap_or(natural.size * 8));
            (end_bit < MAX_SIZE).then_some(())?;
            padded = member.name.starts_with(PADDING);
            if !padded && (member.bits.is_none() || !member.name.is_empty()) {
                align = align.max(member_align);
                fields.push(Field {
                    name: field_name(member.name, index),
                    ty: resolved.ty,
                    offset: start / 8,
                    bits: member.bits.map(|width| (start % 8, width)),
                });
            }
        }
        let align = align.max(body.attributes.align.unwrap_or(1));
        let end = end_bit.div_ceil(8);
        let size = end.max(1).checked_next_multiple_of(align)?;
        // The compiler pads to the true size, which checks the sums above.
        let confirmed = !padded || body.is_union || end == size;
        (confirmed && align.is_power_of_two()).then_some(Record {
            is_union: body.is_union,
            layout: Some(Layout { size, align }),
            fields,
        })
    }
}

fn plain(ty: Type) -> Resolved {
    Resolved { ty, constant: false, align: None, maybe_wide: false }
}

fn is_long_long(words: &[&str]) -> bool {
    words.contains(&"__int64") || words.iter().filter(|word| **word == "long").count() == 2
}

/// The integer behind an enum that does not state one.
fn enum_integer(lowest: i128, highest: i128, packed: bool) -> Option<Scalar> {
    let sizes: &[u64] = if packed { &[1, 2, 4, 8] } else { &[4, 8] };
    sizes.iter().find_map(|&size| {
        let half = 1i128 << (size * 8 - 1);
        let signed = lowest >= -half && highest < half;
        let fits = signed || (lowest >= 0 && highest < 2 * half);
        Scalar::integer(size, signed).filter(|_| fits)
    })
}

/// A base class is the member `__b_4Base`, or is spread out as `__b_4Base_field`.
fn field_name(name: &str, index: usize) -> String {
    let Some(base) = name.strip_prefix("__b_") else {
        return match name {
            "" => format!("member{}", index + 1),
            _ => name.to_owned(),
        };
    };
    let class = base.trim_start_matches(|c: char| c.is_ascii_digit());
    let length = base[..base.len() - class.len()].parse().unwrap_or(0);
    let spread = class.get(length..).and_then(|rest| rest.strip_prefix('_'));
    match (spread, index) {
        (Some(field), _) => field.to_owned(),
        (None, 0) => "base".to_owned(),
        (None, _) => format!("base{}", index + 1),
    }
}
