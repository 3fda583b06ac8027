//! Variables and options become the right images, on the real toolkits.

use crate::support::{Ran, Sandbox, matches, table, toolkit};

/// A table's cell as a shell would split it.
fn words(cell: &str) -> Vec<String> {
    matches(r"((?:'[^']*'|[^ '])+)", cell)
        .into_iter()
        .map(|[word]| word.replace('\'', ""))
        .collect()
}

fn images(ran: &Ran) -> String {
    let json = ran.json();
    json["images"]
        .as_array()
        .unwrap()
        .iter()
        .map(|image| image.as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_every_row_of_the_table() {
    let (sandbox, rows) = (Sandbox::new(), table("plans.tsv"));
    assert!(rows.len() > 35);
    for row in rows {
        let mut run =
            sandbox.bare("plan --json").nvcc(toolkit(&row["toolkit"])).args(words(&row["options"]));
        for variable in words(&row["variables"]) {
            let (name, value) = variable.split_once('=').unwrap();
            run = run.env(name, value);
        }
        match row["expect"].strip_prefix("error ") {
            Some(word) => _ = run.fails().says(word).says("hint: "),
            None => assert_eq!(images(&run.ok()), row["expect"], "{row:?}"),
        }
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn architecture_flags_join_the_plan_or_are_refused() {
    let sandbox = Sandbox::new();
    let plan = || sandbox.cubuild("plan --json --gpu none --archs 80-real");
    assert_eq!(
        images(&plan().args(["--", "-gencode", "arch=compute_80,code=sm_89"]).ok()),
        "sm_80 sm_89"
    );
    assert_eq!(
        images(&plan().env("NVCC_APPEND_FLAGS", "-arch=sm_90a").ok()),
        "sm_80 sm_90a compute_90a"
    );
    plan()
        .env("NVCC_PREPEND_FLAGS", "-gencode arch=compute_90a,code=sm_80")
        .fails()
        .says("NVCC_PREPEND_FLAGS");
    sandbox.write("a.cu", "__global__ void a() {}");
    for code in ["sm_86", "compute_80"] {
        let nvcc = crate::support::any_toolkit().display();
        let wrapper = sandbox.script(
            "bin/nvcc",
            &format!("exec '{nvcc}' -gencode arch=compute_80,code={code} \"$@\""),
        );
        sandbox
            .bare("compile a.cu --archs 80-real")
            .nvcc(wrapper)
            .fails()
            .says("than the plan says");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn flags_are_data_and_notes_are_messages() {
    let ran = Sandbox::new().cubuild("flags --gpu none --archs 75;90a-real --min-arch 80").ok();
    assert_eq!(ran.stdout, "-gencode=arch=compute_90a,code=sm_90a\n");
    assert!(ran.stderr.contains("`75` is left out"));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn saved_facts_replay_without_secrets_or_user_names() {
    let sandbox = Sandbox::new();
    let nvcc = crate::support::any_toolkit().canonicalize().unwrap();
    let user_folder = nvcc
        .ancestors()
        .nth(3)
        .filter(|folder| folder.parent().is_some())
        .unwrap_or(nvcc.ancestors().nth(2).unwrap());
    let doctor =
        sandbox.cubuild("doctor --json --gpu 8.9 --gpu 9.0 --driver 14.0").env("HOME", user_folder);
    let report = doctor
        .env("NVCC_APPEND_FLAGS", "-DTOKEN=hunter2 -arch=sm_80")
        .env("CXXFLAGS", "-DKEY=hunter2")
        .ok();
    report.never_says("hunter2").never_says(&format!("{}/", user_folder.display()));
    let refused = sandbox.cubuild("doctor --json --gpu none");
    refused
        .env("NVCC_APPEND_FLAGS", "-DKEY=hunter2 -fPIC")
        .fails()
        .says("-fPIC")
        .never_says("hunter2");
    assert_eq!(report.json()["gpus"][1]["capability"], "9.0");

    let wide: Vec<u8> =
        format!("\u{feff}{}", report.stdout).encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("facts.json", &report.stdout).write("wide.json", wide);
    for file in ["facts.json", "wide.json"] {
        let replayed = sandbox
            .bare("plan --json --facts")
            .arg(file)
            .env("PATH", "")
            .env("CUBUILD_ARCHS", "75")
            .ok();
        assert_eq!(images(&replayed), "sm_80 compute_80 sm_89 compute_89 sm_90 compute_90");
    }
    sandbox.write("facts.json", report.stdout.replace("\"format\": 1", "\"format\": 2"));
    sandbox.bare("plan --facts facts.json").fails().says("format 2");
    sandbox
        .write("facts.json", &report.stdout[..200])
        .bare("plan --facts facts.json")
        .fails()
        .says("doctor --json");
}

#[test]
fn facts_of_format_1_still_open() {
    let facts = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/facts-1.json");
    assert_eq!(
        images(&Sandbox::new().bare("plan --json --requires wgmma --facts").arg(facts).ok()),
        "sm_90a compute_90a"
    );
}
