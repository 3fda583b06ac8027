//! A failure's hints, for someone who builds the project and does not write its build script.

use crate::arch::Feature;
use crate::error::Error;
use crate::plan::GET_CUBUILD;

/// What only a crate that uses cubuild can follow.
const OF_BUILD_SCRIPTS: [&str; 4] =
    ["Source::new", "<cubuild/target.h>", "`cubuild features`", GET_CUBUILD];

/// Each of a build script's terms, and nvcc's for it.
const TERMS: [(&str, &str); 5] = [
    ("in `host_flag(..)`, or after", "after"),
    (
        "is the crate's, add its folder with `include(..)` or",
        "is the project's, add its folder with",
    ),
    ("`rdc(true)` or `--rdc`", "`-rdc=true`"),
    ("`std(\"c++17\")` or `--std ", "`-std="),
    ("`std(\"c++20\")` or `--std ", "`-std="),
];

pub fn print(error: &Error, in_exec: bool) {
    reworded(error, in_exec).iter().for_each(|hint| eprintln!("cubuild: hint: {hint}"));
}

fn reworded(error: &Error, in_exec: bool) -> Vec<String> {
    let give = if in_exec { "add" } else { "build under `cubuild exec` with" };
    let mut hints = Vec::new();
    for hint in error.hints() {
        if let Some(feature) = Feature::all().find(|it| hint.contains(&format!("--requires {it}`")))
        {
            let targets = feature.describe_targets();
            hints.push(format!(
                "`{feature}` is on these targets: {targets}; {give} `--force-archs`, and `--archs` with one of them"
            ));
        } else if !OF_BUILD_SCRIPTS.iter().any(|term| hint.contains(term)) {
            hints.push(TERMS.iter().fold(hint.clone(), |hint, (from, to)| hint.replace(from, to)));
        }
    }
    if error.tool_output().contains("Unsupported gpu architecture") {
        hints.push(format!("{give} `--force-archs`, to replace the project's list; a CMake folder must be deleted first"));
    }
    hints
}
