//! `cargo xtask bench`: the figures of the docs, but for the prover's.

mod analysis;
mod builds;
mod compile_cost;
mod compression;
mod headers;
mod lazy_call;
mod prebuilt;
mod script;
mod wrapper;

use anyhow::bail;

use crate::shell::Result;

type Part = (&'static str, fn() -> Result);

const PARTS: [Part; 8] = [
    ("builds", builds::run),
    ("prebuilt", prebuilt::run),
    ("wrapper", wrapper::run),
    ("headers", headers::run),
    ("analysis", analysis::run),
    ("lazy-call", lazy_call::run),
    ("compression", compression::run),
    ("compile-cost", compile_cost::run),
];

/// Runs the `chosen` parts, or all of them.
pub fn run(chosen: &[&str]) -> Result {
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(name)) {
        bail!("`{unknown}` is not a benchmark; they are {}", names.join(", "));
    }
    let mut parts = PARTS.iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name));
    parts.try_for_each(|(_, run)| run())
}
