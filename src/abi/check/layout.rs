//! Whether two passes mean the same bytes by a type.

use std::collections::BTreeSet;

use crate::abi::signature::{Field, Record, Records, Scalar, Type};
use crate::util::text::join;

/// Deeper nesting is taken to agree, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 64;

/// The first thing on which two types disagree.
#[derive(Debug, PartialEq, Eq)]
pub struct Clash {
    /// The innermost record concerned, as each side calls it.
    pub record: Option<[String; 2]>,
    pub field: Option<String>,
    /// Whether the field's place differs, rather than its type.
    pub moved: bool,
    /// Completes "it is ..." for each side.
    pub saw: [String; 2],
}

pub struct Layouts<'a> {
    records: [&'a Records; 2],
    visited: BTreeSet<[&'a str; 2]>,
    depth: usize,
}

impl<'a> Layouts<'a> {
    pub fn compare(records: [&'a Records; 2], types: [&'a Type; 2]) -> Option<Clash> {
        Self { records, visited: BTreeSet::new(), depth: 0 }.types(types)
    }

    fn types(&mut self, types: [&'a Type; 2]) -> Option<Clash> {
        let sizes =
            [0, 1].map(|side| types[side].layout(self.records[side]).map(|layout| layout.size));
        let described = || Some(Clash::new(types.map(|ty| format!("`{}`", describe(ty)))));
        let elements = types.map(Type::element);
        let inner = match elements {
            [Type::Scalar(a), Type::Scalar(b)] if plain(*a) != plain(*b) => return described(),
            [Type::Scalar(_), Type::Pointer { .. }] | [Type::Pointer { .. }, Type::Scalar(_)] => {
                return described();
            }
            _ if sizes[0] == sizes[1] && is_reshaped(types) => return described(),
            [Type::Pointer { to: a, .. }, Type::Pointer { to: b, .. }] => {
                let clash = self.types([a, b]);
                clash.and_then(
                    |clash| if clash.record.is_some() { Some(clash) } else { described() },
                )
            }
            // Arrays of one size can be cut into elements in different ways.
            [Type::Record(a), Type::Record(b)] if a == b || elements == types => {
                self.records([a, b])
            }
            _ => None,
        };
        inner.or_else(|| Clash::of_sizes([sizes[0]?, sizes[1]?]))
    }

    fn records(&mut self, names: [&'a str; 2]) -> Option<Clash> {
        let records = [self.records[0].get(names[0])?, self.records[1].get(names[1])?];
        let sizes = [records[0].layout?.size, records[1].layout?.size];
        if self.depth >= MAX_DEPTH || !self.visited.insert(names) {
            return None;
        }
        self.depth += 1;
        let in_fields = self.fields(records);
        self.depth -= 1;
        // A size says more than the first field that it pushes along.
        let clash = match in_fields {
            Some(clash) if clash.record.is_some() || !clash.moved => clash,
            moved => Clash::of_sizes(sizes).or(moved)?,
        };
        Some(Clash { record: clash.record.or(Some(names.map(str::to_owned))), ..clash })
    }

    fn fields(&mut self, records: [&'a Record; 2]) -> Option<Clash> {
        let [ours, theirs] = [0, 1].map(|side| flattened(self.records[side], records[side], 0));
        let only = |fields: &[(u64, &'a Field)], name: &str| {
            let mut named = fields.iter().filter(|(_, field)| field.name == name);
            named.next().copied().filter(|_| named.next().is_none())
        };
        let pair = |field: &Field| Some([only(&ours, &field.name)?, only(&theirs, &field.name)?]);
        let padding = padding(self.records, records);
        ours.iter().find_map(|(_, field)| {
            let both = pair(field)?;
            let places = both.map(|(offset, field)| match field.bits {
                Some((first, width)) => format!("{width} bits at bit {}", offset * 8 + first),
                None => format!("at offset {offset}"),
            });
            let clash = if places[0] != places[1] {
                Clash { moved: true, ..Clash::new(places) }
            } else if both.iter().all(|(_, field)| is_spread(field))
                || padding.is_some_and(|padding| std::ptr::eq(padding, *field))
            {
                return None;
            } else {
                self.types(both.map(|(_, field)| &field.ty))?
            };
            Some(if clash.record.is_some() {
                clash
            } else {
                Clash { field: Some(field.name.clone()), ..clash }
            })
        })
    }
}

/// Whether each side has a type of its own here, as field libraries do: the same bytes, under
/// other field names. A launch copies each argument to where the device wants it, so such a
/// type's alignment is its own affair.
pub fn is_per_side_type(records: [&Records; 2], types: [&Type; 2], depth: usize) -> bool {
    let fields = |side: usize| {
        let record = types[side]
            .held()
            .and_then(|name| records[side].get(name))
            .filter(|_| depth < MAX_DEPTH)?;
        let fields = flattened(records[side], record, 0).into_iter().map(|(_, field)| field);
        Some(fields.filter(|field| !is_spread(field)).collect::<Vec<_>>())
    };
    let (Some(ours), Some(theirs)) = (fields(0), fields(1)) else { return false };
    let shared = ours.iter().filter_map(|field| {
        Some([&field.ty, &theirs.iter().find(|each| each.name == field.name)?.ty])
    });
    let shared: Vec<_> = shared.collect();
    shared.is_empty() || shared.into_iter().any(|types| is_per_side_type(records, types, depth + 1))
}

/// Our last field, if it only pads the record: in `struct { Fp x; char pad[64 - sizeof(Fp::limb)]; }`
/// the array can have another length on each side, because each has its own `Fp`.
fn padding<'a>(records: [&Records; 2], both: [&'a Record; 2]) -> Option<&'a Field> {
    let (ours, theirs) = (both[0].fields.last()?, both[1].fields.last()?);
    let fills = both[0].layout?.size == both[1].layout?.size
        && ours.name == theirs.name
        && matches!([&ours.ty, &theirs.ty], [Type::Array { of: a, .. }, Type::Array { of: b, .. }]
            if a == b && matches!(**a, Type::Scalar(_)));
    let mut fields = both[0].fields.iter().zip(&both[1].fields);
    (fills && fields.any(|(a, b)| is_per_side_type(records, [&a.ty, &b.ty], 0))).then_some(ours)
}

impl Clash {
    pub fn new(saw: [String; 2]) -> Self {
        Self { record: None, field: None, moved: false, saw }
    }

    fn of_sizes(sizes: [u64; 2]) -> Option<Self> {
        let bytes = |size| format!("{size} byte{}", if size == 1 { "" } else { "s" });
        (sizes[0] != sizes[1]).then(|| Self::new(sizes.map(bytes)))
    }
}

/// The fields with their offsets, and after a base class or an anonymous member, its own.
fn flattened<'a>(records: &'a Records, record: &'a Record, depth: usize) -> Vec<(u64, &'a Field)> {
    let mut fields = Vec::new();
    for field in &record.fields {
        fields.push((field.offset, field));
        let inner = field.ty.record().and_then(|name| records.get(name));
        if let Some(inner) = inner.filter(|_| is_spread(field) && depth < MAX_DEPTH) {
            let inner = flattened(records, inner, depth + 1).into_iter();
            fields.extend(inner.map(|(offset, each)| (field.offset + offset, each)));
        }
    }
    fields
}

fn is_spread(field: &Field) -> bool {
    let stem = field.name.trim_end_matches(|c: char| c.is_ascii_digit());
    matches!((&field.ty, stem), (Type::Record(_), "base" | "member"))
}

/// Outermost first.
fn lengths(ty: &Type) -> Vec<u64> {
    match ty {
        Type::Array { of, length } => [vec![*length], lengths(of)].concat(),
        _ => Vec::new(),
    }
}

/// Whether the same indices pick other elements, as in `m[4][8]` and `m[8][4]`.
pub fn is_reshaped(types: [&Type; 2]) -> bool {
    let [ours, theirs] = types.map(lengths);
    types[0].element() == types[1].element()
        && ours.len() == theirs.len()
        && ours.get(1..) != theirs.get(1..)
}

/// One name for the types that are the same bits with the same meaning.
fn plain(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Usize => Scalar::U64,
        Scalar::Isize => Scalar::I64,
        Scalar::Char => Scalar::I8,
        _ => scalar,
    }
}

/// A type much as C spells it.
pub fn describe(ty: &Type) -> String {
    match ty {
        Type::Void => "void".to_owned(),
        Type::Scalar(scalar) => scalar.c_name().to_owned(),
        Type::Pointer { to, .. } => format!("{}*", describe(to)),
        Type::Array { .. } => format!("{}[{}]", describe(ty.element()), join(lengths(ty), "][")),
        Type::Record(name) => name.clone(),
        Type::Opaque(layout) => format!("char[{}]", layout.size),
        Type::Function { .. } => "function".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::signature::Signatures;

    fn compare(texts: [&str; 2]) -> Option<[String; 2]> {
        let parse = |text| {
            format!("cubuild-signatures 1\nkernel k\nparam p: *mut `A`\nstruct A\n{text}").parse()
        };
        let [a, b]: [Signatures; 2] = texts.map(|text| parse(text).unwrap());
        let types = [&a, &b].map(|each| &each.kernels[0].parameters[0].ty);
        Layouts::compare([&a.records, &b.records], types).map(|clash| clash.saw)
    }

    #[test]
    fn other_names_and_another_alignment_are_the_same_bytes() {
        assert_eq!(
            compare(["layout 32 8\nfield 0 val: [u64; 4]", "layout 32 16\nfield 0 even: [u32; 8]"]),
            None
        );
        assert_eq!(compare(["layout 8 8\nfield 0 n: usize", "layout 8 8\nfield 0 n: u64"]), None);
        assert_eq!(compare(["layout 8 8\nfield 0 next: *mut `A`"; 2]), None);
    }

    #[test]
    fn a_field_of_one_name_keeps_its_place_and_type() {
        let in_base = "layout 8 4\nfield 0 base: `B`\nstruct B\nlayout 8 4\nfield 4 x: i32";
        assert_eq!(
            compare([in_base, "layout 8 4\nfield 0 x: i32"]).unwrap(),
            ["at offset 4", "at offset 0"]
        );
        let clash = compare(["layout 8 4\nfield 0 x: [f32; 2]", "layout 8 4\nfield 0 x: [i32; 2]"]);
        assert_eq!(clash.unwrap(), ["`float[2]`", "`int32_t[2]`"]);
        let clash = compare(["layout 4 4\nfield 0 0 3 x: u32", "layout 4 4\nfield 0 0 4 x: u32"]);
        assert_eq!(clash.unwrap()[1], "4 bits at bit 0");
    }
}
