//! The table of what each kernel weighs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cubuild::internals::demangle;
use cubuild::internals::text::one_line;
use serde_json::{Value, json};

use super::module::{Entry, Kernel};

pub fn json(kernels: &[Kernel]) -> Value {
    let one = |Kernel { symbol, size }: &Kernel| json!({ "name": demangle(symbol), "symbol": symbol, "size": size });
    kernels.iter().map(one).collect()
}

/// A row for each kernel, with its totals over `entries`. The heaviest is first.
pub fn table<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
    // Machine code, PTX, and the number of images.
    let mut totals = BTreeMap::<&str, [u64; 3]>::new();
    for entry in entries {
        for kernel in entry.kernels.iter().flatten() {
            let total = totals.entry(&kernel.symbol).or_default();
            total[usize::from(entry.code.kind() == "ptx")] += kernel.size;
            total[2] += 1;
        }
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, [cubin, ptx, _])| Reverse(cubin + ptx));
    let rows = totals.into_iter().map(|(symbol, [cubin, ptx, images])| {
        format!("{cubin:>12}{ptx:>12}{images:>8}  {}", one_line(&demangle(symbol)))
    });
    let heading = format!("{:>12}{:>12}{:>8}  kernel", "cubin bytes", "ptx bytes", "images");
    [heading].into_iter().chain(rows).collect()
}
