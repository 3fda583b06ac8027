//! Which functions name a kernel, going by names alone.

use std::collections::BTreeSet;

use super::outline::{Item, Outline};

/// Libraries whose functions launch kernels of their own.
pub const LIBRARIES: [&str; 2] = ["thrust", "cub"];

/// Whether the host can run `item`, or reads its initialiser.
fn is_host_code(item: &Item) -> bool {
    match item.is_function() {
        true => item.runs_on_host() && item.body.is_some(),
        false => !item.head.device && !item.is_class(),
    }
}

/// Where host code names `name`, as items and tokens.
pub fn mentions(outline: &Outline, name: &str) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    for (index, item) in outline.items.iter().enumerate().filter(|(_, item)| is_host_code(item)) {
        let declares = item.head.names.contains(&name);
        let tokens = if declares { item.head.end..item.tokens.end } else { item.tokens.clone() };
        found.extend(tokens.filter(|at| outline.tokens[*at].text == name).map(|at| (index, at)));
    }
    found
}

/// The kernels that host code names.
pub fn launched<'a>(outline: &Outline<'a>) -> BTreeSet<&'a str> {
    let kernels = kernels(outline);
    let host_code = outline.items.iter().filter(|item| is_host_code(item));
    let tokens = host_code.flat_map(|item| &outline.tokens[item.tokens.clone()]);
    tokens.map(|token| token.text).filter(|word| kernels.contains(word)).collect()
}

/// The functions that may launch a kernel on the host, themselves or through others.
pub fn launching_functions<'a>(outline: &Outline<'a>) -> BTreeSet<&'a str> {
    let mut launching = kernels(outline);
    launching.extend(LIBRARIES.into_iter().chain(["<<<"]));
    let bodies = outline.items.iter().filter(|item| item.runs_on_host());
    let mut bodies: Vec<_> = bodies.filter_map(|item| Some((item, item.body.clone()?))).collect();
    let mut all = BTreeSet::new();
    while !launching.is_empty() {
        let mut found = BTreeSet::new();
        bodies.retain(|(item, body)| {
            let launches =
                outline.tokens[body.clone()].iter().any(|token| launching.contains(token.text));
            if launches && all.insert(item.head.name()) {
                found.insert(item.head.name());
            }
            !launches
        });
        launching = found;
    }
    all
}

fn kernels<'a>(outline: &Outline<'a>) -> BTreeSet<&'a str> {
    outline.items.iter().filter(|item| item.head.kernel).map(|item| item.head.name()).collect()
}
