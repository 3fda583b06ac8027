//! cubuild's tables against measurements, and against the real ptxas.

use cubuild::internals::arch::{Feature, Gencode, Target, history};
use cubuild::{Image, Version};

use crate::support::{Sandbox, table, toolkit};

const RELEASES: [&str; 3] = ["12.8", "13.0", "13.5"];

fn release(cell: &str) -> Version {
    cell.trim_end_matches("-ptxas").parse().unwrap()
}

fn target(name: &str) -> Target {
    Target::parse(name.split_once('_').unwrap().1).unwrap()
}

/// What the toolkit says that it builds.
fn targets_of(sandbox: &Sandbox, release: &str) -> Vec<String> {
    let report = sandbox.bare("doctor --json --gpu none").nvcc(toolkit(release)).ok().json();
    let targets = report["facts"]["candidates"][0]["toolkit"]["Ok"]["targets"].as_array().unwrap();
    targets.iter().map(|target| target.as_str().unwrap().to_owned()).collect()
}

#[test]
fn releases_and_suffixes_agree_with_the_measured_targets() {
    for row in table("targets.tsv") {
        let (target, release) = (target(&row["target"]), release(&row["toolkit"]));
        let has_come = history::first_release(target).is_some_and(|first| first <= release);
        let has_gone = history::last_release(target.capability).is_some_and(|last| last < release);
        assert_eq!(has_come && !has_gone, row["ptxas_ok"] == "1", "{row:?}");
    }
}

#[test]
fn pairs_agree_with_the_measured_ones() {
    let targets = table("targets.tsv");
    for row in table("pairs.tsv") {
        let works = row["nvcc_ok"] == "1" && row["ptxas_ok"] != "0";
        let [a, b]: [Image; 2] = [&row["a"], &row["b"]].map(|name| name.parse().unwrap());
        if row["kind"] == "together" {
            assert_eq!(!Gencode::of(a).conflicts_with(Gencode::of(b)), works, "{row:?}");
            continue;
        }
        let knows = |image: Image| {
            targets.iter().any(|known| {
                known["toolkit"] == row["toolkit"]
                    && target(&known["target"]) == image.target()
                    && known["nvcc_ok"] == "1"
            })
        };
        let accepted = knows(a) && knows(b) && Gencode::pair(a.target(), b).is_some();
        // 13.5 takes `code=sm_Nf` from another major's plain PTX, and silently drops the `f`.
        let drops_suffix =
            row["b"].ends_with('f') && a.capability().major() != b.capability().major();
        assert_eq!(accepted, works && !drops_suffix, "{row:?}");
    }
}

#[test]
fn features_agree_with_the_measured_ones() {
    let rows = table("features.tsv");
    for row in &rows {
        let feature: Feature = row["feature"].parse().unwrap();
        assert_eq!(
            feature.is_on(target(&row["target"]), release(&row["toolkit"])),
            row["ok"] == "1",
            "{row:?}"
        );
    }
    assert!(Feature::all().all(|feature| rows.iter().any(|row| row["feature"] == feature.name())));
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_features_agree_with_ptxas() {
    let (sandbox, probes) = (Sandbox::new(), table("probes.tsv"));
    assert_eq!(probes.len(), Feature::all().count());
    let mut wrong = Vec::new();
    for (release, isa) in RELEASES.into_iter().zip(["8.7", "9.0", "9.5"]) {
        let ptxas = toolkit(release).with_file_name("ptxas");
        for name in targets_of(&sandbox, release) {
            let header = format!(
                ".version {isa}\n.target sm_{name}\n.address_size 64\n.visible .entry probe() {{\n\
                 .reg .b32 r<10>; .reg .f32 f<4>; .reg .f64 d<2>; .reg .b64 p, l<4>; .reg .b16 h0; .reg .b8 b0; .reg .pred q;\n"
            );
            // One line for each probe, so one run judges them all, and a second the ones that passed.
            let assemble = |lines: Vec<&str>| {
                sandbox.write("probe.ptx", format!("{header}{}\n}}\n", lines.join("\n")));
                sandbox.run(&ptxas).args([&format!("-arch=sm_{name}"), "probe.ptx"]).output()
            };
            let has = |name_of_feature: &str| {
                name_of_feature
                    .parse::<Feature>()
                    .unwrap()
                    .is_on(Target::parse(&name).unwrap(), release.parse().unwrap())
            };
            let all_that_it_has = assemble(
                probes
                    .iter()
                    .filter(|probe| has(&probe["feature"]))
                    .map(|probe| &*probe["instruction"])
                    .collect(),
            );
            wrong.extend(
                (all_that_it_has.code != Some(0))
                    .then(|| format!("{release} {name}: {}", all_that_it_has.stderr)),
            );
            for probe in probes.iter().filter(|probe| !has(&probe["feature"])) {
                let assembles = assemble(vec![&probe["instruction"]]).code == Some(0);
                wrong.extend(
                    assembles.then(|| format!("{release} {name} has {}", probe["feature"])),
                );
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each image is really built, and its pass asserts what the header says of every feature.
#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_every_image_builds_and_knows_its_features() {
    let sandbox = Sandbox::new();
    for release in RELEASES {
        let targets = targets_of(&sandbox, release);
        let measured = table("targets.tsv")
            .into_iter()
            .filter(|row| row["toolkit"] == release && row["nvcc_ok"] == "1");
        let mut measured: Vec<Target> = measured.map(|row| target(&row["target"])).collect();
        measured.sort();
        assert_eq!(targets, measured.iter().map(Target::to_string).collect::<Vec<_>>());

        let words: String = Feature::all().map(|feature| format!("#if CUBUILD_HAS({feature})\nextern \"C\" __global__ void has_{feature}() {{}}\n#endif\n")).collect();
        sandbox.write("has.cu", format!("#include <cubuild/target.h>\n{words}"));
        let (family, others): (Vec<&String>, Vec<&String>) =
            targets.iter().partition(|name| name.ends_with('f'));
        for names in [family, others].into_iter().filter(|names| !names.is_empty()) {
            let list = names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(";");
            for emit in ["fatbin", "ptx"] {
                let compile = sandbox
                    .bare(&format!("compile has.cu --gpu none --emit {emit} --archs {list}"));
                // The runtime's header would take most of the time.
                let places = ["host", "device", "global"];
                let places = places.map(|it| format!("-D__{it}__=__attribute__(({it}))"));
                let compile = compile.arg("-D__CUDA_RUNTIME_H__").args(places);
                compile.nvcc(toolkit(release)).env("CUBUILD_CHECK", "off").ok();
            }
            for name in names {
                let ptx = sandbox.text(format!("has.compute_{name}.ptx"));
                for feature in Feature::all() {
                    let expected =
                        feature.is_on(Target::parse(name).unwrap(), release.parse().unwrap());
                    assert_eq!(
                        ptx.contains(&format!("has_{feature}(")),
                        expected,
                        "{release} {name} {feature}"
                    );
                }
            }
        }
    }
}
