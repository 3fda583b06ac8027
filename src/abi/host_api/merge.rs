//! One library's interface from its sources'.

use std::collections::BTreeSet;

use crate::abi::signature::{Record, Signatures, Type};

/// Where two sources mean different things by one name, the later one's takes the name of its
/// source as a prefix.
pub fn merge<'a>(sources: impl IntoIterator<Item = (&'a str, Signatures)>) -> Signatures {
    let mut all = Signatures::default();
    for (stem, mut api) in sources {
        // Renaming a record changes those that hold it, which may then clash in their turn.
        while let Some(name) = clash(&all, &api) {
            rename(&mut api, &name, &format!("{stem}::{name}"));
        }
        for (name, record) in api.records {
            let known = all.records.entry(name).or_default();
            if known.layout.is_none() {
                *known = record;
            }
        }
        for mut enumeration in api.enums {
            if all.enums.iter().any(|known| known.name == enumeration.name && *known != enumeration)
            {
                enumeration.name = format!("{stem}::{}", enumeration.name);
                enumeration
                    .values
                    .iter_mut()
                    .for_each(|(name, _)| *name = format!("{stem}::{name}"));
            }
            all.enums.push(enumeration);
        }
        all.functions.extend(api.functions);
        all.refused.extend(api.refused);
    }
    // A header's functions and enums come from every source that includes it.
    let mut seen = BTreeSet::new();
    all.functions.retain(|function| seen.insert(function.name.clone()));
    all.refused.retain(|(name, _)| seen.insert(name.clone()));
    all.enums.sort_by(|a, b| a.name.cmp(&b.name));
    all.enums.dedup();
    all
}

fn clash(all: &Signatures, api: &Signatures) -> Option<String> {
    let differs = |(name, record): &(&String, &Record)| {
        all.records.get(*name).is_some_and(|known| {
            known.layout.is_some() && record.layout.is_some() && known != *record
        })
    };
    api.records.iter().find(differs).map(|(name, _)| name.clone())
}

pub fn rename(api: &mut Signatures, old: &str, new: &str) {
    let record = api.records.remove(old).unwrap_or_default();
    api.records.insert(new.to_owned(), record);
    for function in &mut api.functions {
        rename_in(&mut function.returns, old, new);
        function.parameters.iter_mut().for_each(|each| rename_in(&mut each.ty, old, new));
    }
    let fields = api.records.values_mut().flat_map(|record| &mut record.fields);
    fields.for_each(|field| rename_in(&mut field.ty, old, new));
}

fn rename_in(ty: &mut Type, old: &str, new: &str) {
    match ty {
        Type::Record(name) if name == old => new.clone_into(name),
        Type::Pointer { to: inner, .. } | Type::Array { of: inner, .. } => {
            rename_in(inner, old, new)
        }
        Type::Function { parameters, returns } => {
            parameters
                .iter_mut()
                .chain([&mut **returns])
                .for_each(|each| rename_in(each, old, new));
        }
        _ => {}
    }
}
