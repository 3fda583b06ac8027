//! Device variables that are `extern` without `rdc`. nvcc then defines each one where it is declared.

use std::collections::HashMap;

use super::definitions::some_of;
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;

/// A `__device__`, `__constant__` or `__managed__` variable of one source.
#[derive(Debug)]
pub struct Variable {
    name: String,
    is_extern: bool,
}

/// The variables that a source's launch stubs register. They show even where `-w` hides nvcc's warning.
pub fn registered(stub: &[u8]) -> Vec<Variable> {
    // __cudaRegisterVariable(handle, __shadow_var(_ZN1n1TE,::n::T), is_extern, size, ...);
    const START: &str = "__shadow_var(";
    if !contains(stub, START.as_bytes()) {
        return Vec::new();
    }
    let variable = |call: &str| {
        let (names, rest) = call.split(';').next()?.rsplit_once("), ")?;
        let name = names.split_once(',')?.1.trim().trim_start_matches("::").to_owned();
        Some(Variable { name, is_extern: rest.starts_with("1,") })
    };
    String::from_utf8_lossy(stub).split(START).skip(1).filter_map(variable).collect_vec()
}

/// `can_link` says whether this kind of output takes `rdc`.
pub fn warnings(sources: &[(&str, &[Variable])], can_link: bool) -> Vec<String> {
    let mut owners = HashMap::new();
    for (source, variables) in sources {
        owners.extend(variables.iter().filter(|it| !it.is_extern).map(|it| (&it.name, source)));
    }
    let fix = if can_link { "set" } else { "build a fatbin or a static library, and set" };
    let warning = |(source, variables): &(&str, &[Variable])| {
        let externs: Vec<&Variable> = variables.iter().filter(|it| it.is_extern).collect_vec();
        let names: Vec<&str> = externs.iter().map(|it| it.name.as_str()).collect_vec();
        let owner = externs.iter().find_map(|it| owners.get(&it.name));
        let instead = owner.map_or(String::new(), |owner| format!(", not the one of `{owner}`"));
        (!names.is_empty()).then(|| {
            format!(
                "warning: `{source}` declares {} `extern`, but without `rdc` it gets a copy of its own that starts as zeros{instead}\n  \
                 hint: to share a device variable between sources, {fix} `rdc(true)` or `--rdc`\n  \
                 hint: or, if this copy is meant, remove `extern`",
                some_of(&names)
            )
        })
    };
    sources.iter().filter_map(warning).collect_vec()
}
