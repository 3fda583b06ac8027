//! What users stored with the release opens whole. `generated` opens the signatures file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::generated::script;
use super::pins::{assert_keeps, fixture, is_to_record, record, sandbox};
use crate::support::{Sandbox, any_toolkit};

fn entries(home: &Path) -> Vec<PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let shelves = list(home.join("cache/v1"));
    shelves.flat_map(|shelf| list(shelf.path())).map(|entry| entry.path()).collect()
}

fn compile(sandbox: &Sandbox, folder: &str) -> Vec<u8> {
    sandbox.write("fill.cu", "__global__ void fill(int *x) { *x = 1; }");
    let compile = sandbox.cubuild("compile fill.cu --archs 80 -o").arg(folder);
    let as_package = [("OUT_DIR", folder), ("OPT_LEVEL", "0"), ("CARGO_PKG_NAME", "demo")];
    as_package.into_iter().fold(compile, |run, (name, value)| run.env(name, value)).ok();
    sandbox.read(format!("{folder}/fill.fatbin"))
}

fn record_stored_files() {
    let sandbox = Sandbox::new();
    compile(&sandbox, "out");
    for path in entries(&sandbox.home()) {
        let bytes = fs::read(&path).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let roots = ["/usr/", "/tmp/", "/toolkits/", "/home/"];
        if bytes.len() < 4096 && !roots.iter().any(|root| text.contains(root)) {
            let name = path.strip_prefix(sandbox.home()).unwrap().display();
            record(&format!("stored/home/{name}"), &bytes);
        }
    }
    let log = "cache/v1/misses.log";
    record(&format!("stored/home/{log}"), fs::read(sandbox.home().join(log)).unwrap());
    let marker = fs::read(any_toolkit().ancestors().nth(2).unwrap().join("cubuild-toolkit"));
    record("stored/home/toolkits/13.0/cubuild-toolkit", marker.unwrap());
    let doctor = sandbox.cubuild("doctor --gpu 8.9 --driver 13.0 --json").ok().json();
    record("stored/facts.json", format!("{}\n", json!({ "facts": doctor["facts"] })));
    sandbox.run("cp").arg("-R").arg(fixture("kernels")).arg(".").ok();
    script(&sandbox).nvcc(any_toolkit()).env("CUBUILD_UPDATE", "1").ok();
    record("stored/signatures.txt", sandbox.read("signatures.txt"));
}

/// The keys of steps may change, so no hit is demanded.
#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn building_over_the_cache_keeps_it_and_gives_the_right_bytes() {
    if is_to_record("stored") {
        record_stored_files();
    }
    let sandbox = sandbox();
    let before = entries(&sandbox.home());
    let over = compile(&sandbox, "over");
    assert!(before.iter().all(|entry| entry.is_file()));
    let log = sandbox.bare("cache why fill.cu --json").ok().json();
    assert_eq!(log["builds"][0], self::sandbox().bare("cache why --json").ok().json()["builds"][0]);
    fs::remove_dir_all(sandbox.home()).unwrap();
    assert!(over == compile(&sandbox, "fresh"));
}

#[test]
fn the_cache_is_measured_questioned_and_cleared() {
    let sandbox = sandbox();
    let entries = entries(&sandbox.home());
    let bytes: u64 = entries.iter().map(|entry| entry.metadata().unwrap().len()).sum();
    assert!(entries.len() > 3);
    let usage = |command: &str| {
        let report = sandbox.bare(command).arg("--json").ok().json();
        json!([report["entries"], report["bytes"]])
    };
    assert_eq!(usage("cache stats"), json!([entries.len(), bytes]));

    let log = fs::read_to_string(sandbox.home().join("cache/v1/misses.log")).unwrap();
    let lines: Vec<&str> = log.lines().map(str::trim).collect();
    let why = sandbox.bare("cache why --json").ok().json();
    assert_eq!(why["builds"][0]["build"], lines[0]);
    assert_eq!(why["builds"][0]["misses"], json!(lines[1..]));

    assert_eq!(usage("cache clear"), json!([entries.len(), bytes]));
    assert!(!entries.iter().any(|entry| entry.exists()));
    assert!(sandbox.home().join("toolkits/13.0/cubuild-toolkit").exists());
}

#[test]
#[cfg(unix)]
fn an_installed_toolkit_is_whole_and_can_be_removed() {
    let sandbox = sandbox();
    sandbox.script("../home/toolkits/13.0/bin/nvcc", "");
    let listed = sandbox.bare("toolkit list --json").ok().json();
    let facts = ["version", "whole", "source", "with"].map(|key| &listed["toolkits"][0][key]);
    assert_keeps("toolkit", &[json!(facts).to_string()].into());
    sandbox.bare("toolkit remove 13.0").ok();
    assert!(!sandbox.home().join("toolkits/13.0").exists());
}

#[test]
fn saved_facts_give_the_same_plans() {
    let sandbox = sandbox();
    let requests = [
        "--emit fatbin",
        "--emit cubin --archs native",
        "--emit ptx --archs 80;90",
        "--emit lib --archs portable",
        "--gpu 12.0",
        "--gpu none",
        "--archs 90 --requires wgmma",
        "--archs 80;90 --lto",
    ];
    let plan = |request: &str| {
        let plan = sandbox.bare(&format!("plan --json --facts stored/facts.json {request}"));
        let plan = plan.ok().json();
        format!("{request}: {}", json!([plan["toolkit"], plan["images"], plan["flags"]]))
    };
    assert_keeps("plans", &requests.map(plan).into_iter().collect::<BTreeSet<_>>());
}
