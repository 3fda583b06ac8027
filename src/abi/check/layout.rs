//! Whether two passes mean the same bytes by a type.

use std::collections::{HashMap, HashSet};

use crate::abi::signature::{Field, Record, Records, Scalar, Type};
use crate::util::collect::CollectVec;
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
    /// It may only follow from another clash, so it counts if it has a guard of its own.
    pub is_further: bool,
    /// Completes "it is ..." for each side.
    pub saw: [String; 2],
}

pub struct Layouts<'a> {
    records: [&'a Records; 2],
    visited: HashSet<[&'a str; 2]>,
    depth: usize,
    /// The clashes after the first.
    others: Vec<Clash>,
}

impl<'a> Layouts<'a> {
    /// The first clash, and then those of further records and fields: each may have a cause of its own.
    pub fn compare(records: [&'a Records; 2], types: [&'a Type; 2]) -> Vec<Clash> {
        let mut layouts = Self { records, visited: HashSet::new(), depth: 0, others: Vec::new() };
        let first = layouts.types(types);
        first.into_iter().chain(layouts.others).collect_vec()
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
        let known = self.others.len();
        let (in_fields, moved) = self.fields(records, names);
        self.depth -= 1;
        // A size says more than the first field that it pushes along.
        let own = Clash::of_sizes(sizes).or(moved);
        let (clash, further) = if in_fields.is_some() { (in_fields, own) } else { (own, None) };
        self.others.extend(further.map(|clash| clash.further(names, None)));
        if clash.is_none() {
            self.others.truncate(known);
        }
        clash
            .map(|clash| Clash { record: clash.record.or(Some(names.map(str::to_owned))), ..clash })
    }

    /// The clash in a field's type, unless an earlier field has moved, and the first that has moved.
    fn fields(
        &mut self,
        records: [&'a Record; 2],
        names: [&str; 2],
    ) -> (Option<Clash>, Option<Clash>) {
        let [ours, theirs] = [0, 1].map(|side| flattened(self.records[side], records[side], 0));
        let [by_name, theirs] = [&ours, &theirs].map(|fields| {
            // A name that comes twice is left out.
            let mut by_name = HashMap::new();
            for entry @ (_, field) in fields {
                by_name.entry(&field.name).and_modify(|it| *it = None).or_insert(Some(*entry));
            }
            by_name
        });
        let (padding, mut first, mut moved) = (padding(self.records, records), None, None);
        for (_, field) in &ours {
            let [Some(a), Some(b)] = [&by_name, &theirs].map(|side| *side.get(&field.name)?) else {
                continue;
            };
            let types = [&a.1.ty, &b.1.ty];
            if moved.is_none() && (a.0, a.1.bits) != (b.0, b.1.bits) {
                let places = [a, b].map(|(offset, field)| match field.bits {
                    Some((first, width)) => format!("{width} bits at bit {}", offset * 8 + first),
                    None => format!("at offset {offset}"),
                });
                moved = Some(Clash {
                    moved: true,
                    field: Some(field.name.clone()),
                    ..Clash::new(places)
                });
            }
            if is_spread(a.1) && is_spread(b.1) {
                let size = |side: usize| Some(types[side].layout(self.records[side])?.size);
                let clash = size(0).zip(size(1)).and_then(|sizes| Clash::of_sizes(sizes.into()));
                let base = clash.zip(types[0].held().filter(|_| types[0] == types[1]));
                self.others.extend(base.map(|(clash, name)| clash.further([name; 2], None)));
                continue;
            }
            let is_padding = padding.is_some_and(|it| std::ptr::eq(it, *field));
            let Some(clash) = (!is_padding).then(|| self.types(types)).flatten() else { continue };
            match (first.is_none() && moved.is_none(), &clash.record) {
                (true, Some(_)) => first = Some(clash),
                (true, None) => first = Some(Clash { field: Some(field.name.clone()), ..clash }),
                (false, Some(_)) => self.others.push(clash),
                // A record that was seen before.
                (false, None) if types[0] == types[1] => {}
                (false, None) => self.others.push(clash.further(names, Some(field.name.clone()))),
            }
        }
        (first, moved)
    }
}

/// Whether each side has a type of its own here, as field libraries do: the same bytes, under
/// other field names. A launch copies each argument to where the device wants it, so such a
/// type's alignment is its own affair.
pub fn is_per_side_type(records: [&Records; 2], types: [&Type; 2]) -> bool {
    let (mut pending, mut seen) = (vec![types], HashSet::new());
    while let Some(types) = pending.pop() {
        let fields = |side: usize| {
            let fields = flattened(records[side], records[side].get(types[side].held()?)?, 0);
            let fields = fields.into_iter().filter(|(_, field)| !is_spread(field));
            Some(fields.map(|(_, field)| (&field.name, &field.ty)).collect::<HashMap<_, _>>())
        };
        if !seen.insert(types.map(Type::held)) {
            continue;
        }
        let (Some(ours), Some(theirs)) = (fields(0), fields(1)) else { continue };
        let known = pending.len();
        pending.extend(ours.into_iter().filter_map(|(name, ty)| Some([ty, *theirs.get(name)?])));
        if pending.len() == known {
            return true;
        }
    }
    false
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
    (fills && fields.any(|(a, b)| is_per_side_type(records, [&a.ty, &b.ty]))).then_some(ours)
}

impl Clash {
    pub fn new(saw: [String; 2]) -> Self {
        Self { record: None, field: None, moved: false, is_further: false, saw }
    }

    fn further(self, record: [&str; 2], field: Option<String>) -> Self {
        Self {
            record: Some(record.map(str::to_owned)),
            field: field.or(self.field),
            is_further: true,
            ..self
        }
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
        Layouts::compare([&a.records, &b.records], types).into_iter().next().map(|clash| clash.saw)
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
