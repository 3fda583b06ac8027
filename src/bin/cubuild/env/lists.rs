//! A plan's images in other tools' spellings. Each departure from the plan gets a note.

use std::collections::BTreeMap;

use cubuild::internals::arch::{Gencode, Suffix, Target, list};
use cubuild::internals::text::join;
use cubuild::{Capability, Image};

/// Which of a target's two images a plan has.
#[derive(Clone, Copy, Default)]
struct Images {
    machine: bool,
    ptx: bool,
}

/// These tools compile each image from its own virtual architecture.
fn by_target(tool: &str, pairs: &[Gencode], notes: &mut Vec<String>) -> BTreeMap<Target, Images> {
    let mut targets = BTreeMap::<_, Images>::new();
    for Gencode { image, arch } in pairs {
        let images = targets.entry(image.target()).or_default();
        *if image.is_ptx() { &mut images.ptx } else { &mut images.machine } = true;
        if *arch != image.target() {
            notes.push(format!("{tool} cannot build {image} from compute_{arch}; it uses its own"));
        }
    }
    targets
}

/// The value of `CUDAARCHS`.
pub fn cmake(pairs: &[Gencode], notes: &mut Vec<String>) -> String {
    let targets = by_target("CMake", pairs, notes);
    if let Some(family) = targets.keys().find(|target| target.suffix == Suffix::Family) {
        notes.push(format!("CMake before 4.0.2 may refuse `{family}`"));
    }
    list::spell(&pairs.iter().map(|pair| pair.image).collect::<Vec<_>>())
}

/// The chips that `torch.utils.cpp_extension` accepts. From 9.0 on, it also takes each with `a`.
const TORCH_CHIPS: [u32; 22] =
    [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 107, 110, 120, 121];

/// The value of `TORCH_CUDA_ARCH_LIST`. `known` is every target of the toolkit, sorted.
pub fn torch(pairs: &[Gencode], known: &[Target], notes: &mut Vec<String>) -> String {
    let accepts = |target: &Target| TORCH_CHIPS.contains(&target.capability.number());
    let accepted =
        |suffix| known.iter().copied().filter(accepts).filter(move |t| t.suffix == suffix);
    let mut with_ptx = BTreeMap::<Target, bool>::new();
    for (target, images) in by_target("PyTorch", pairs, notes) {
        let (mut stand_ins, mut ptx, chip) = (vec![target], images.ptx, target.capability);
        if !accepts(&target) {
            let loads = |other: &Target| Image::machine(*other).loads_on(chip);
            let relative = accepted(Suffix::Plain).rfind(loads);
            ptx |= relative.is_none();
            let older = || accepted(Suffix::Plain).rfind(|other| other.capability < chip);
            stand_ins = relative.or_else(older).into_iter().collect();
        } else if target.suffix == Suffix::Family {
            stand_ins =
                accepted(Suffix::Specific).filter(|t| target.ptx_reaches(t.capability)).collect();
        }
        if stand_ins != [target] {
            let chips = join(&stand_ins, ", ");
            notes.push(format!("PyTorch's extensions have no `{target}`; they get {chips}"));
        } else if !images.machine {
            notes.push(format!("PyTorch cannot build PTX alone; it also builds sm_{target}"));
        }
        for stand_in in stand_ins {
            *with_ptx.entry(stand_in).or_default() |= ptx;
        }
    }
    let entry = |(target, ptx): (Target, bool)| {
        let suffix = if target.suffix == Suffix::Specific { "a" } else { "" };
        format!("{}{suffix}{}", target.capability, if ptx { "+PTX" } else { "" })
    };
    join(with_ptx.into_iter().map(entry), ";")
}

/// The value of `CUDA_COMPUTE_CAP`, which holds one target: that of the oldest GPU here, else the
/// lowest. It is plain digits where it can be, since bindgen_cuda reads nothing else.
pub fn candle(pairs: &[Gencode], gpus: &[Capability], notes: &mut Vec<String>) -> Option<String> {
    let local = gpus.iter().find_map(|gpu| Gencode::chosen(pairs, *gpu));
    let target = local.or(pairs.iter().copied().min_by_key(|pair| pair.arch))?.arch;
    if pairs.iter().any(|pair| pair.image.target() != target) {
        notes.push(format!("CUDA_COMPUTE_CAP holds one architecture; candle gets only {target}"));
    }
    if target.suffix != Suffix::Plain {
        notes.push(format!("cudaforge reads `{target}`, but bindgen_cuda takes no suffix"));
    } else if target.capability.number() >= 90 {
        notes.push(format!(
            "cudaforge adds `a` or `f` to {target}, so candle's code will not run on later GPUs"
        ));
    }
    Some(target.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(images: &str) -> Vec<Gencode> {
        images.split(' ').map(|image| Gencode::of(image.parse().unwrap())).collect()
    }

    fn torch_list(images: &str) -> (String, usize) {
        let known = "80 86 87 88 89 90 90a 100 100a 101 101a 103 103a 120 120a 121 121a 130";
        let known: Vec<Target> = known.split(' ').filter_map(Target::parse).collect();
        let mut notes = Vec::new();
        (torch(&pairs(images), &known, &mut notes), notes.len())
    }

    #[test]
    fn cmake_keeps_each_kind_of_image() {
        let mut notes = Vec::new();
        let list = cmake(&pairs("sm_80 compute_86 sm_90a compute_90a"), &mut notes);
        assert_eq!((list.as_str(), notes.len()), ("80-real;86-virtual;90a", 0));

        let borrowed = Gencode::pair(Target::parse("80").unwrap(), "sm_89".parse().unwrap());
        assert_eq!(cmake(&[borrowed.unwrap()], &mut notes), "89-real");
        assert!(notes[0].contains("sm_89 from compute_80"));
    }

    #[test]
    fn torch_covers_the_same_gpus_and_says_how() {
        assert_eq!(torch_list("sm_80 sm_90a sm_120 compute_120"), ("8.0;9.0a;12.0+PTX".into(), 0));
        assert_eq!(torch_list("compute_80"), ("8.0+PTX".into(), 1));
        assert_eq!(torch_list("sm_100f sm_103a compute_103a"), ("10.0a;10.3a+PTX".into(), 1));
    }

    #[test]
    fn torch_gets_a_stand_in_for_a_chip_that_it_refuses() {
        assert_eq!(torch_list("sm_86 sm_87 sm_88 sm_89"), ("8.6;8.7;8.9".into(), 1));
        assert_eq!(torch_list("sm_88 compute_88"), ("8.6+PTX".into(), 1));
        assert_eq!(torch_list("sm_101a"), ("10.0+PTX".into(), 1));
        assert_eq!(torch_list("sm_130"), ("12.1+PTX".into(), 1));
    }

    #[test]
    fn candle_gets_the_local_gpu_or_the_lowest() {
        let choice = |images: &str, gpus: &[Capability]| {
            let mut notes = Vec::new();
            (candle(&pairs(images), gpus, &mut notes).unwrap(), notes.len())
        };
        assert_eq!(choice("sm_86 compute_86", &[]), ("86".into(), 0));
        assert_eq!(choice("sm_80 sm_90", &[]), ("80".into(), 1));
        assert_eq!(choice("sm_80 sm_90", &["9.0".parse().unwrap()]), ("90".into(), 2));
    }
}
