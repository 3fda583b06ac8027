//! Properties of every plan, over seeded random requests on the measured toolkits.

use super::{Output, Plan};
use crate::arch::{Capability, Feature, Gencode, Image, Suffix, Target, list};
use crate::builder::{Build, Options, Pipeline};
use crate::detect::fake::Fake;
use crate::detect::{Facts, Gpu};
use crate::error::Result;
use crate::util::text::join;

const RELEASES: [&str; 6] = ["12.0", "12.6", "12.8", "12.9", "13.0", "13.5"];
const CHIPS: [u32; 20] =
    [52, 61, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121, 122, 130];

/// The driver's rule as NVIDIA's guides state it, written apart from the library's own.
fn loads(image: &str, gpu: u32) -> bool {
    let (kind, target) = image.split_once('_').unwrap();
    let built: u32 = target.trim_end_matches(['a', 'f']).parse().unwrap();
    let same_chip = built == gpu || matches!((built, gpu), (101, 110) | (110, 101));
    let is_tegra = |chip| [53, 62, 72, 87, 101, 110].contains(&chip);
    let later_sibling = built / 10 == gpu / 10 && built < gpu && !is_tegra(built) && !is_tegra(gpu);
    match (kind, target.chars().last().unwrap()) {
        (_, 'a') => same_chip,
        ("sm", _) | (_, 'f') => same_chip || later_sibling,
        _ => built <= gpu || same_chip,
    }
}

fn machines() -> Vec<Facts> {
    RELEASES
        .iter()
        .map(|release| Fake::linux().toolkit("/usr/local/cuda", release).facts())
        .collect()
}

fn plan(facts: &Facts, build: &Build, archs: Option<String>, output: Output) -> Result<Plan> {
    Pipeline::new(build, output, facts.clone(), &Options { archs, ..Options::default() })?.plan()
}

fn random_list(rng: &mut fastrand::Rng) -> String {
    let entry = |rng: &mut fastrand::Rng| match rng.u8(..12) {
        0 => rng.choice(["all", "all-major", "portable", "native", "Ampere"]).unwrap().to_owned(),
        _ => {
            let chip = rng.choice(CHIPS).unwrap();
            let suffix = if chip >= 100 { rng.choice(["", "", "a", "f"]).unwrap() } else { "" };
            format!("{chip}{suffix}{}", rng.choice(["", "", "-real", "-virtual"]).unwrap())
        }
    };
    join((0..rng.usize(1..4)).map(|_| entry(rng)).collect::<Vec<_>>(), ";")
}

#[test]
fn each_covered_gpu_loads_an_image_and_lists_survive_printing() {
    let (machines, features) = (machines(), Feature::all().collect::<Vec<_>>());
    let (mut rng, mut planned) = (fastrand::Rng::with_seed(2026), 0);
    for _ in 0..2500 {
        let mut facts = machines[rng.usize(..machines.len())].clone();
        let gpus: Vec<u32> = (0..rng.usize(..3)).map(|_| rng.choice(CHIPS).unwrap()).collect();
        facts.gpus.found = gpus
            .iter()
            .map(|gpu| Gpu { capability: Capability::from_number(*gpu).unwrap(), name: None })
            .collect();
        let mut build = Build::new();
        let feature = (rng.u8(..4) == 0).then(|| features[rng.usize(..features.len())]);
        feature.inspect(|feature| _ = build.requires(feature.name()));
        let minimum = if rng.u8(..4) == 0 {
            rng.choice(CHIPS).inspect(|chip| _ = build.min_arch(*chip))
        } else {
            None
        };
        let typed = rng.bool().then(|| random_list(&mut rng));
        if rng.u8(..4) == 0 {
            build.archs(random_list(&mut rng));
        }
        let output =
            rng.choice([Output::Fatbin, Output::Library, Output::Cubin, Output::Ptx]).unwrap();
        let Ok(plan) = plan(&facts, &build, typed.clone(), output) else { continue };
        planned += 1;
        let (toolkit, pairs) = (&plan.0.toolkit, plan.0.gencodes());
        let context = format!("{build:?} {typed:?} {gpus:?} {output:?}\n{plan}");
        let names: Vec<String> = plan.images().iter().map(Image::to_string).collect();

        for gpu in CHIPS {
            let claimed = plan
                .image_for(Capability::from_number(gpu).unwrap())
                .map(|image| image.to_string());
            assert_eq!(
                claimed.is_some(),
                names.iter().any(|image| loads(image, gpu)),
                "{gpu} {context}"
            );
            assert!(
                claimed.is_none_or(|image| names.contains(&image) && loads(&image, gpu)),
                "{gpu} {context}"
            );
        }
        let oldest = toolkit.targets[0].capability.number().max(minimum.unwrap_or(0));
        for gpu in gpus
            .iter()
            .filter(|gpu| plan.origin() == "native" && feature.is_none() && **gpu >= oldest)
        {
            assert!(names.iter().any(|image| loads(image, *gpu)), "{gpu} {context}");
        }
        for pair in &pairs {
            assert!(toolkit.targets.contains(&pair.image.target()), "{context}");
            assert!(
                feature.is_none_or(|feature| feature.is_on(pair.arch, toolkit.version())),
                "{context}"
            );
            assert!(pairs.iter().all(|other| !pair.conflicts_with(*other)), "{context}");
        }
        let again =
            self::plan(&facts, &Build::new(), Some(list::spell(&plan.images())), Output::Fatbin);
        assert_eq!(again.unwrap().images(), plan.images(), "{context}");
    }
    assert!(planned > 700, "{planned}");
}

#[test]
fn portable_machine_code_reaches_every_chip_that_has_the_feature() {
    for (facts, feature) in
        machines().iter().flat_map(|facts| Feature::all().map(move |feature| (facts, feature)))
    {
        let toolkit = facts.candidates[0].toolkit.as_ref().unwrap();
        let has = |target: &&Target| {
            feature.is_on(**target, toolkit.version()) && !target.capability.is_tegra()
        };
        let chips: Vec<u32> = toolkit
            .targets
            .iter()
            .filter(has)
            .map(|target| target.capability.number())
            .filter(|chip| *chip >= 70)
            .collect();
        let planned = plan(facts, Build::new().requires(feature.name()), None, Output::Cubin);
        assert_eq!(planned.is_ok(), !chips.is_empty(), "{feature} {}", toolkit.version());
        let pairs: Vec<Gencode> = planned.map(|plan| plan.0.gencodes()).unwrap_or_default();
        for chip in chips {
            assert!(
                pairs.iter().any(|pair| loads(&pair.image.to_string(), chip)),
                "{feature} {chip} {pairs:?}"
            );
        }
        for pair in pairs.iter().filter(|pair| pair.arch.suffix != Suffix::Plain) {
            assert!(
                !feature.is_on(pair.arch.with(Suffix::Plain), toolkit.version()),
                "{feature} {pair}"
            );
        }
    }
}
