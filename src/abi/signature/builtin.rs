//! The toolkit's own types, which the device pass names and often does not define.

use super::types::{Field, Layout, Record, Scalar, Type};
use crate::util::collect::CollectVec;

/// Whether `name` is one of the toolkit's vectors or small floats.
pub fn is_toolkit_type(name: &str) -> bool {
    record(name, 8).is_some()
}

/// `long` is the size of C's `long` on the host.
pub fn record(name: &str, long: u64) -> Option<Record> {
    const AXES: [&str; 4] = ["x", "y", "z", "w"];
    let (element, names, align) = match name {
        "__half2" => (Scalar::F16, &AXES[..2], 4),
        "__nv_bfloat162" => (Scalar::Bf16, &AXES[..2], 4),
        "dim3" => (Scalar::U32, &AXES[..3], 4),
        _ => match narrow_float(name) {
            Some(storage) => (storage, &["bits"][..], storage.size()),
            None => {
                let (element, count, align) = vector(name, long)?;
                (element, &AXES[..count], align)
            }
        },
    };
    let field = |(index, name): (u64, &&str)| Field {
        name: (*name).to_owned(),
        ty: Type::Scalar(element),
        offset: index * element.size(),
        bits: None,
    };
    let size = element.size() * names.len() as u64;
    Some(Record {
        is_union: false,
        layout: Some(Layout { size, align }),
        fields: (0..).zip(names).map(field).collect_vec(),
    })
}

fn narrow_float(name: &str) -> Option<Scalar> {
    match name.strip_prefix("__nv_fp")?.split_once("_e")?.0 {
        "8" | "6" | "4" | "4x2" => Some(Scalar::U8),
        "8x2" | "6x2" | "4x4" => Some(Scalar::U16),
        "8x4" | "6x4" => Some(Scalar::U32),
        _ => None,
    }
}

/// The element, count and alignment of `float4`, `ulonglong2`, `double4_32a` and their like.
fn vector(name: &str, long: u64) -> Option<(Scalar, usize, u64)> {
    let (name, stated_align) = match name.split_once('_') {
        Some((name, "16a")) => (name, Some(16)),
        Some((name, "32a")) => (name, Some(32)),
        _ => (name, None),
    };
    let element = name.strip_suffix(['1', '2', '3', '4'])?;
    let count: usize = name[element.len()..].parse().ok()?;
    let signed = !element.starts_with('u');
    let element = match element.strip_prefix('u').unwrap_or(element) {
        "char" => Scalar::integer(1, signed)?,
        "short" => Scalar::integer(2, signed)?,
        "int" => Scalar::integer(4, signed)?,
        "long" => Scalar::integer(long, signed)?,
        "longlong" => Scalar::integer(8, signed)?,
        "float" if signed => Scalar::F32,
        "double" if signed => Scalar::F64,
        _ => return None,
    };
    let align = match count {
        3 => element.size(),
        _ => (element.size() * count as u64).min(16),
    };
    Some((element, count, stated_align.unwrap_or(align)))
}
