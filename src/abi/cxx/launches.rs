//! Which functions name a kernel, going by names alone.

use std::collections::BTreeSet;

use super::outline::{Item, Outline};
use super::tokens::Token;
use crate::util::collect::CollectVec;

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
    let (kernels, mut launched) = (Names::new(kernels(outline)), BTreeSet::new());
    for item in outline.items.iter().filter(|item| is_host_code(item)) {
        let mut tokens = &outline.tokens[item.tokens.clone()];
        while let Some(at) = kernels.first_in(tokens) {
            launched.insert(tokens[at].text);
            tokens = &tokens[at + 1..];
        }
    }
    launched
}

/// The functions that may launch a kernel on the host, themselves or through others.
pub fn launching_functions<'a>(outline: &Outline<'a>) -> BTreeSet<&'a str> {
    let mut launching = kernels(outline);
    launching.extend(LIBRARIES.into_iter().chain(["<<<"]));
    let bodies = outline.items.iter().filter(|item| item.runs_on_host());
    let mut bodies: Vec<_> =
        bodies.filter_map(|item| Some((item, item.body.clone()?))).collect_vec();
    let mut all = BTreeSet::new();
    while !launching.is_empty() {
        let (names, mut found) = (Names::new(launching), BTreeSet::new());
        bodies.retain(|(item, body)| {
            let launches = names.first_in(&outline.tokens[body.clone()]).is_some();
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

/// A set that rules out most of a million tokens by their first byte and their length.
struct Names<'a> {
    all: BTreeSet<&'a str>,
    lengths: [u64; 256],
}

impl<'a> Names<'a> {
    fn new(all: BTreeSet<&'a str>) -> Self {
        let mut lengths = [0; 256];
        for name in all.iter().filter(|name| !name.is_empty()) {
            lengths[name.as_bytes()[0] as usize] |= 1 << (name.len() % 64);
        }
        Self { all, lengths }
    }

    // An indexed loop, as this runs unoptimised in build scripts.
    fn first_in(&self, tokens: &[Token]) -> Option<usize> {
        let mut at = 0;
        while at < tokens.len() {
            let word = tokens[at].text.as_bytes();
            let may_be = self.lengths[word[0] as usize] >> (word.len() % 64) & 1 == 1;
            if may_be && self.all.contains(tokens[at].text) {
                return Some(at);
            }
            at += 1;
        }
        None
    }
}
