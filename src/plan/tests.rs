//! Properties of every plan, over seeded random requests on the measured toolkits.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::option::{of, weighted};
use proptest::prelude::*;
use proptest::sample::select;

use super::{Output, Plan};
use crate::arch::{Capability, Feature, Gencode, Image, Suffix, Target, list};
use crate::builder::{Build, Options, Pipeline};
use crate::detect::fake::{Fake, targets_of};
use crate::detect::{Facts, Given, Gpus};
use crate::error::{Error, Result};
use crate::testing::seeded;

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
    Pipeline::new(
        build.settings(),
        output,
        facts.clone(),
        &Options { archs, ..Options::default() },
    )?
    .plan()
}

/// One random request on one machine.
#[derive(Clone, Debug)]
struct Case {
    release: usize,
    gpus: Vec<u32>,
    feature: Option<&'static str>,
    minimum: Option<u32>,
    typed: Option<Vec<String>>,
    of_crate: Option<Vec<String>>,
    output: Output,
}

fn lists() -> impl Strategy<Value = Vec<String>> {
    let keyword = select(&["all", "all-major", "portable", "native", "Ampere"][..]);
    let parts = (
        select(&CHIPS[..]),
        select(&["", "", "a", "f"][..]),
        select(&["", "", "-real", "-virtual"][..]),
    );
    let target = parts.prop_map(|(chip, suffix, code)| {
        format!("{chip}{}{code}", if chip >= 100 { suffix } else { "" })
    });
    vec(prop_oneof![11 => target, 1 => keyword.prop_map(str::to_owned)], 1..4)
}

prop_compose! {
    fn cases()(
        release in 0..RELEASES.len(),
        gpus in vec(select(&CHIPS[..]), 0..3),
        feature in weighted(0.25, select(Feature::all().map(Feature::name).collect::<Vec<_>>())),
        minimum in weighted(0.25, select(&CHIPS[..])),
        typed in of(lists()),
        of_crate in weighted(0.25, lists()),
        output in select(&[Output::Fatbin, Output::Library, Output::Cubin, Output::Ptx][..]),
    ) -> Case {
        Case { release, gpus, feature, minimum, typed, of_crate, output }
    }
}

fn chip(number: u32) -> Capability {
    Capability::from_number(number).unwrap()
}

impl Case {
    fn plan(&self, machines: &[Facts]) -> Result<Plan> {
        let given =
            Given { gpus: Some(self.gpus.iter().copied().map(chip).collect()), ..Given::default() };
        let facts =
            Facts { gpus: Gpus::detect(&Fake::linux(), &given), ..machines[self.release].clone() };
        let mut build = Build::new();
        self.feature.inspect(|feature| _ = build.requires(feature));
        self.minimum.inspect(|minimum| _ = build.min_arch(*minimum));
        self.of_crate.as_ref().inspect(|list| _ = build.archs(list.join(";")));
        plan(&facts, &build, self.typed.as_ref().map(|list| list.join(";")), self.output)
    }

    /// The entries of the list that counts, with each keyword that names chips spelled out.
    fn entries(&self) -> Vec<String> {
        let unasked = vec![if self.gpus.is_empty() { "portable" } else { "native" }.to_owned()];
        let list = self.typed.as_ref().or(self.of_crate.as_ref()).unwrap_or(&unasked);
        let spelled = |entry: &String| match entry.as_str() {
            "native" if !self.gpus.is_empty() => self.gpus.iter().map(u32::to_string).collect(),
            "Ampere" => vec!["80-real".to_owned(), "86".to_owned()],
            _ => vec![entry.clone()],
        };
        list.iter().flat_map(spelled).collect()
    }

    fn check_plan(&self, plan: &Plan, machines: &[Facts]) {
        let (toolkit, pairs) = (&plan.0.toolkit, plan.0.gencodes());
        let names: Vec<String> = plan.images().iter().map(Image::to_string).collect();
        let covers = |gpu: u32| names.iter().any(|image| loads(image, gpu));
        for gpu in CHIPS {
            let claimed = plan.image_for(chip(gpu)).map(|image| image.to_string());
            assert_eq!(claimed.is_some(), covers(gpu), "{gpu}\n{plan}");
            assert!(
                claimed.is_none_or(|it| names.contains(&it) && loads(&it, gpu)),
                "{gpu}\n{plan}"
            );
        }
        let oldest = toolkit.targets[0].capability.number().max(self.minimum.unwrap_or(0));
        if plan.origin() == "native" && self.feature.is_none() {
            assert!(self.gpus.iter().all(|gpu| *gpu < oldest || covers(*gpu)), "{plan}");
        }
        let feature = self.feature.map(|name| name.parse::<Feature>().unwrap());
        for pair in &pairs {
            assert!(toolkit.targets.contains(&pair.image.target()), "{plan}");
            assert!(feature.is_none_or(|it| it.is_on(pair.arch, toolkit.version())), "{plan}");
            assert!(pairs.iter().all(|other| !pair.conflicts_with(*other)), "{plan}");
        }
        let spelled = Some(list::spell(&plan.images()));
        let again = self::plan(&machines[self.release], &Build::new(), spelled, Output::Fatbin);
        assert_eq!(again.unwrap().images(), plan.images());
    }

    /// Holds the error's reason against the request. Returns which reason it is.
    fn check_error(&self, error: &Error, machines: &[Facts]) -> &'static str {
        let (entries, known) = (self.entries(), targets_of(RELEASES[self.release]));
        let targets: Vec<&str> = entries.iter().map(|it| it.split('-').next().unwrap()).collect();
        let number = |target: &str| target.trim_end_matches(['a', 'f']).parse::<u32>().ok();
        let builds = |target: &str| known.contains(&format!("sm_{target}"));
        let quoted: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let reasons = ["cannot build both", "cannot build", "no GPU", "is left", "needs", "alone"];
        let reason = reasons.into_iter().find(|reason| error.message().contains(reason));
        let is_true = match reason {
            Some("cannot build both") => {
                self.typed.is_some()
                    && quoted[0] != quoted[1]
                    && number(quoted[0]) == number(quoted[1])
            }
            Some("cannot build") => {
                let target = &quoted[0]["sm_".len()..];
                targets.contains(&target) && !builds(target)
            }
            Some("no GPU") => targets.contains(&"native"),
            Some("is left") => {
                let newest = known.iter().filter_map(|name| number(&name["sm_".len()..])).max();
                // A keyword gives nothing only if no chip of the toolkit is new enough.
                targets.iter().all(|target| number(target).or(newest) < self.minimum)
            }
            // Without the feature there is a plan, and none of its targets has the feature.
            Some("needs") => {
                let feature: Feature = quoted[0].parse().unwrap();
                let plain = Self { feature: None, output: Output::Fatbin, ..self.clone() };
                let plan = plain.plan(machines).unwrap();
                let has = |image: &Image| feature.is_on(image.target(), plan.cuda_version());
                self.feature == Some(quoted[0]) && !plan.images().iter().any(has)
            }
            Some("alone") => {
                let lacks_machine_code = entries.iter().any(|entry| entry.ends_with("-virtual"))
                    || targets.iter().any(|target| number(target).is_some() && !builds(target));
                self.output == Output::Cubin && lacks_machine_code
            }
            _ => false,
        };
        assert!(is_true && !error.hints().is_empty(), "{error}");
        reason.unwrap()
    }
}

#[test]
fn a_request_gives_a_plan_that_loads_or_an_error_that_is_true() {
    let (machines, outcomes) = (machines(), RefCell::new(BTreeSet::new()));
    proptest!(seeded(2500), |(case in cases())| {
        let outcome = match case.plan(&machines) {
            Ok(plan) => {
                case.check_plan(&plan, &machines);
                "a plan"
            }
            Err(error) => case.check_error(&error, &machines),
        };
        outcomes.borrow_mut().insert(outcome);
    });
    assert!(outcomes.borrow().len() >= 6, "only {outcomes:?} were met");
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

#[test]
fn a_preferred_feature_adds_a_suffix_and_loses_no_gpu() {
    let machines = machines();
    let images = |facts: &Facts, list: &str, feature: &str| {
        let planned = plan(facts, Build::new().prefers(feature), Some(list.into()), Output::Fatbin);
        planned.map(|plan| plan.images().iter().map(Image::to_string).collect::<Vec<_>>())
    };
    let machine_code = |list, feature| {
        let all = images(&machines[4], list, feature).unwrap();
        all.into_iter().filter(|image| image.starts_with("sm")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(machine_code("80;90;120", "wgmma"), "sm_80 sm_90a sm_120");
    assert_eq!(machine_code("90;100", "tcgen05"), "sm_90 sm_100f");
    assert_eq!(machine_code("120", "mma_sparse_nvfp4_block_scale"), "sm_120 sm_120a");
    assert_eq!(machine_code("80", "wgmma"), "sm_80");
    let linked = plan(
        &machines[4],
        Build::new().prefers("wgmma").lto(true),
        Some("90".into()),
        Output::Library,
    );
    assert_eq!(linked.unwrap().images(), ["sm_90".parse().unwrap()]);
    for (facts, list) in machines.iter().flat_map(|facts| {
        ["90", "80;90", "90-virtual", "100;103", "120-real", "portable", "all"]
            .map(|it| (facts, it))
    }) {
        let Ok(plain) = images(facts, list, "baseline") else { continue };
        let toolkit = facts.candidates[0].toolkit.as_ref().unwrap();
        for feature in Feature::all() {
            let with = images(facts, list, feature.name()).unwrap();
            let known = toolkit.targets.iter().map(|target| target.capability.number());
            let wanted = known.flat_map(|chip| [(chip, "sm"), (chip, "")]).chain([(130, "")]);
            for (chip, kind) in wanted {
                let runs =
                    |all: &[String]| all.iter().any(|it| it.starts_with(kind) && loads(it, chip));
                assert_eq!(runs(&with), runs(&plain), "{list} {feature} {chip} {with:?}");
            }
        }
    }
}
