//! Reads the records of a generated Rust module.

use std::collections::BTreeMap;

use regex::Regex;

#[derive(Default)]
pub struct Record {
    pub cpp_name: String,
    pub size: u64,
    pub align: u64,
    /// Each field's type and offset.
    fields: BTreeMap<String, (String, u64)>,
    /// Each bit-field's storage and first bit.
    bit_fields: BTreeMap<String, (String, u64)>,
}

/// A member that the C++ source names.
pub struct Leaf {
    /// As Rust reaches it from the outermost record: `base.m4`.
    pub path: String,
    pub bit: u64,
    /// `None` for a bit-field.
    pub size: Option<u64>,
}

/// By their Rust names. A handle, which has no layout, is left out.
pub struct Records(pub BTreeMap<String, Record>);

impl Records {
    pub fn parse(rust: &str) -> Self {
        let record = r"(?s)/// (?:The C\+\+ type `(?<cpp>[^`]*)`|`(?<own>[^`]*)`|A value whose[^\n]*)\.\s*(?:#[^\n]*\s*)+pub (?:struct|union) (?<name>\w+) \{";
        let [record, field, offset, layout, bits] = [
            record,
            r"pub (\w+): (.*),",
            r"offset_of!\(\w+, (\w+)\) == (\d+)",
            r"size_of::<\w+>\(\) == (\d+)\);\s*assert.*== (\d+)",
            r"pub fn (\w+)\(&self\).*\s*rt::bits::get\(&self.(\w+), (\d+)",
        ]
        .map(|pattern| Regex::new(pattern).unwrap());
        let heads: Vec<_> = record.captures_iter(rust).collect();
        let mut all = BTreeMap::new();
        for (index, head) in heads.iter().enumerate() {
            let end = heads.get(index + 1).map_or(rust.len(), |next| next.get(0).unwrap().start());
            let text = &rust[head.get(0).unwrap().end()..end];
            let (fields, _) = text.split_once('}').unwrap();
            let Some(layout) = layout.captures(text).filter(|_| !fields.contains("_marker")) else {
                continue;
            };
            let types = field.captures_iter(fields).map(|it| it[2].to_owned());
            let fields = offset.captures_iter(text).zip(types);
            let record = Record {
                cpp_name: head
                    .name("cpp")
                    .or(head.name("own"))
                    .map_or("", |it| it.as_str())
                    .to_owned(),
                size: layout[1].parse().unwrap(),
                align: layout[2].parse().unwrap(),
                fields: fields
                    .map(|(it, ty)| (it[1].into(), (ty, it[2].parse().unwrap())))
                    .collect(),
                bit_fields: bits
                    .captures_iter(text)
                    .map(|it| (it[1].into(), (it[2].into(), it[3].parse().unwrap())))
                    .collect(),
            };
            all.insert(head["name"].to_owned(), record);
        }
        Self(all)
    }

    pub fn find(&self, cpp_name: &str) -> Option<(&String, &Record)> {
        self.0.iter().find(|(_, record)| record.cpp_name == cpp_name)
    }

    /// The members of `record`, with those of its bases and anonymous members.
    pub fn leaves(&self, record: &Record) -> BTreeMap<String, Leaf> {
        let mut leaves = BTreeMap::new();
        // A base's base that was flattened leaves a prefix.
        let plain = |name: &str| name.rsplit('_').next().unwrap().to_owned();
        for (name, (ty, offset)) in &record.fields {
            let is_spread = ["base", "member", "__b_"].iter().any(|start| name.starts_with(start));
            match self.0.get(ty.trim_start_matches("types::")) {
                Some(inner) if is_spread && !name.contains("_m") => {
                    leaves.extend(self.leaves(inner).into_iter().map(|(member, leaf)| {
                        let path = format!("{name}.{}", leaf.path);
                        (member, Leaf { path, bit: offset * 8 + leaf.bit, ..leaf })
                    }));
                }
                _ => {
                    let leaf =
                        Leaf { path: name.clone(), bit: offset * 8, size: Some(self.size_of(ty)) };
                    leaves.insert(plain(name), leaf);
                }
            }
        }
        for (name, (storage, first)) in &record.bit_fields {
            let bit = record.fields[storage].1 * 8 + first;
            leaves.insert(plain(name), Leaf { path: name.clone(), bit, size: None });
        }
        leaves
    }

    fn size_of(&self, ty: &str) -> u64 {
        if let Some((element, length)) = ty.strip_prefix('[').and_then(|it| it.rsplit_once("; ")) {
            return self.size_of(element) * length.trim_end_matches(']').parse::<u64>().unwrap();
        }
        match ty.rsplit("::").next().unwrap() {
            _ if ty.starts_with('*') || ty.starts_with("rt::Ptr") || ty.ends_with("size") => 8,
            "bool" | "c_char" => 1,
            name => {
                self.0.get(name).map_or_else(|| name[1..].parse::<u64>().unwrap() / 8, |it| it.size)
            }
        }
    }
}
