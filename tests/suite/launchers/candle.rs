//! Launchers for real kernels, held against their PTX by a reader that shares no code with cubuild.

use std::fmt::Write;
use std::fs;

use regex::{Captures, Regex};

use super::{cargo, with_bindings};
use crate::support::{candle_kernels, matches};

/// Each entry's name, and each of its parameters' size and alignment.
fn entries(ptx: &str) -> Vec<(&str, Vec<(usize, usize)>)> {
    let pattern = Regex::new(r"\.param (?:\.align (\d+) \.b8 \w+\[(\d+)\]|\.[a-z](\d+))").unwrap();
    let parameter = |found: Captures| {
        let number =
            |group: usize| found.get(group).map(|it| it.as_str().parse::<usize>().unwrap());
        number(3).map(|bits| (bits / 8, bits / 8)).or(number(2).zip(number(1))).unwrap()
    };
    let entry = |[name, list]: [_; 2]| (name, pattern.captures_iter(list).map(parameter).collect());
    matches(r"\.entry ([^(]+)\(([^)]*)\)", ptx).into_iter().map(entry).collect()
}

/// Rust that asserts the launcher's parameters to have the entry's sizes and offsets.
fn assertions(output: &str, module: &str, entry: &str, layouts: &[(usize, usize)]) -> String {
    let symbol = format!("symbols: &[\"{entry}\"]");
    let index = module.split("rt::Item {").skip(1).position(|item| item.contains(&symbol));
    let launcher = module.split("pub unsafe fn launch(").nth(index.expect(entry) + 1).unwrap();
    let parameters = launcher.split_once(") -> Result").unwrap().0.trim().lines().skip(3);
    let types: Vec<&str> = parameters.map(|line| line.split_once(": ").unwrap().1).collect();
    assert_eq!(types.len(), layouts.len(), "{entry}");
    let (mut fields, mut asserts, mut end) = (String::new(), String::new(), 0usize);
    for (at, (ty, (size, align))) in types.iter().zip(layouts).enumerate() {
        assert!(!ty.contains("Opaque"), "{entry} has {ty}");
        let ty = if ty.starts_with("impl ") { "u64" } else { ty.trim_end_matches(',') };
        let (ty, offset) =
            (ty.replace("types::", &format!("{output}::")), end.next_multiple_of(*align));
        write!(fields, "p{at}: {ty},").unwrap();
        write!(
            asserts,
            "assert!(size_of::<{ty}>() == {size} && offset_of!(K, p{at}) == {offset});"
        )
        .unwrap();
        end = offset + size;
    }
    format!("const _: () = {{ #[repr(C)] struct K {{ {fields} }} {asserts} }}; // {entry}\n")
}

#[test]
#[ignore = "needs a CUDA toolkit and candle-kernels: cargo xtask test --all"]
fn full_every_candle_kernel_has_a_launcher_that_agrees_with_its_ptx() {
    let (files, flags) = candle_kernels();
    let build = format!(
        "let mut build = cubuild::Build::new();\nbuild.files({files:?});\n\
         for flag in {flags:?} {{ build.flag(flag); }}\n\
         build.launchers(cubuild::Binding::Cudarc).ptx(\"a\");\nbuild.launchers(cubuild::Binding::Cust).ptx(\"b\");"
    );
    let project = with_bindings("launch-candle", &build);
    let check = || {
        let check = cargo(&project, "check").env("CUBUILD_ARCHS", "90-virtual");
        check.env("CUBUILD_HOME", crate::support::kept_folder("candle-home")).ok()
    };
    check();

    let mut program =
        String::from("#![allow(dead_code)]\nuse std::mem::offset_of;\nfn main() {}\n");
    let (out_dir, mut kernels, mut parameters) = (project.out_dir(), 0, 0);
    for output in ["a", "b"] {
        writeln!(
            program,
            "mod {output} {{ include!(concat!(env!(\"OUT_DIR\"), \"/{output}.rs\")); }}"
        )
        .unwrap();
        let rust = fs::read_to_string(out_dir.join(format!("{output}.rs"))).unwrap();
        for stem in files.iter().map(|file| file.file_stem().unwrap().to_str().unwrap()) {
            let ptx = fs::read_to_string(out_dir.join(format!("{output}/{stem}.compute_90.ptx")))
                .unwrap();
            let module = rust.split_once(&format!("\npub mod {stem} {{")).unwrap().1;
            for (entry, layouts) in entries(&ptx) {
                program += &assertions(output, module, entry, &layouts);
                (kernels, parameters) = (kernels + 1, parameters + layouts.len());
            }
        }
    }
    println!("{} kernels and {} parameters under each binding", kernels / 2, parameters / 2);
    assert!(kernels / 2 > 500);
    project.write("src/main.rs", program);
    check();
}
