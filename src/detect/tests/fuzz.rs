//! Every reader of typed text and of tools' output meets damaged samples. None may panic.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::arch::list::{self, Dialect};
use crate::arch::{Capability, Feature, Image, Version};
use crate::detect::fake::says;
use crate::detect::{Machine, Probe};
use crate::nvcc::Flags;
use crate::testing::{Damage, damaged, seeded};

#[test]
fn lists_versions_and_flags() {
    let samples = [
        "75-virtual;sm_90a 10.0f+PTX,Hopper",
        "12.8.1",
        "570.133.07",
        "compute_120f",
        "tcgen05",
        ">=12.8, <14",
        "-gencode arch=compute_80,code=[sm_80,compute_80] -arch=sm_90 -Xcompiler '-O2'",
    ];
    let (lists, versions) = (Cell::new(0), Cell::new(0));
    let dialects = select(&[Dialect::CMake, Dialect::Torch][..]);
    proptest!(seeded(10_000), |(text in damaged(&samples), dialect in dialects)| {
        if let Ok(entries) = list::parse(&text, dialect) {
            prop_assert_eq!(list::parse(&join(&entries, ";"), Dialect::CMake), Ok(entries));
            lists.update(|count| count + 1);
        }
        if let Ok(version) = text.parse::<Version>() {
            prop_assert_eq!(version.to_string().parse(), Ok(version));
            versions.update(|count| count + 1);
        }
        let _ = (text.parse::<Capability>(), text.parse::<Image>(), text.parse::<Feature>());
        let _ = Flags::parse(&[text]);
    });
    assert!(lists.get() > 50 && versions.get() > 50, "{lists:?} {versions:?}");
}

#[test]
fn a_range_of_releases_is_met_or_refused_with_a_hint() {
    let machine = with_cuda_13();
    proptest!(seeded(150), |(text in damaged(&[">=12.8, <14"]))| {
        if let Err(error) = machine.plan(Build::new().cuda(text)) {
            prop_assert!(error.message().contains("needs CUDA") || !error.hints().is_empty(), "{error}");
        }
    });
}

#[test]
fn tools_answers_and_variables() {
    let healthy = with_cuda_13().smi(SMI, &["8.6", "9.0"], "13.0");
    let root = "/usr/local/cuda-13.0";
    let programs = [
        SMI.to_owned(),
        "/usr/bin/g++".to_owned(),
        format!("{root}/bin/nvcc"),
        format!("{root}/bin/ptxas"),
        format!("{root}/nvvm/bin/cicc"),
    ];
    let variables = [
        ("CUBUILD_ARCHS", "80;90a"),
        ("NVCC_APPEND_FLAGS", "-arch=sm_80 -ccbin g++"),
        ("CUBUILD_CACHE_SIZE", "1.5G"),
        ("CXX", "ccache g++ -O2"),
        ("CUDA_HOME", root),
    ];
    let planned = Cell::new(0);
    let answers = (select(programs.to_vec()), Damage::any());
    let settings = proptest::option::of((select(variables.to_vec()), Damage::any()));
    proptest!(seeded(1500), |((program, damage) in answers, setting in settings)| {
        let inner = healthy.clone();
        let mut machine = healthy.clone().program(&program.clone(), move |args| {
            says(&damage.apply(&inner.run(&Probe::new(program.as_ref(), args))?.stdout))
        });
        if let Some(((name, value), damage)) = setting {
            machine = machine.set(name, &damage.apply(value));
        }
        planned.update(|count| count + usize::from(machine.plan(&Build::new()).is_ok()));
    });
    assert!((100..1400).contains(&planned.get()), "{planned:?}");
}
