//! Kernels, variables, functions and their types, as plain data.

use std::collections::BTreeMap;

use crate::util::collect::CollectVec;
use crate::util::text::truncate;

/// Structs and unions by C++ name, such as `ns::Limbs<8>`.
pub type Records = BTreeMap<String, Record>;

/// The interface of one source for one virtual architecture.
///
/// `to_string` and `parse` give its versioned text form and back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signatures {
    pub kernels: Vec<Kernel>,
    pub symbols: Vec<Symbol>,
    /// `extern "C"` host functions. A device pass has none.
    pub functions: Vec<Function>,
    /// The enums that `functions` use, whose types are plain integers.
    pub enums: Vec<Enumeration>,
    /// What cannot be described, each with the reason: `extern "C"` functions in a host API,
    /// and records and kernels in a pass.
    pub refused: Vec<(String, String)>,
    /// Every record that the above reach, by value or through pointers.
    pub records: Records,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// As in C++, without parameters: `ns::fill<float, 8>`. The same in every checkout.
    pub name: String,
    /// The PTX entry, or after a merge each pass's, with spaces between. Empty in a signatures
    /// file, since it can depend on the source's folder.
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// From `__cluster_dims__`.
    pub cluster: Option<[u32; 3]>,
    /// The architectures that have it, once several passes are merged.
    pub archs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
}

/// A `__constant__`, `__device__` or `__managed__` variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// As for a kernel.
    pub symbol: String,
    pub ty: Type,
    pub space: Space,
    /// Declared `const`, so the compiler may have copied its value into the code.
    pub read_only: bool,
    pub archs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Constant,
    Global,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    /// Empty unless an `asm` label gives it another name in the library.
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumeration {
    pub name: String,
    pub integer: Scalar,
    pub values: Vec<(String, i128)>,
}

/// A C type with typedefs resolved. Enums are their integers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Pointer {
        to: Box<Type>,
        constant: bool,
    },
    Array {
        of: Box<Type>,
        length: u64,
    },
    /// A key of [`Records`].
    Record(String),
    Opaque(Layout),
    /// Only in a host API. In a device pass a function is `Void`.
    Function {
        parameters: Vec<Type>,
        returns: Box<Type>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Char,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    I128,
    U128,
    Isize,
    Usize,
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub is_union: bool,
    /// `None` if device code only points to it, so that the compiler gave no definition.
    pub layout: Option<Layout>,
    /// Without padding. Empty too when only the layout is known.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub offset: u64,
    /// For a bit-field, its first bit after `offset` and its width.
    pub bits: Option<(u64, u64)>,
}

impl Function {
    /// Whether `label` can stand between quotes as it is, in C and in Rust.
    pub fn is_symbol(label: &str) -> bool {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
    }
}

impl Scalar {
    /// Each one's name in Rust and in C, and its size.
    const ALL: [(Self, &'static str, &'static str, u64); 18] = [
        (Self::Bool, "bool", "bool", 1),
        (Self::Char, "char", "char", 1),
        (Self::I8, "i8", "int8_t", 1),
        (Self::U8, "u8", "uint8_t", 1),
        (Self::I16, "i16", "int16_t", 2),
        (Self::U16, "u16", "uint16_t", 2),
        (Self::I32, "i32", "int32_t", 4),
        (Self::U32, "u32", "uint32_t", 4),
        (Self::I64, "i64", "int64_t", 8),
        (Self::U64, "u64", "uint64_t", 8),
        (Self::I128, "i128", "__int128_t", 16),
        (Self::U128, "u128", "__uint128_t", 16),
        (Self::Isize, "isize", "ptrdiff_t", 8),
        (Self::Usize, "usize", "size_t", 8),
        (Self::F16, "f16", "__half", 2),
        (Self::Bf16, "bf16", "__nv_bfloat16", 2),
        (Self::F32, "f32", "float", 4),
        (Self::F64, "f64", "double", 8),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// As C spells it, given `<stdint.h>` and the toolkit's headers.
    pub fn c_name(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    /// Also its alignment.
    pub fn size(self) -> u64 {
        Self::ALL[self as usize].3
    }

    pub fn named(name: &str) -> Option<Self> {
        let found = Self::ALL.iter().find(|entry| entry.1 == name);
        found.map(|entry| entry.0)
    }

    pub fn integer(size: u64, signed: bool) -> Option<Self> {
        let sign = if signed { 'i' } else { 'u' };
        Self::named(&format!("{sign}{}", size.checked_mul(8)?))
    }
}

impl Type {
    /// `None` for `void` and for a record without a definition.
    pub fn layout(&self, records: &Records) -> Option<Layout> {
        let natural = |size| Some(Layout { size, align: size });
        match self {
            Self::Void | Self::Function { .. } => None,
            Self::Scalar(scalar) => natural(scalar.size()),
            Self::Pointer { .. } => natural(8),
            Self::Array { of, length } => {
                let element = of.layout(records)?;
                let size = element.size.checked_mul(*length)?;
                Some(Layout { size, ..element })
            }
            Self::Record(name) => records.get(name)?.layout,
            Self::Opaque(layout) => Some(*layout),
        }
    }

    /// What is left after taking away pointers and arrays.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.innermost(),
            _ => self,
        }
    }

    /// What is left after taking away arrays.
    pub fn element(&self) -> &Self {
        if let Self::Array { of, .. } = self { of.element() } else { self }
    }

    /// The record that this type is, or is an array of.
    pub fn held(&self) -> Option<&str> {
        if let Self::Record(name) = self.element() { Some(name) } else { None }
    }

    /// Replaces the 64-bit integer inside it with the 128-bit one.
    pub fn widen(&mut self) {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.widen(),
            Self::Scalar(scalar @ Scalar::I64) => *scalar = Scalar::I128,
            Self::Scalar(scalar @ Scalar::U64) => *scalar = Scalar::U128,
            _ => {}
        }
    }

    fn rename(&mut self, change: &dyn Fn(&mut String)) {
        match self {
            Self::Record(name) => change(name),
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.rename(change),
            Self::Function { parameters, returns } => {
                parameters.iter_mut().chain([&mut **returns]).for_each(|ty| ty.rename(change));
            }
            _ => {}
        }
    }

    /// The record that this type is, holds or points to.
    pub fn record(&self) -> Option<&str> {
        self.innermost().held()
    }

    /// As [`Self::record`], and those that a function takes or returns.
    pub fn records(&self) -> Vec<&str> {
        match self.innermost() {
            Self::Function { parameters, returns } => {
                parameters.iter().chain([&**returns]).flat_map(Self::records).collect_vec()
            }
            _ => self.record().into_iter().collect_vec(),
        }
    }
}

impl Signatures {
    /// The types of every parameter, result and symbol.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        let kernels = self.kernels.iter().flat_map(|kernel| &kernel.parameters);
        let functions = self.functions.iter().flat_map(|each| &each.parameters);
        (kernels.chain(functions).map(|parameter| &parameter.ty))
            .chain(self.functions.iter().map(|function| &function.returns))
            .chain(self.symbols.iter().map(|symbol| &symbol.ty))
    }

    /// The records and kernels of a pass that could not be described: a sentence for each reason.
    pub fn unknown_layouts(&self) -> Vec<String> {
        let mut by_reason: BTreeMap<String, String> = BTreeMap::new();
        for (name, why) in &self.refused {
            if self.records.contains_key(name) || self.kernels.iter().any(|it| it.name == *name) {
                let names = by_reason.entry(why.clone()).or_default();
                *names += &format!("{}{name}", if names.is_empty() { "" } else { "`, `" });
            }
        }
        let sentence = |(why, names): (String, String)| {
            format!("the layout of `{}` is not known: {why}", truncate(&names))
        };
        by_reason.into_iter().map(sentence).collect_vec()
    }

    /// Lets `change` rename each record, wherever it is named.
    pub fn rename_records(&mut self, change: &dyn Fn(&mut String)) {
        let kernels = self.kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
        kernels.for_each(|parameter| parameter.ty.rename(change));
        self.symbols.iter_mut().for_each(|symbol| symbol.ty.rename(change));
        for function in &mut self.functions {
            function.returns.rename(change);
            function.parameters.iter_mut().for_each(|parameter| parameter.ty.rename(change));
        }
        for (mut name, mut record) in std::mem::take(&mut self.records) {
            change(&mut name);
            record.fields.iter_mut().for_each(|field| field.ty.rename(change));
            self.records.insert(name, record);
        }
    }

    /// Drops the records that nothing reaches.
    pub fn prune_records(&mut self) {
        let mut wanted: Vec<&str> = self.types().flat_map(Type::records).collect_vec();
        let mut reached = Records::new();
        while let Some(name) = wanted.pop() {
            if reached.contains_key(name) {
                continue;
            }
            let record = self.records.get(name);
            let fields = record.iter().flat_map(|record| &record.fields);
            wanted.extend(fields.flat_map(|field| field.ty.records()));
            reached.insert(name.to_owned(), record.cloned().unwrap_or_default());
        }
        self.records = reached;
    }
}

/// Where each of a kernel's arguments starts, given their layouts in order.
pub fn argument_offsets(layouts: impl IntoIterator<Item = Layout>) -> Vec<u64> {
    let mut end = 0u64;
    let place = |layout: Layout| {
        let offset = end.checked_next_multiple_of(layout.align).unwrap_or(end);
        end = offset.saturating_add(layout.size);
        offset
    };
    layouts.into_iter().map(place).collect_vec()
}
