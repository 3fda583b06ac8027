//! What one GPU would do with a file's modules.

use std::collections::BTreeSet;

use cubuild::{Capability, Image, Version};

use super::module::{Entry, Module, Storage};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    None,
    Jit,
    Native,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Jit => "jit",
            Self::Native => "native",
        }
    }
}

/// What becomes of one module.
pub struct Outcome<'a> {
    pub module: &'a Module,
    pub verdict: Verdict,
    /// The image that the driver picks, even if it is then too old to load it.
    pub image: Option<Image>,
    /// The driver that the best image needs, if the one at hand is older.
    pub needs_driver: Option<Version>,
}

pub struct Judgement<'a> {
    pub gpu: Capability,
    pub driver: Option<Version>,
    pub verdict: Verdict,
    pub outcomes: Vec<Outcome<'a>>,
    /// Modules with nothing for this GPU were taken to be meant for others.
    pub chooses_by_gpu: bool,
}

/// Each module is loaded by itself, so the worst of them decides.
pub fn judge(modules: &[Module], gpu: Capability, driver: Option<Version>) -> Judgement<'_> {
    let has_code = |module: &&Module| module.entries.iter().any(|entry| !entry.empty);
    let mut with_code: Vec<&Module> = modules.iter().filter(has_code).collect();
    if with_code.is_empty() {
        with_code = modules.iter().collect();
    }
    // Beside linked code, LTO code is that link's input, and is never loaded itself.
    let loads = |module: &&Module| module.images().next().is_some();
    if with_code.iter().any(loads) {
        with_code.retain(loads);
    }
    // A device link's result has the machine code of its inputs, and where that does not fit they decide.
    // Its inputs may differ in their suffixes.
    let machine_code = |module: &Module| -> BTreeSet<Capability> {
        module.images().filter(|image| !image.is_ptx()).map(Image::capability).collect()
    };
    let inputs = with_code.iter().filter(|module| module.storage == Storage::Relocatable);
    let inputs: BTreeSet<_> = inputs.map(|module| machine_code(module)).collect();
    with_code.retain(|module| {
        let is_linked = module.storage == Storage::Linked
            && !module.images().any(Image::is_ptx)
            && inputs.contains(&machine_code(module));
        !is_linked || Image::chosen(module.images(), gpu).is_some()
    });
    let (loose, mut outcomes): (Vec<_>, Vec<_>) = with_code
        .into_iter()
        .map(|module| outcome(module, gpu, driver))
        .partition(|outcome| outcome.module.storage == Storage::Loose);
    outcomes.extend(loose.into_iter().max_by_key(|outcome| (outcome.verdict, outcome.image)));

    let chooses_by_gpu = chooses_by_gpu(&outcomes);
    let counted = outcomes.iter().filter(|outcome| outcome.image.is_some() || !chooses_by_gpu);
    let verdict = counted.map(|outcome| outcome.verdict).min().unwrap_or(Verdict::None);
    Judgement { gpu, driver, verdict, outcomes, chooses_by_gpu }
}

fn outcome(module: &Module, gpu: Capability, driver: Option<Version>) -> Outcome<'_> {
    let image = Image::chosen(module.images(), gpu);
    let entry = image.and_then(|_| module.entries.iter().find(|entry| entry.code.image() == image));
    let needs_driver = entry
        .and_then(|entry| entry.driver)
        .filter(|needed| driver.is_some_and(|driver| driver < *needed));
    // A driver passes over a kind of entry that it does not know, and may find another image.
    if needs_driver.is_some() && entry.is_some_and(Entry::is_concatenated) {
        let known = module.entries.iter().filter(|entry| !entry.is_concatenated());
        let other = Image::chosen(known.clone().filter_map(|entry| entry.code.image()), gpu);
        let loads = |entry: &Entry| entry.code.image() == other && entry.driver <= driver;
        if let Some(other) = other.filter(|_| known.clone().any(loads)) {
            let verdict = if other.is_ptx() { Verdict::Jit } else { Verdict::Native };
            let needs_driver = needs_driver.filter(|_| other.is_ptx());
            return Outcome { module, verdict, image: Some(other), needs_driver };
        }
    }
    let verdict = match (image, needs_driver) {
        (Some(image), None) if image.is_ptx() => Verdict::Jit,
        (Some(_), None) => Verdict::Native,
        _ => Verdict::None,
    };
    Outcome { module, verdict, image, needs_driver }
}

/// cuBLAS and its like hold modules tuned for single chips beside general ones, and never load
/// those of another chip. A stray object built for the wrong GPU does not have that shape.
fn chooses_by_gpu(outcomes: &[Outcome]) -> bool {
    let mut tuned_for = BTreeSet::new();
    let mut has_general = false;
    for outcome in outcomes {
        let chip = |entry: &Entry| entry.code.image().map(Image::capability);
        let chips: BTreeSet<_> = outcome.module.entries.iter().filter_map(chip).collect();
        has_general |= chips.len() >= 4 && outcome.image.is_some();
        if chips.len() == 1 {
            tuned_for.extend(chips);
        }
    }
    has_general && tuned_for.len() >= 2
}

#[cfg(test)]
mod tests {
    use super::super::module::{Compression, Payload};
    use super::*;

    /// Modules are separated by `|`. A loose one starts with `*`, a link's input with `<`, and its result with `>`.
    fn verdict(modules: &str, gpu: &str) -> &'static str {
        let entry = |name: &str| Entry::new(Payload::Loadable(name.parse().unwrap()), 1);
        let module = |text: &str| Module {
            member: None,
            offset: 0,
            storage: match &text[..1] {
                "*" => Storage::Loose,
                "<" => Storage::Relocatable,
                ">" => Storage::Linked,
                _ => Storage::Declared,
            },
            entries: text.trim_start_matches(['*', '<', '>']).split(' ').map(entry).collect(),
        };
        let modules: Vec<_> = modules.split('|').map(module).collect();
        judge(&modules, gpu.parse().unwrap(), None).verdict.name()
    }

    #[test]
    fn the_worst_module_decides() {
        assert_eq!(verdict("sm_80 sm_90|sm_90a", "9.0"), "native");
        assert_eq!(verdict("sm_80 sm_90|sm_80 compute_80", "9.0"), "jit");
        assert_eq!(verdict("sm_75 sm_80 sm_86 sm_90|sm_80", "9.0"), "none");
        assert_eq!(verdict("sm_75|sm_80|sm_90", "9.0"), "none");
    }

    #[test]
    fn a_links_inputs_decide_where_its_result_does_not_fit() {
        let linked = "<sm_90 compute_90|<sm_90a compute_90|>sm_90 sm_90a";
        assert_eq!([verdict(linked, "9.0"), verdict(linked, "10.0")], ["native", "jit"]);
        assert_eq!(verdict(&format!("{linked}|>sm_80"), "10.0"), "none");
    }

    /// As an H100 with the driver of 13.0 does.
    #[test]
    fn an_old_driver_passes_over_concatenated_images() {
        let plain = |name: &str| Entry::new(Payload::Loadable(name.parse().unwrap()), 1);
        let how = Compression { method: "zstd", full_size: 1, is_shared: true };
        let shared = Entry { compression: Some(how), driver: how.first_driver(), ..plain("sm_90") };
        let entries = vec![shared, plain("compute_80")];
        let modules = [Module { member: None, offset: 0, storage: Storage::Declared, entries }];
        let verdict =
            |driver: &str| judge(&modules, "9.0".parse().unwrap(), driver.parse().ok()).verdict;
        assert_eq!([verdict("13.0"), verdict("13.4")], [Verdict::Jit, Verdict::Native]);
    }

    #[test]
    fn a_program_picks_among_its_loose_images() {
        assert_eq!(verdict("*sm_80|*sm_90|*compute_90", "9.0"), "native");
        assert_eq!(verdict("*sm_80|*sm_90|*compute_90", "12.0"), "jit");
        assert_eq!(verdict("*sm_80|*sm_90|*compute_90", "7.5"), "none");
    }

    #[test]
    fn a_library_picks_among_its_tuned_modules() {
        let library = "sm_75 sm_80 sm_90 sm_120|sm_75|sm_120 compute_120";
        assert_eq!(verdict(library, "9.0"), "native");
        assert_eq!(verdict(library, "10.0"), "none");
    }
}
