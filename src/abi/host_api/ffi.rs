//! Which types mean exactly the same in C++, in C and in Rust.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::abi::shape::{Shapes, shapes};
use crate::abi::signature::{Record, Records, Signatures, Type};
use crate::util::collect::CollectVec;

/// The largest struct that a calling convention splits among registers by its members' types.
const IN_REGISTERS: u64 = 16;

/// The error completes "its parameter is `T`, and ...".
type Verdict = Result<(), String>;

pub struct FfiRules<'a> {
    records: &'a Records,
    shapes: Shapes<'a>,
    /// Whether each record is copied as bytes, by the compiler's word.
    is_plain: HashMap<&'a str, bool>,
    /// Each record is judged once. One that is being judged counts as fit, since a callback among
    /// its fields can name it again.
    verdicts: RefCell<HashMap<String, Verdict>>,
}

impl<'a> FfiRules<'a> {
    pub fn new(records: &'a Records, mut is_plain: HashMap<&'a str, bool>) -> Self {
        // What a plain struct holds is plain.
        let mut pending: Vec<&str> =
            is_plain.keys().copied().filter(|name| is_plain[name]).collect_vec();
        while let Some(name) = pending.pop() {
            let fields = records.get(name).into_iter().flat_map(|record| &record.fields);
            for inner in fields.filter_map(|field| field.ty.held()) {
                if !is_plain.contains_key(inner) {
                    is_plain.insert(inner, true);
                    pending.push(inner);
                }
            }
        }
        Self {
            records,
            shapes: shapes(records, &|_| false),
            is_plain,
            verdicts: RefCell::default(),
        }
    }

    /// Makes handles of the records `names`, and of all that hold them.
    pub fn refuse(&self, names: Vec<String>) {
        let verdict = |name: String| {
            let why = format!(
                "the host compiler does not confirm the layout of `{name}`; pass a pointer"
            );
            (name, Err(why))
        };
        self.verdicts.replace(names.into_iter().map(verdict).collect());
    }

    /// Whether a function can take or return `ty`.
    pub fn by_value(&self, ty: &Type) -> Verdict {
        self.in_memory(ty)?;
        let is_small = ty.layout(self.records).is_some_and(|layout| layout.size <= IN_REGISTERS);
        match ty.held() {
            Some(name) if is_small && self.shapes[name].is_padded => {
                Err("its members' alignment decides which registers carry it; pass a pointer"
                    .to_owned())
            }
            _ => Ok(()),
        }
    }

    /// The records, without the fields of those that are only handles. A record that is not
    /// `wanted` is one too, unless something holds it by value.
    pub fn visible_records(&self, api: &Signatures, wanted: &dyn Fn(&str) -> bool) -> Records {
        let mut shown = Records::new();
        let mut pending: Vec<&Type> = api.types().collect_vec();
        while let Some(ty) = pending.pop() {
            if let Type::Function { parameters, returns } = ty.innermost() {
                pending.extend(parameters.iter().chain([&**returns]));
            }
            let Some((name, record)) =
                ty.record().and_then(|name| self.records.get_key_value(name))
            else {
                continue;
            };
            let is_shown = shown.get(name).is_some_and(|record: &Record| record.layout.is_some());
            if !is_shown && (needs_definition(ty) || wanted(name)) && self.record(name).is_ok() {
                pending.extend(record.fields.iter().map(|field| &field.ty));
                shown.insert(name.clone(), record.clone());
            } else if !is_shown {
                shown.insert(
                    name.clone(),
                    Record { is_union: record.is_union, ..Record::default() },
                );
            }
        }
        shown
    }

    fn in_memory(&self, ty: &Type) -> Verdict {
        match ty {
            Type::Scalar(_) => Ok(()),
            Type::Pointer { to, .. } => match &**to {
                Type::Void | Type::Record(_) => Ok(()),
                Type::Opaque(layout) if layout.size == 0 => {
                    Err("not all of the callback's types are known".to_owned())
                }
                Type::Function { parameters, returns } => {
                    let mut all =
                        parameters.iter().chain(Some(&**returns).filter(|ty| **ty != Type::Void));
                    all.try_for_each(|each| self.by_value(each))
                }
                _ => self.in_memory(to),
            },
            Type::Array { length: 0, .. } => Err("an array has no length".to_owned()),
            Type::Array { of, .. } => self.in_memory(of),
            Type::Record(name) => self.record(name),
            Type::Void | Type::Opaque(_) | Type::Function { .. } => {
                Err("Rust has no such type".to_owned())
            }
        }
    }

    fn record(&self, name: &str) -> Verdict {
        if let Some(verdict) = self.verdicts.borrow().get(name) {
            return verdict.clone();
        }
        self.verdicts.borrow_mut().insert(name.to_owned(), Ok(()));
        let verdict = self.judge(name);
        self.verdicts.borrow_mut().insert(name.to_owned(), verdict.clone());
        verdict
    }

    fn judge(&self, name: &str) -> Verdict {
        let record = match (self.is_plain.get(name), self.records.get(name)) {
            (Some(false), _) => {
                return Err(format!(
                    "`{name}` has a destructor, a copy constructor or virtual functions; pass a pointer"
                ));
            }
            (Some(true), Some(record)) if record.layout.is_some() => record,
            _ => {
                return Err(format!(
                    "the compiler's account of `{name}` is not understood; pass a pointer"
                ));
            }
        };
        if let Some(field) = record.fields.iter().find(|field| field.bits.is_some()) {
            return Err(format!("`{name}::{}` is a bit-field; pass a pointer", field.name));
        }
        if record.fields.is_empty() {
            return Err(format!("`{name}` has no members, which C does not allow"));
        }
        record.fields.iter().try_for_each(|field| {
            self.in_memory(&field.ty).map_err(|why| format!("in `{name}::{}`, {why}", field.name))
        })?;
        self.shapes
            .get(name)
            .is_some_and(|shape| shape.is_plain)
            .then_some(())
            .ok_or_else(|| format!("Rust cannot pack and align `{name}` as C++ does"))
    }
}

/// Whether C needs the definition of the record inside `ty`.
pub fn needs_definition(ty: &Type) -> bool {
    match ty {
        Type::Pointer { to, .. } => !matches!(**to, Type::Record(_)) && needs_definition(to),
        Type::Array { of, .. } => needs_definition(of),
        _ => matches!(ty, Type::Record(_)),
    }
}
