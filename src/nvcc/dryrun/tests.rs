//! Dry runs that real toolkits printed. `tests/fixtures/dryrun/record.sh` adds a release's.

use std::fs;

use super::*;

const RELEASES: [&str; 6] = ["12.0", "12.6", "12.8", "12.9", "13.0", "13.5"];

fn recorded(release: &str, name: &str) -> Result<Dryrun, String> {
    let path = format!("{}/tests/fixtures/dryrun/{release}-{name}.txt", env!("CARGO_MANIFEST_DIR"));
    Dryrun::parse(&fs::read_to_string(path).unwrap())
}

#[test]
fn every_release_has_the_same_steps_and_file_names() {
    let module = "cicc for compute_80|cicc for compute_90a|fatbinary|preprocessing for compute_80|\
                  preprocessing for compute_90a|ptxas for sm_80|ptxas for sm_86|ptxas for sm_90a";
    let host = "cudafe++|preprocessing for the host|the host compiler";
    for release in RELEASES {
        for (name, expected) in
            [("fatbin", module.to_owned()), ("object", format!("{module}|{host}"))]
        {
            let dryrun = recorded(release, name).unwrap();
            let phases = dryrun.steps.iter().map(|step| step.phase);
            let phases = phases.filter(|phase| !matches!(phase, Phase::Validate(_)));
            let mut steps: Vec<String> = phases.map(|phase| phase.to_string()).collect();
            let mut expected: Vec<&str> = expected.split('|').collect();
            steps.sort();
            expected.sort();
            assert_eq!(steps, expected, "{release} {name}");

            let mut bundled = dryrun.step(Phase::Bundle).unwrap().inputs.clone();
            bundled.sort();
            let images = ["compute_90a.ptx", "sm_80.cubin", "sm_86.cubin", "sm_90a.cubin"];
            assert_eq!(bundled, images.map(|name| format!("unit.{name}")), "{release} {name}");
            assert!(dryrun.maker_of(intermediates::MODULE_ID).is_some(), "{release} {name}");
        }
    }
}

#[test]
fn machine_code_is_made_from_its_own_architectures_ptx() {
    let pair = Gencode { image: "sm_86".parse().unwrap(), arch: Target::parse("80").unwrap() };
    for release in RELEASES {
        let dryrun = recorded(release, "fatbin").unwrap();
        assert_eq!(dryrun.step(Phase::Assemble(pair)).unwrap().inputs, ["unit.compute_80.ptx"]);
    }
}

#[test]
fn a_redirection_or_a_new_tool_is_not_understood() {
    for release in ["12.0", "13.5"] {
        assert!(recorded(release, "threads").unwrap_err().contains(" > "), "{release}");
    }
    assert_eq!(
        Dryrun::parse("#$ tileiras ./unit.a -o ./unit.b").unwrap_err(),
        "tileiras ./unit.a -o ./unit.b"
    );
}
