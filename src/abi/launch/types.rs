//! One table of Rust types for all the sources, so that a buffer can pass from one to another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::names::camel;
use super::settings::Launchers;
use crate::abi::identifiers::Scope;
use crate::abi::shape::representable;
use crate::abi::signature::{Layout, Records, Scalar, Signatures, Type};
use crate::util::collect::CollectVec;

/// What the generated modules already mean by these names.
const PRELUDE: &str = "Module Option Result Box Vec String Clone Copy Default Into From Sized";

/// What the top of the generated file takes from the runtime.
pub const EXPORTS: &str = "AnyBuffer AnyBufferMut Buffer BufferMut ConstSymbol Dimensions Error \
    ErrorKind Extent Launch Limits Null Ptr Symbol context";

pub struct Types<'a> {
    pub records: Records,
    /// The Rust name of each record that has a definition.
    pub names: BTreeMap<String, String>,
    pub opaque: BTreeMap<(u64, u64), String>,
    pub settings: &'a Launchers,
}

impl<'a> Types<'a> {
    /// Renames, in `sources`, the records that mean different things in two of them.
    pub fn new(settings: &'a Launchers, sources: &mut [(&str, Signatures)]) -> Self {
        let ambiguous = ambiguous(sources);
        let mut records = Records::new();
        for (source, signatures) in sources.iter_mut() {
            let qualify = |name: &mut String| {
                if ambiguous.contains(name) {
                    *name = qualified(source, name);
                }
            };
            signatures.rename_records(&qualify);
            let defined = signatures.records.iter().filter(|(_, record)| record.layout.is_some());
            records.extend(defined.map(|(name, record)| (name.clone(), record.clone())));
        }
        let mut scope = Self::scope();
        let names = records.keys().map(|name| (name.clone(), scope.claim(&camel(name)))).collect();
        let fields = records.values().flat_map(|record| &record.fields).map(|field| &field.ty);
        let mut opaque = BTreeMap::new();
        for ty in sources.iter().flat_map(|(_, signatures)| signatures.types()).chain(fields) {
            if let Type::Opaque(layout) = ty.innermost() {
                let Layout { size, align } = representable(*layout);
                let name = || scope.claim(&format!("Opaque{size}Align{align}"));
                opaque.entry((size, align)).or_insert_with(name);
            }
        }
        Self { records, names, opaque, settings }
    }

    /// A scope in which no record can take a name that means something else.
    pub fn scope() -> Scope {
        Scope::new(&[PRELUDE, "F16 Bf16", EXPORTS])
    }

    /// The type that the crate gave for a C++ one.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.settings.rust_types.get(unqualified(name))
    }

    /// As a module that has `rt` and `types` in scope spells it.
    pub fn rust(&self, ty: &Type) -> String {
        match ty {
            Type::Scalar(Scalar::Char) => "::std::os::raw::c_char".to_owned(),
            Type::Scalar(Scalar::F16) => "types::F16".to_owned(),
            Type::Scalar(Scalar::Bf16) => "types::Bf16".to_owned(),
            Type::Scalar(scalar) => scalar.name().to_owned(),
            Type::Pointer { to, .. } => format!("rt::Ptr<{}>", self.rust(to)),
            _ if self.is_unknown(ty) => "::std::ffi::c_void".to_owned(),
            Type::Array { of, length } => format!("[{}; {length}]", self.rust(of)),
            Type::Record(name) => format!("types::{}", self.names[name]),
            Type::Opaque(layout) => {
                let Layout { size, align } = representable(*layout);
                format!("types::{}", self.opaque[&(size, align)])
            }
            Type::Void | Type::Function { .. } => "::std::ffi::c_void".to_owned(),
        }
    }

    /// Whether it is `void`, or a struct that no source defines.
    pub fn is_unknown(&self, ty: &Type) -> bool {
        ty.layout(&self.records).is_none()
    }
}

/// No C++ name holds a backtick.
fn qualified(source: &str, name: &str) -> String {
    format!("{source}`{name}")
}

/// The C++ name of a record in the table.
pub fn unqualified(name: &str) -> &str {
    name.rsplit('`').next().unwrap_or(name)
}

/// The records that two sources define differently, and those that lead to them.
fn ambiguous(sources: &[(&str, Signatures)]) -> BTreeSet<String> {
    let records = sources.iter().flat_map(|(_, signatures)| &signatures.records);
    let defined: Vec<_> = records.filter(|(_, record)| record.layout.is_some()).collect_vec();
    let (mut first, mut ambiguous) = (HashMap::new(), BTreeSet::new());
    loop {
        let known = ambiguous.len();
        for (name, record) in &defined {
            let mut reached = record.fields.iter().filter_map(|field| field.ty.record());
            let differs = first.entry(name).or_insert(record) != &record;
            if differs || reached.any(|inner| ambiguous.contains(inner)) {
                ambiguous.insert((*name).clone());
            }
        }
        if ambiguous.len() == known {
            return ambiguous;
        }
    }
}
