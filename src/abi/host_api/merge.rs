//! One library's interface from its sources'.

use std::collections::BTreeSet;

use crate::abi::signature::{Record, Signatures};
use crate::util::sort;

/// Where two sources mean different things by one name, the later one's takes the name of its
/// source as a prefix.
pub fn merge<'a>(sources: impl IntoIterator<Item = (&'a str, Signatures)>) -> Signatures {
    let mut all = Signatures::default();
    for (source, mut api) in sources {
        // Renaming a record changes those that hold it, which may then clash in their turn.
        while let Some(name) = clash(&all, &api) {
            api.rename_records(&|each| {
                if *each == name {
                    *each = format!("{source}::{name}");
                }
            });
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
                enumeration.name = format!("{source}::{}", enumeration.name);
                enumeration
                    .values
                    .iter_mut()
                    .for_each(|(name, _)| *name = format!("{source}::{name}"));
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
    sort::by(&mut all.enums, &|a, b| a.name.cmp(&b.name));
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
