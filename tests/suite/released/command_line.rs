//! Commands, options, JSON keys and variables.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pins::{assert_keeps, fixture, sandbox};
use crate::support::{CUBUILD, REPOSITORY, Run, toolkit};

/// What `--help` lists for `command` and those below it: options, whether they take a value, the
/// values, and the defaults.
fn options(command: &str, found: &mut BTreeSet<String>) {
    let help = Run::new(CUBUILD).args(command.split_whitespace().skip(1)).arg("--help").ok().stdout;
    let (mut section, mut subject) = ("", String::new());
    for line in help.lines() {
        let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
        let head: Vec<&str> = text.split("  ").next().unwrap().split(' ').collect();
        let mut note = |what: String| _ = found.insert(format!("{command} {what}"));
        match (section, indent) {
            _ if text.is_empty() => continue,
            (_, 0) => section = text,
            ("Commands:", 2) if head[0] != "help" => {
                note(head[0].to_owned());
                options(&format!("{command} {}", head[0]), found);
                continue;
            }
            ("Arguments:", 2) => subject = "ARGUMENT".to_owned(),
            ("Options:", 2 | 6) => {
                let value = if head.last().unwrap().contains('<') { " VALUE" } else { "" };
                for name in head.iter().filter(|word| word.starts_with('-')) {
                    subject = name.trim_end_matches(',').to_owned();
                    note(format!("{subject}{value}"));
                }
            }
            (_, 10) if head[0] == "-" => note(format!("{subject} {}", head[1].trim_matches(':'))),
            _ => {}
        }
        let bracketed = |label: &str| text.split_once(label)?.1.split(']').next();
        for value in bracketed("[possible values: ").into_iter().flat_map(|list| list.split(", ")) {
            note(format!("{subject} {value}"));
        }
        if let Some(value) = bracketed("[default: ").filter(|value| !value.contains(' ')) {
            note(format!("{subject} is {value} by default"));
        }
    }
}

#[test]
fn every_command_and_option_stays() {
    let mut found = BTreeSet::new();
    options("cubuild", &mut found);
    assert_keeps("options", &found);
}

#[test]
fn values_that_the_help_leaves_out_stay() {
    let sandbox = sandbox();
    let lines = [
        "env pytorch cudaforge ec_gpu bellperson --shell bash",
        "env --shell zsh",
        "env --shell pwsh",
        "plan --emit LIB",
        "toolkit install not-a-release --from conda",
    ];
    // Bad usage would give 2.
    for line in lines {
        assert_eq!(sandbox.bare(line).nvcc("/nowhere").fails().code, Some(1), "{line}");
    }
    assert_eq!(sandbox.bare("env --shell none").fails().code, Some(2));
}

/// Each key's path, and its type unless it is null.
fn keys(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => None,
        Value::Bool(_) => Some("bool"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(items) => {
            items.iter().for_each(|item| keys(&format!("{path}[]"), item, found));
            Some("array")
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| keys(&format!("{path}.{key}"), field, found));
            Some("object")
        }
    };
    found.insert(path.to_owned());
    found.extend(kind.map(|kind| format!("{path}: {kind}")));
}

fn keys_of(lines: &[&str], run: impl Fn(&str) -> Run) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for line in lines {
        let words = line.split(' ').take_while(|word| word.chars().all(char::is_alphabetic));
        let report = run(line).arg("--json").output().json();
        keys(&format!("{} $", words.collect::<Vec<_>>().join(" ")), &report, &mut found);
    }
    found
}

#[test]
fn json_keys_stay() {
    let sandbox = sandbox();
    let library = std::fs::read(format!("{REPOSITORY}/tests/fixtures/inspect/library.a"));
    sandbox.write("library.a", library.unwrap());
    let lines = [
        "plan kernels/shapes.cu --facts stored/facts.json --archs 75;80 --min-arch 80",
        "flags kernels/shapes.cu --facts stored/facts.json",
        "features",
        "inspect library.a --gpu 9.0 --driver 13.0",
        "toolkit list",
        "cache stats",
        "cache why",
        "cache clear",
    ];
    assert_keeps("json", &keys_of(&lines, |line| sandbox.bare(line)));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_json_keys_of_the_commands_that_need_a_toolkit_stay() {
    let sandbox = sandbox();
    let lines = [
        "compile kernels/mismatch.cu --emit ptx --archs 80 -o out",
        "check kernels/mismatch.cu --archs 80",
        "env --archs 80 --gpu 8.0",
        "doctor --archs 80 --gpu 9.0 --driver 13.0",
        "doctor --archs 30 --gpu none",
    ];
    let mut found = keys_of(&lines, |line| sandbox.cubuild(line));
    // These depend on the machine, or have a format number of their own.
    let varying = [".facts.", ".python.", ".python:", ".library:", ".lacks[]", "CUDAFLAGS"];
    found.retain(|key| key.contains(".facts.format") || !varying.iter().any(|v| key.contains(v)));
    assert_keeps("json-with-toolkit", &found);
}

#[test]
#[ignore = "may download CUDA 13.0: cargo xtask test --all"]
fn full_json_keys_of_an_installation_stay() {
    toolkit("13.0");
    let run = |line: &str| Run::of(std::process::Command::new(CUBUILD)).args(line.split(' '));
    let mut found = keys_of(&["toolkit install 13.0"], run);
    found.retain(|key| !key.contains("with[]"));
    assert_keeps("json-install", &found);
}

#[test]
fn variables_are_read() {
    let sandbox = sandbox();
    let names = "CUBUILD_NVCC NVCC CUDACXX CUDA_HOME CUDA_PATH CUDA_ROOT CUBUILD_CACHE \
        CUBUILD_CACHE_SIZE CUBUILD_SHARE_PTX CUBUILD_SKIP CUBUILD_UPDATE CUBUILD_RESOURCE_USAGE \
        CUBUILD_LAUNCHER NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS";
    for name in names.split_whitespace() {
        sandbox.bare("plan --gpu none").env(name, "/no\"where").fails().says(name).says("where");
    }
    let stats = sandbox.bare("cache stats --json").env("CUBUILD_CACHE", "off");
    let stats = stats.env("CUBUILD_CACHE_SIZE", "1.5G").ok().json();
    assert_eq!((&stats["on"], &stats["limit"]), (&false.into(), &(3u64 << 29).into()));
}

#[test]
fn every_manifest_key_and_choice_is_read() {
    let sandbox = sandbox();
    let manifest = std::fs::read_to_string(fixture("every-key.toml")).unwrap();
    let choices = [
        ("shared", &["static", "none"][..]),
        ("warn", &["default", "deny", "off"]),
        ("cust", &["cudarc"]),
    ];
    for (given, others) in choices {
        for other in others {
            sandbox.write("m.toml", manifest.replace(&format!("{given:?}"), &format!("{other:?}")));
            let plan = sandbox.bare("plan --manifest m.toml --facts stored/facts.json --json");
            assert_eq!(plan.ok().json()["files"][1]["images"][0], "sm_90a");
        }
    }
}
