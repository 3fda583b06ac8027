//! The findings as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use cubuild::internals::text::join;
use serde_json::{Value, json};

use super::kernels;
use super::module::{Entry, Module, Payload, Storage};
use super::verdict::{Judgement, Outcome, Verdict};

/// More modules than this are counted rather than named.
const MAX_NAMED: usize = 5;

pub fn json(modules: &[Module], judgements: &[Judgement]) -> Value {
    let entry = |entry: &Entry| {
        json!({
            "image": entry.code.to_string(),
            "kind": entry.code.kind(),
            "size": entry.size,
            "compression": entry.compression.map(|how| how.method),
            "uncompressed_size": full_size(entry),
            "concatenated": entry.is_concatenated(),
            "kernels": entry.kernels.as_deref().map(kernels::json),
            "ptx_isa": entry.isa.map(|isa| isa.to_string()),
        })
    };
    let module = |module: &Module| {
        json!({
            "member": module.member,
            "offset": module.offset,
            "embedded": matches!(module.storage, Storage::Embedded | Storage::Loose),
            "images": module.entries.iter().map(entry).collect::<Value>(),
        })
    };
    let gpu = |judgement: &Judgement| {
        let count = |verdict| judgement.outcomes.iter().filter(|o| o.verdict == verdict).count();
        json!({
            "capability": judgement.gpu.to_string(),
            "verdict": judgement.verdict.name(),
            "reason": reason(judgement),
            "modules": {
                "native": count(Verdict::Native),
                "jit": count(Verdict::Jit),
                "none": count(Verdict::None),
            },
        })
    };
    json!({
        "images": by_image(modules).keys().map(|(_, code)| code.to_string()).collect::<Value>(),
        "verdict": judgements.iter().map(|judgement| judgement.verdict).min().map(Verdict::name),
        "gpus": judgements.iter().map(gpu).collect::<Value>(),
        "modules": modules.iter().map(module).collect::<Value>(),
    })
}

pub fn text(modules: &[Module], judgements: &[Judgement], each_module: bool) -> String {
    let mut lines = Vec::new();
    if each_module {
        for module in modules {
            lines.push(format!("{}:", place(module)));
            lines.extend(
                module.entries.iter().map(|entry| format!("  {}", row(entry.code, &[entry]))),
            );
            lines.extend(weights(std::slice::from_ref(module)));
        }
    } else {
        lines.push(format!("{:14}{:7}{:>6}{:>12}", "image", "kind", "count", "bytes"));
        lines.extend(by_image(modules).iter().map(|((_, code), entries)| row(*code, entries)));
        lines.extend(weights(modules));
    }
    for judgement in judgements {
        let Judgement { gpu, verdict, outcomes, .. } = judgement;
        lines.push(format!("\nGPU {gpu}: {}: {}", verdict.name(), reason(judgement)));
        let worst: Vec<_> = outcomes.iter().filter(|outcome| outcome.verdict == *verdict).collect();
        if worst.len() < outcomes.len() && *verdict != Verdict::Native {
            lines.extend(worst.iter().take(MAX_NAMED).map(|outcome| {
                let images = join(outcome.module.entries.iter().map(|entry| entry.code), ", ");
                format!("  {} has {images}", place(outcome.module))
            }));
            if worst.len() > MAX_NAMED {
                lines.push(format!(
                    "  and {} more; `--modules` lists them",
                    worst.len() - MAX_NAMED
                ));
            }
        }
        lines.extend(hints(judgement, &worst).iter().map(|hint| format!("  hint: {hint}")));
    }
    lines.join("\n") + "\n"
}

/// The table of kernels, if they were looked for.
fn weights(modules: &[Module]) -> Option<String> {
    let entries = || modules.iter().flat_map(|module| &module.entries);
    let is_known = entries().any(|entry| entry.kernels.is_some());
    is_known.then(|| format!("\n{}", kernels::table(entries()).join("\n")))
}

fn hints(judgement: &Judgement, worst: &[&Outcome]) -> Vec<String> {
    let number = judgement.gpu.number();
    let rebuild = format!("rebuild with CUBUILD_ARCHS={number} (CMake: CUDAARCHS={number})");
    let needed = worst.iter().filter_map(|outcome| outcome.needs_driver).max();
    if let Some((needed, driver)) = needed.zip(judgement.driver) {
        let mut hints = vec![
            format!("rebuild with CUDA {driver} or earlier, which is what the driver supports"),
            format!("or install a driver that supports CUDA {needed}"),
        ];
        let unpacks_later = |outcome: &&Outcome| {
            let entries = outcome.module.entries.iter();
            let mut chosen =
                entries.filter(|it| it.code.image() == outcome.image || it.is_concatenated());
            chosen.any(|entry| entry.compression.and_then(|how| how.first_driver()) == Some(needed))
        };
        // Machine code runs on every driver of its toolkit's major.
        if needed.major() == driver.major() && worst.iter().any(unpacks_later) {
            let hint =
                "rebuild without `--concat` and `--compress-mode`: this driver cannot unpack it";
            hints[0] = format!("{hint}. `compress(true)` picks a mode that it can");
        } else if needed.major() == driver.major() {
            hints.push(format!("or, for machine code, {rebuild}"));
        }
        return hints;
    }
    let others_fit = judgement.outcomes.iter().any(|outcome| outcome.verdict == Verdict::Native);
    match judgement.verdict {
        Verdict::Native => Vec::new(),
        Verdict::None if others_fit => vec![
            "other modules fit. If these use features that this GPU lacks, as an optional source \
             does, the program runs as long as it does not launch their kernels"
                .to_owned(),
            format!("otherwise, {rebuild}"),
        ],
        Verdict::None | Verdict::Jit => vec![format!("for machine code, {rebuild}")],
    }
}

fn full_size(entry: &Entry) -> u64 {
    entry.compression.map_or(entry.size, |how| how.full_size)
}

/// Machine code first, as plans list it.
fn by_image(modules: &[Module]) -> BTreeMap<(&'static str, Payload), Vec<&Entry>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for entry in modules.iter().flat_map(|module| &module.entries) {
        groups.entry((entry.code.kind(), entry.code)).or_default().push(entry);
    }
    groups
}

fn row(code: Payload, entries: &[&Entry]) -> String {
    let total = |size: fn(&Entry) -> u64| entries.iter().map(|e| u128::from(size(e))).sum::<u128>();
    let (kind, count, size) = (code.kind(), entries.len(), total(|entry| entry.size));
    let mut row = format!("{code:14}{kind:7}{count:>6}{size:>12}");
    if entries.iter().any(|entry| entry.compression.is_some()) {
        row += &format!("  compressed from {}", total(full_size));
    }
    if entries.iter().any(|entry| entry.is_concatenated()) {
        row += "  concatenated";
    }
    if let Some(isa) = entries.iter().filter_map(|entry| entry.isa).max() {
        row += &format!("  PTX ISA {isa}");
    }
    row
}

fn place(module: &Module) -> String {
    match &module.member {
        Some(member) => format!("`{member}`, byte {}", module.offset),
        None => format!("byte {}", module.offset),
    }
}

fn reason(judgement: &Judgement) -> String {
    let Judgement { verdict, outcomes, chooses_by_gpu, .. } = judgement;
    let deciding: Vec<&Outcome> = outcomes.iter().filter(|o| o.verdict == *verdict).collect();
    let images = deciding.iter().filter_map(|outcome| outcome.image).collect::<BTreeSet<_>>();
    let images = join(images, ", ");
    let is_lto = |outcome: &&Outcome| outcome.module.entries.iter().any(|e| e.code.kind() == "lto");
    let mut reason = match (verdict, deciding.iter().filter_map(|o| o.needs_driver).max()) {
        (Verdict::Native, _) => format!("it runs {images}"),
        (Verdict::Jit, _) => format!("the driver compiles {images} when it loads it"),
        (Verdict::None, Some(needed)) => format!("{images} needs a driver for CUDA {needed}"),
        (Verdict::None, None) if deciding.iter().any(is_lto) => {
            "no image fits until the LTO code is linked".to_owned()
        }
        (Verdict::None, None) => "no image fits".to_owned(),
    };
    if deciding.len() < outcomes.len() {
        reason += &format!(", in {} of {} modules", deciding.len(), outcomes.len());
    }
    let unfit = outcomes.iter().filter(|outcome| outcome.image.is_none()).count();
    if *chooses_by_gpu && unfit > 0 {
        reason += &format!("; {unfit} with nothing for this GPU seem to be tuned for others");
    }
    reason
}
