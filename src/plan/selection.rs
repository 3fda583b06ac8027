//! A list's entries become the pairs that one toolkit can build.

use super::list::{List, TORCH};
use super::request::{FileRequest, Output, Request};
use super::selected::Selected;
use super::{advice, driver, features, preference};
use crate::arch::list::{self, Code, Dialect, Entry};
use crate::arch::{Capability, Feature, Gencode, Image, Suffix, Target};
use crate::detect::{Facts, Toolkit};
use crate::error::{Error, Result};
use crate::nvcc::Flags;
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::join;

/// The pairs of one file, or with `None` those of a file with no needs of its own.
pub fn select(
    request: &Request,
    facts: &Facts,
    toolkit: &Toolkit,
    list: &List,
    file: Option<&FileRequest>,
    notes: &mut Vec<String>,
) -> Result<Vec<Selected>> {
    let subject = &file.map_or("this code".into(), |file| format!("`{}`", file.path.display()));
    let plain = FileRequest::default();
    let file = file.unwrap_or(&plain);
    let features = &[&request.features[..], &file.features].concat();
    let (found, too_old) = (Vec::new(), Vec::new());
    let mut selection =
        Selection { request, facts, toolkit, list, features, found, notes: Vec::new(), too_old };
    selection.collect(&file.flags)?;
    // `portable` leaves out the targets that lack a feature, so that may be why nothing was found.
    let features_emptied_it = !features.is_empty()
        && list.entries.contains(&Entry::Portable)
        && !features::portable(toolkit, request.min_arch, &[]).is_empty();
    if selection.found.is_empty() && !features_emptied_it {
        return Err(selection.nothing_remains());
    }
    selection.resolve_clashes()?;
    selection.fit_features(subject);
    if selection.found.is_empty() {
        if !file.optional {
            return Err(selection.lacks_features(subject));
        }
        let names = selection.names();
        notes.push(format!("{subject} is skipped: no architecture of this build has {names}"));
    }
    let preferred = [&request.preferred[..], &file.preferred].concat();
    if request.flags.lto && !preferred.is_empty() {
        notes.push("`prefers` adds no suffix with `lto`, as nvlink drops it".to_owned());
    } else {
        selection.found = preference::apply(&selection.found, toolkit, features, &preferred);
    }
    selection.fit_output()?;
    selection.resolve_clashes()?;
    selection.found.dedup_by_key(|item| item.pair);
    notes.append(&mut selection.notes);
    Ok(selection.found)
}

struct Selection<'a> {
    request: &'a Request,
    facts: &'a Facts,
    toolkit: &'a Toolkit,
    list: &'a List,
    features: &'a [Feature],
    found: Vec<Selected>,
    notes: Vec<String>,
    /// The targets that were left out because the toolkit has dropped them.
    too_old: Vec<Target>,
}

impl Selection<'_> {
    /// Adds the list's entries and the architecture flags, before features are considered.
    fn collect(&mut self, own_flags: &Flags) -> Result<()> {
        for entry in &self.list.entries {
            self.add_entry(*entry, self.list.typed)?;
        }
        if self.list.origin == TORCH {
            self.cover_local_gpus()?;
        }
        for flags in [&self.request.flags, own_flags] {
            for word in &flags.keywords {
                if word == "native" && self.facts.gpus.capabilities().is_empty() {
                    return Err(advice::no_gpu("the flag `-arch=native`", self.facts)
                        .hint("and take that flag out, since it adds to any list"));
                }
                for entry in list::parse(word, Dialect::CMake).into_iter().flatten() {
                    self.add_entry(entry, true)?;
                }
            }
            for pair in &flags.pairs {
                self.add_flag(*pair)?;
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: Entry, typed: bool) -> Result<()> {
        let plain = || self.toolkit.targets.iter().copied().filter(|t| t.suffix == Suffix::Plain);
        match entry {
            Entry::Target(target, code) => self.add_target(target, code, typed, "in the list")?,
            Entry::Generation(name, members) => {
                let (before, old_before) = (self.found.len(), self.too_old.len());
                for member in list::parse(members, Dialect::Torch)? {
                    if let Entry::Target(target, code) = member {
                        self.add_target(target, code, false, name)?;
                    }
                }
                let dropped = self.too_old.get(old_before).filter(|_| self.found.len() == before);
                if let Some(&target) = dropped.filter(|_| typed) {
                    return Err(self.cannot_build(target));
                }
            }
            Entry::Native => {
                let gpus = self.facts.gpus.capabilities();
                if gpus.is_empty() {
                    return Err(advice::no_gpu(&self.list.asked_by, self.facts));
                }
                if let Some(problem) = &self.facts.gpus.problem {
                    self.notes.push(format!(
                        "{}, so `native` may lack one: name them all in CUBUILD_ARCHS",
                        problem.message()
                    ));
                }
                for gpu in gpus {
                    self.add_local_gpu(gpu)?;
                }
            }
            Entry::Portable => {
                for target in features::portable(self.toolkit, self.request.min_arch, self.features)
                {
                    self.add_target(target, Code::Both, false, "portable")?;
                }
            }
            Entry::All | Entry::AllMajor => {
                let mut firsts: Vec<Target> =
                    plain().filter(|t| !self.is_below_minimum(*t)).collect_vec();
                let every = firsts.clone();
                firsts.dedup_by_key(|target| target.capability.major());
                for &target in if entry == Entry::All { &every } else { &firsts } {
                    let code = if firsts.last() == Some(&target) { Code::Both } else { Code::Real };
                    self.add_target(target, code, false, &entry.to_string())?;
                }
            }
        }
        Ok(())
    }

    /// Container images export PyTorch's list, whatever GPU they end up on.
    fn cover_local_gpus(&mut self) -> Result<()> {
        for gpu in driver::local_gpus(self.facts) {
            let image = Image::chosen(self.found.iter().map(|item| item.pair.image), gpu);
            let loads = |image: Image| {
                let usable = !image.is_ptx() || self.request.output != Output::Cubin;
                usable
                    && driver::obstacle(image, self.toolkit, self.facts, &self.request.flags)
                        .is_none()
            };
            if !image.is_some_and(loads) && !self.is_below_minimum(Target::plain(gpu)) {
                self.notes.push(format!(
                    "{TORCH} does not cover this machine's {gpu} GPU, which is added"
                ));
                self.add_local_gpu(gpu)?;
            }
        }
        Ok(())
    }

    fn add_local_gpu(&mut self, gpu: Capability) -> Result<()> {
        self.add_target(Target::plain(gpu), Code::Both, false, &format!("for this machine's {gpu}"))
    }

    fn add_flag(&mut self, pair: Gencode) -> Result<()> {
        if self.leaves_out(pair.arch) {
            return Ok(());
        }
        if let Some(unknown) =
            [pair.arch, pair.image.target].into_iter().find(|t| !self.toolkit.builds(*t))
        {
            let error = advice::cannot_build(unknown, self.toolkit, self.facts);
            return Err(error.detail("asked for by", format!("the flag `{pair}`")));
        }
        let reason = "from an nvcc flag".to_owned();
        self.found.push(Selected { pair, serves: pair.image.capability(), typed: true, reason });
        Ok(())
    }

    fn add_target(&mut self, asked: Target, code: Code, typed: bool, reason: &str) -> Result<()> {
        if self.leaves_out(asked) {
            return Ok(());
        }
        let cuda = self.toolkit.version();
        let renamed =
            asked.capability.other_name().map(|capability| Target { capability, ..asked });
        let pairs = |target: Target, code: Code| code.images(target).map(Gencode::of).collect_vec();
        let (pairs, reason): (Vec<Gencode>, String) = if self.toolkit.builds(asked) {
            (pairs(asked, code), reason.to_owned())
        } else if let Some(renamed) = renamed.filter(|renamed| self.toolkit.builds(*renamed)) {
            self.notes
                .push(format!("CUDA {cuda} calls `{asked}` `{renamed}`: it is the same chip"));
            (pairs(renamed, code), format!("{reason}, as {asked}"))
        } else if let Some(arch) = self.through_other_ptxas(asked).filter(|_| code != Code::Virtual)
        {
            self.notes.push(format!("CUBUILD_PTXAS assembles `sm_{asked}` from `compute_{arch}`"));
            let machine = Gencode { image: Image::machine(asked), arch };
            let ptx = (code == Code::Both).then(|| Gencode::of(Image::ptx(arch)));
            (
                [machine].into_iter().chain(ptx).collect_vec(),
                format!("{reason}, through CUBUILD_PTXAS"),
            )
        } else if typed {
            return Err(self.cannot_build(asked));
        } else if let Some((nearest, fits)) = advice::nearest_below(asked, self.toolkit) {
            let code = if code == Code::Virtual { code } else { fits };
            let pairs: Vec<Gencode> = pairs(nearest, code);
            let images = join(pairs.iter().map(|pair| format!("`{}`", pair.image)), " and ");
            self.notes.push(format!("CUDA {cuda} does not know `{asked}`, so it gets {images}"));
            (pairs, format!("{reason}: the nearest to {asked} that CUDA {cuda} builds"))
        } else {
            self.notes.push(format!("`{asked}` is left out: it is too old for CUDA {cuda}"));
            self.too_old.push(asked);
            return Ok(());
        };
        let item =
            |pair| Selected { pair, serves: asked.capability, typed, reason: reason.clone() };
        self.found.extend(pairs.into_iter().map(item));
        Ok(())
    }

    /// The virtual architecture from which a newer ptxas can assemble `target`.
    fn through_other_ptxas(&self, target: Target) -> Option<Target> {
        let known = self.toolkit.other_ptxas_targets.as_ref()?.contains(&target);
        let nearest = advice::nearest_below(target, self.toolkit);
        nearest.filter(|_| known && target.suffix == Suffix::Plain).map(|(arch, _)| arch)
    }

    fn is_below_minimum(&self, target: Target) -> bool {
        self.request.min_arch.is_some_and(|minimum| target.capability < minimum)
    }

    fn leaves_out(&mut self, target: Target) -> bool {
        let minimum = self.request.min_arch.filter(|_| self.is_below_minimum(target));
        if let Some(minimum) = minimum.map(Capability::number) {
            self.notes.push(format!("`{target}` is left out: it is below `min_arch` {minimum}"));
        }
        minimum.is_some()
    }

    fn cannot_build(&self, target: Target) -> Error {
        advice::cannot_build(target, self.toolkit, self.facts)
            .detail("asked for by", &self.list.asked_by)
    }

    /// Why nothing is left of the list.
    fn nothing_remains(&self) -> Error {
        if let Some(&target) = self.too_old.last() {
            return self.cannot_build(target);
        }
        let minimum = self.request.min_arch.map_or(0, Capability::number);
        let error = self.list.error(format!(
            "no architecture is left: this code needs `min_arch` {minimum} or later"
        ));
        match features::portable(self.toolkit, self.request.min_arch, &[]).first() {
            Some(first) => {
                error.hint(format!("set CUBUILD_ARCHS={first} to build for a GPU that it supports"))
            }
            None => error.hint(format!(
                "CUDA {} builds nothing that new: use a later toolkit",
                self.toolkit.version()
            )),
        }
    }

    /// Gives each pair the most portable form that has the features, or leaves it out.
    fn fit_features(&mut self, subject: &str) {
        let mut left_out: Vec<Capability> = Vec::new();
        for item in std::mem::take(&mut self.found) {
            match self.with_features(&item) {
                Some(pair) if pair == item.pair => self.found.push(item),
                Some(pair) => {
                    let reason =
                        format!("{}, with the suffix that {} needs", item.reason, self.names());
                    self.found.push(Selected { pair, reason, ..item });
                }
                None if left_out.contains(&item.serves) => {}
                None => left_out.push(item.serves),
            }
        }
        left_out.retain(|chip| self.found.iter().all(|item| item.serves != *chip));
        if !left_out.is_empty() && !self.found.is_empty() {
            let chips = join(left_out.iter().map(|chip| chip.number()), ", ");
            self.notes
                .push(format!("{subject} needs {}, so it is not built for {chips}", self.names()));
        }
    }

    fn with_features(&self, item: &Selected) -> Option<Gencode> {
        let Gencode { image, arch } = item.pair;
        if features::has_all(self.toolkit, arch, self.features) {
            return Some(item.pair);
        }
        let kind = if image.is_ptx() { Image::ptx } else { Image::machine };
        // `90a` must not replace a `90` that stands in for a later GPU: that GPU could not load it.
        let images = features::forms(self.toolkit, arch, self.features).into_iter().map(kind);
        images.filter(|_| image.target == arch).find(|i| i.loads_on(item.serves)).map(Gencode::of)
    }

    fn names(&self) -> String {
        join(self.features.iter().map(|feature| format!("`{feature}`")), " and ")
    }

    /// Why no target of the list has the features.
    fn lacks_features(&self, subject: &str) -> Error {
        let cuda = self.toolkit.version();
        let mut error = self.list.error(format!(
            "{subject} needs {}, which no architecture of this build has with CUDA {cuda}",
            self.names()
        ));
        for feature in self.features {
            error = error.detail(feature.name(), format!("is on {}", feature.describe_targets()));
        }
        let allowed =
            |target: &&Target| self.request.min_arch.is_none_or(|m| target.capability >= m);
        let mut targets = self.toolkit.targets.iter().filter(allowed);
        error =
            match targets.find(|target| features::has_all(self.toolkit, **target, self.features)) {
                Some(target) => error.hint(format!(
                    "to build it for a GPU that has it, set CUBUILD_ARCHS={}",
                    target.capability.number()
                )),
                None => match features::first_release(self.features) {
                    Some(release) if release > cuda => advice::install_hint(error, release),
                    _ => error,
                },
            };
        error.hint("or, in the crate, mark the file `optional`, so that it is skipped")
    }

    /// Keeps the kinds of image that the output can hold.
    fn fit_output(&mut self) -> Result<()> {
        let flags = &self.request.flags;
        let linked_module = flags.rdc && self.request.output == Output::Fatbin;
        if self.request.output == Output::Ptx {
            for item in &mut self.found {
                item.pair = Gencode::of(Image::ptx(item.pair.arch));
            }
        } else if self.request.output == Output::Cubin || linked_module || flags.lto {
            let all = std::mem::take(&mut self.found);
            let (ptx, machine): (Vec<Selected>, _) =
                all.into_iter().partition(|w| w.pair.image.is_ptx());
            let served = |item: &&Selected| {
                machine.iter().any(|m: &Selected| m.pair.image.loads_on(item.serves))
            };
            if let Some(lost) = ptx.iter().find(|item| !served(item)) {
                let holder = if flags.rdc { "linked device code" } else { "a cubin" };
                let (gpu, image) = (lost.serves, lost.pair.image);
                return Err(self
                    .list
                    .error(format!("{holder} is machine code alone, and {gpu} gets only `{image}`"))
                    .hint(format!("ask for `{}`, with a toolkit that builds it", gpu.number()))
                    .hint("or make a `fatbin` without `rdc` and `lto`, which also holds PTX"));
            }
            self.found = machine;
        }
        Ok(())
    }

    /// Sorts the pairs, and settles those that cannot stand together.
    fn resolve_clashes(&mut self) -> Result<()> {
        let mut all = std::mem::take(&mut self.found);
        // What is typed comes first and so wins; then the `f` form, which covers the plain one's GPUs.
        sort::by_key(&mut all, |item| (!item.typed, std::cmp::Reverse(item.pair)));
        for item in all {
            let clashes = |kept: &&Selected| {
                kept.pair.image == item.pair.image || kept.pair.conflicts_with(item.pair)
            };
            match self.found.iter().find(clashes) {
                None => self.found.push(item),
                // Both stay: they serve different GPUs, so features may give them different suffixes.
                Some(kept) if kept.pair == item.pair => self.found.push(item),
                Some(kept) if item.typed => return Err(self.clash(kept.pair, item.pair)),
                Some(kept) => {
                    self.notes.push(format!("`{}` stands in for `{}`", kept.pair, item.pair))
                }
            }
        }
        sort::by_key(&mut self.found, |item| item.pair);
        Ok(())
    }

    fn clash(&self, first: Gencode, second: Gencode) -> Error {
        let (a, b) = (first.image, second.image);
        if a == b {
            let message = format!("`{a}` is asked for twice: by `{first}` and by `{second}`");
            return self.list.error(message).hint("remove the flag, or that entry of the list");
        }
        let family = a.max(b).target;
        self.list
            .error(format!("nvcc cannot build both `{}` and `{}`", b.target, a.target))
            .hint(format!("keep `{family}`: its machine code runs on the same GPUs"))
    }
}
