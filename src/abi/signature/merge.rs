//! One interface from several: a source's device passes, and what the signatures file remembers.

use std::collections::HashMap;

use super::types::{Kernel, Signatures};
use crate::arch::{Suffix, Target};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{join, truncate};

fn same_types(a: &Kernel, b: &Kernel) -> bool {
    a.parameters.iter().map(|each| &each.ty).eq(b.parameters.iter().map(|each| &each.ty))
}

fn type_list(kernel: &Kernel) -> String {
    format!("({})", join(kernel.parameters.iter().map(|each| &each.ty), ", "))
}

/// Finds kernels by name and types without a scan: a source can hold thousands.
#[derive(Default)]
struct Index(HashMap<String, Vec<usize>>);

impl Index {
    fn of(kernels: &[Kernel]) -> Self {
        let mut index = Self::default();
        kernels.iter().enumerate().for_each(|(at, kernel)| index.add(at, kernel));
        index
    }

    fn add(&mut self, at: usize, kernel: &Kernel) {
        self.0.entry(kernel.name.clone()).or_default().push(at);
    }

    fn named(&self, name: &str) -> impl Iterator<Item = usize> {
        self.0.get(name).into_iter().flatten().copied()
    }

    fn same(&self, kernels: &[Kernel], wanted: &Kernel) -> Option<usize> {
        self.named(&wanted.name).find(|at| same_types(&kernels[*at], wanted))
    }
}

fn add_symbol(symbols: &mut String, symbol: &str) {
    if !symbols.split(' ').any(|known| known == symbol) {
        *symbols = format!("{symbols} {symbol}");
    }
}

fn differs(what: String, first: (&str, String), second: (&str, String)) -> Error {
    Error::new(format!(
        "{what} differs between architectures or linked sources, so it has no one Rust type"
    ))
    .detail(&format!("for {}", first.0), truncate(&first.1))
    .detail(&format!("for {}", second.0), truncate(&second.1))
    .hint("declare it the same way whatever `__CUDA_ARCH__` is, or give each form its own name")
}

/// Joins the passes of one source. Each kernel and symbol then lists its architectures.
pub fn merge(mut passes: Vec<(Target, Signatures)>) -> Result<Signatures> {
    sort::by_key(&mut passes, |(target, _)| *target);
    let (mut all, mut index) = (Signatures::default(), Index::default());
    let mut defined_for = HashMap::new();
    for (target, pass) in passes {
        let arch = target.to_string();
        for kernel in pass.kernels {
            merge_kernel(&mut all, &mut index, kernel, &arch)?;
        }
        for mut symbol in pass.symbols {
            match all.symbols.iter_mut().find(|known| known.name == symbol.name) {
                // One with another type is only reached where it has the first.
                Some(known) if known.ty != symbol.ty => {}
                Some(known) => {
                    add_symbol(&mut known.symbol, &symbol.symbol);
                    known.archs.push(arch.clone());
                }
                None => {
                    symbol.archs = vec![arch.clone()];
                    all.symbols.push(symbol);
                }
            }
        }
        for (name, record) in pass.records {
            let known = all.records.entry(name.clone()).or_default();
            if known.layout.is_none() {
                *known = record;
                defined_for.insert(name, arch.clone());
            } else if record.layout.is_some() && *known != record {
                let [first, second] = [&*known, &record].map(|record| {
                    let fields = record.fields.iter().map(|f| format!("{}: {}", f.name, f.ty));
                    let size = record.layout.map_or(0, |layout| layout.size);
                    format!("{size} bytes, {{ {} }}", join(fields, ", "))
                });
                let what = format!("struct `{}`", truncate(&name));
                return Err(differs(what, (&defined_for[&name], first), (&arch, second)));
            }
        }
    }
    // Linked sources can each have the same template's instance.
    all.kernels.iter_mut().for_each(|kernel| kernel.archs.dedup());
    all.symbols.iter_mut().for_each(|symbol| symbol.archs.dedup());
    sort(&mut all);
    Ok(all)
}

fn merge_kernel(
    all: &mut Signatures,
    index: &mut Index,
    mut kernel: Kernel,
    arch: &str,
) -> Result<()> {
    if let Some(at) = index.same(&all.kernels, &kernel) {
        let known = &mut all.kernels[at];
        // Two of one pass can read the same, as `f(long)` and `f(long long)` do.
        if known.archs.last().is_none_or(|last| last != arch) {
            add_symbol(&mut known.symbol, &kernel.symbol);
            known.archs.push(arch.to_owned());
            known.max_threads = known.max_threads.or(kernel.max_threads);
            known.cluster = known.cluster.or(kernel.cluster);
            return Ok(());
        }
    }
    let same_entry = |at: &usize| all.kernels[*at].symbol.split(' ').any(|s| s == kernel.symbol);
    let same_entry = index.named(&kernel.name).find(same_entry);
    match same_entry.map(|at| &mut all.kernels[at]) {
        Some(known) if same_types(known, &kernel) => known.archs.push(arch.to_owned()),
        Some(known) => {
            let what = format!("kernel `{}`", truncate(&kernel.name));
            let first = (&*known.archs.join(" "), type_list(known));
            return Err(differs(what, first, (arch, type_list(&kernel))));
        }
        None => {
            kernel.archs = vec![arch.to_owned()];
            index.add(all.kernels.len(), &kernel);
            all.kernels.push(kernel);
        }
    }
    Ok(())
}

/// An order that does not depend on which architectures were built.
fn sort(all: &mut Signatures) {
    sort::by_key(&mut all.kernels, |kernel| (kernel.name.clone(), type_list(kernel)));
    sort::by(&mut all.symbols, &|a, b| a.name.cmp(&b.name));
}

/// Adds what `stored` knows of other architectures than those `built`.
pub(super) fn recall(all: &mut Signatures, stored: &Signatures, built: &[Target]) {
    let (compiled, remembered) = (Index::of(&all.kernels), Index::of(&stored.kernels));
    let mut kept = Vec::new();
    for old in &stored.kernels {
        let is_new = |at: usize| remembered.same(&stored.kernels, &all.kernels[at]).is_none();
        let changed_types = compiled.named(&old.name).any(is_new);
        let same = |at: &usize| same_types(&all.kernels[*at], old);
        let twins: Vec<usize> = compiled.named(&old.name).filter(same).collect_vec();
        if twins.is_empty() && !changed_types && !was_removed(&old.archs, built) {
            kept.push(old.clone());
        }
        for at in twins {
            add_archs(&mut all.kernels[at].archs, &old.archs, built);
        }
    }
    all.kernels.extend(kept);
    for old in &stored.symbols {
        match all.symbols.iter_mut().find(|symbol| symbol.name == old.name) {
            Some(symbol) => add_archs(&mut symbol.archs, &old.archs, built),
            None if was_removed(&old.archs, built) => {}
            None => all.symbols.push(old.clone()),
        }
    }
    for (name, old) in &stored.records {
        let record = all.records.entry(name.clone()).or_default();
        if record.layout.is_none() {
            *record = old.clone();
        }
    }
    all.prune_records();
    sort(all);
}

fn add_archs(archs: &mut Vec<String>, remembered: &[String], built: &[Target]) {
    let was_built = |arch: &&String| Target::parse(arch).is_none_or(|arch| built.contains(&arch));
    archs.extend(remembered.iter().filter(|arch| !was_built(arch)).cloned());
    sort::by_key(archs, |arch| Target::parse(arch));
    archs.dedup();
}

/// Whether something that no pass has would have been in one, were it still in the source.
fn was_removed(archs: &[String], built: &[Target]) -> bool {
    let archs: Vec<Target> = archs.iter().filter_map(|arch| Target::parse(arch)).collect_vec();
    let plain = || archs.iter().filter(|arch| arch.suffix == Suffix::Plain);
    built.iter().any(|target| {
        let between = plain().any(|arch| arch < target) && plain().any(|arch| arch > target);
        archs.contains(target) || (between && target.suffix == Suffix::Plain)
    })
}
