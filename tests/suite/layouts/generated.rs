//! Random structs: the generated Rust and C against what compiled code reports.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use regex::Regex;

use super::launchers;
use super::rust_types::Records;
use super::structs::{self, Struct};
use crate::support::{self, Project, REPOSITORY, Sandbox};

/// Each number that the code reports, by its label.
type Reports = BTreeMap<String, u64>;

/// The kernels leave each number in the PTX, as a comment after the constant that it folded to.
const ON_DEVICE: &str = r#"#include "structs.h"
#define REPORT(label, number) asm volatile("// " label " = %0" :: "l"((long long)(number)))
#define REPORT_BIT(label, member)
"#;
const ON_HOST: &str = r#"#include <cstdio>
#include <cstring>
#include "structs.h"
#define REPORT(label, number) printf(label " = %lld\n", (long long)(number))
#define REPORT_BIT(label, member) memset(bytes, 0, sizeof *p), p->member = 1, REPORT(label, first_bit())
alignas(128) static unsigned char bytes[1 << 16];
static int first_bit() { int at = 0; while (!bytes[at]) at++; return at * 8 + __builtin_ctz(bytes[at]); }
"#;

/// Of the structs without exotic members, how many there are and how many of them are opaque.
#[derive(Debug, Default)]
struct Tally {
    ordinary: usize,
    opaque: usize,
    numbers: usize,
    wrong: Vec<String>,
}

impl Tally {
    fn add(&mut self, each: &Struct, records: &Records, reports: &Reports, is_ordinary: bool) {
        let mut stated = Vec::new();
        let mut is_opaque = true;
        if let Some((_, record)) = records.find(&each.name) {
            stated = vec![("size".to_owned(), record.size), ("align".to_owned(), record.align)];
            let leaves = records.leaves(record);
            is_opaque = each.members.iter().any(|member| !leaves.contains_key(&member.name));
            for (name, leaf) in
                leaves.iter().filter(|(name, _)| each.members.iter().any(|it| it.name == **name))
            {
                stated.extend(match leaf.size {
                    Some(size) => vec![
                        (format!("{name} offset"), leaf.bit / 8),
                        (format!("{name} size"), size),
                    ],
                    None => vec![(format!("{name} bit"), leaf.bit)],
                });
            }
        }
        self.ordinary += usize::from(is_ordinary);
        self.opaque += usize::from(is_ordinary && is_opaque);
        for (what, number) in stated {
            let label = format!("{} {what}", each.name);
            if what.ends_with(" bit") && !reports.contains_key(&label) {
                continue;
            }
            self.numbers += 1;
            if reports[&label] != number {
                self.wrong.push(format!(
                    "{label} is {}, not {number}: {}",
                    reports[&label], each.definition
                ));
            }
        }
    }

    /// Prints the figures, and returns what is wrong with them.
    fn faults(&self, what: &str) -> String {
        let Self { ordinary, opaque, numbers, wrong } = self;
        println!(
            "{what}: {} of {numbers} numbers wrong, {opaque} of {ordinary} ordinary structs opaque",
            wrong.len()
        );
        let mut faults = String::from_iter(wrong.iter().map(|it| format!("{what}: {it}")));
        if opaque * 10 > *ordinary || *ordinary == 0 {
            let _ = writeln!(faults, "{what}: {opaque} of {ordinary} are opaque");
        }
        faults
    }
}

fn host_reports(sandbox: &Sandbox, nvcc: &Path, all: &[Struct], flags: &[&str]) -> Reports {
    let block = |each: &Struct| {
        format!("{{ auto p = ({} *)bytes;\n{}}}\n", each.name, structs::reports(each))
    };
    sandbox.write(
        "report.cpp",
        format!("{ON_HOST}int main() {{\n{}}}\n", String::from_iter(all.iter().map(block))),
    );
    let root = nvcc.ancestors().nth(2).unwrap();
    let folders = ["include", "targets/x86_64-linux/include"].map(|folder| root.join(folder));
    let include = folders.iter().find(|folder| folder.join("cuda_runtime.h").exists()).unwrap();
    sandbox
        .run("g++")
        .args(flags)
        .args(["-w", "report.cpp", "-o", "report", "-I"])
        .arg(include)
        .ok();
    let pair = |line: &str| {
        line.split_once(" = ").map(|(label, n)| (label.to_owned(), n.parse().unwrap()))
    };
    sandbox.run(sandbox.path("report")).ok().stdout.lines().filter_map(pair).collect()
}

fn device_reports(ptx: &str) -> Reports {
    let line = Regex::new(r"mov\.[ub]64\s+(%\w+), (\d+);|// (.*) = (%\w+|\d+)").unwrap();
    let (mut registers, mut reports) = (BTreeMap::new(), Reports::new());
    for found in line.captures_iter(ptx) {
        match found.get(3) {
            None => _ = registers.insert(found[1].to_owned(), found[2].parse::<u64>().unwrap()),
            Some(label) => {
                let number = found[4].parse().unwrap_or_else(|_| registers[&found[4]]);
                reports.insert(label.as_str().to_owned(), number);
            }
        }
    }
    reports
}

/// Has rustc hold the launchers' types to their own assertions, without a binding.
fn compile_launcher_types(sandbox: &Sandbox, rust: &str) {
    let start = rust.find("mod __types {").unwrap();
    let types = &rust[start..start + rust[start..].find("\n}\n\n#[allow").unwrap()];
    let types =
        types.lines().filter(|line| !line.contains("::cudarc::")).collect::<Vec<_>>().join("\n");
    let runtime = format!(
        "mod __runtime {{ pub struct F16; pub struct Bf16; pub type Ptr<T> = *mut T;\n\
         #[path = \"{REPOSITORY}/src/abi/launch/runtime/bits.rs\"] pub mod bits; }}"
    );
    sandbox.write("__runtime/.keep", "").write("types.rs", format!("{runtime}\n{types}\n}}"));
    rustc(sandbox, "types.rs");
}

fn rustc(sandbox: &Sandbox, file: &str) {
    sandbox
        .run("rustc")
        .args(["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Awarnings", file])
        .ok();
}

/// Adds one batch to the tallies of the launchers and of the host API.
fn compare(nvcc: &Path, seed: u64, count: usize, host_flags: &[&str], tallies: &mut [Tally; 2]) {
    let (sandbox, all) = (Sandbox::new(), structs::generate(seed, count));
    let (mut kernels, mut functions) =
        (ON_DEVICE.to_owned(), "#include \"structs.h\"\n".to_owned());
    for (index, each) in all.iter().enumerate() {
        let (name, reports) = (&each.name, structs::reports(each));
        let _ = writeln!(kernels, "__global__ void k{index}({name} *p) {{\n{reports}}}");
        let _ = writeln!(functions, "extern \"C\" void f{index}({name} *) {{}}");
    }
    sandbox
        .write("structs.h", structs::header(&all))
        .write("a.cu", kernels)
        .write("b.cpp", functions);

    let on_host = host_reports(&sandbox, nvcc, &all, host_flags);
    let library = sandbox.bare("compile b.cpp --emit lib --name api -o out --archs 80");
    library.nvcc(nvcc).env("CXXFLAGS", format!("-w {}", host_flags.join(" "))).ok();
    rustc(&sandbox, "out/api.rs");
    sandbox.run("gcc").args(["-xc", "-std=c11", "-fsyntax-only", "out/api.h"]).ok();
    let records = Records::parse(&sandbox.text("out/api.rs"));
    for each in &all {
        let is_ordinary = !each.is_exotic && !each.has_bit_fields && !each.members.is_empty();
        tallies[1].add(each, &records, &on_host, is_ordinary);
    }
    if !host_flags.is_empty() {
        return;
    }

    launchers(&sandbox, nvcc, "-w");
    let (rust, ptx) = (sandbox.text("out/kernels.rs"), fs::read_dir(sandbox.path("out")).unwrap());
    let ptx =
        ptx.flatten().map(|file| file.path()).find(|path| path.extension() == Some("ptx".as_ref()));
    // A bit-field has no address, so its place is the host's, in a struct that both lay out alike.
    let mut on_device = device_reports(&sandbox.text(ptx.unwrap()));
    for each in &all {
        let start = format!("{} ", each.name);
        let own = || on_host.iter().filter(|(label, _)| label.starts_with(&start));
        if own().all(|(label, number)| on_device.get(label).is_none_or(|it| it == number)) {
            on_device.extend(own().map(|(label, number)| (label.clone(), *number)));
        }
    }
    compile_launcher_types(&sandbox, &rust);
    let records = Records::parse(&rust);
    all.iter().for_each(|each| tallies[0].add(each, &records, &on_device, !each.is_exotic));
}

fn faults_in_batches(nvcc: &Path, seeds: std::ops::Range<u64>, count: usize) -> String {
    let mut tallies = Default::default();
    seeds.for_each(|seed| compare(nvcc, seed, count, &[], &mut tallies));
    let [of_launchers, of_host_api] = tallies;
    of_launchers.faults("launchers") + &of_host_api.faults("host API")
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_random_structs_have_the_compilers_layout() {
    let faults = faults_in_batches(support::any_toolkit(), 0..1, 120);
    assert!(faults.is_empty(), "{faults}");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_random_structs_follow_the_host_compilers_flags() {
    for flag in ["-fshort-enums", "-fpack-struct=2"] {
        let mut tallies = <[Tally; 2]>::default();
        compare(support::any_toolkit(), 1, 120, &[flag], &mut tallies);
        assert!(
            tallies[1].wrong.is_empty() && tallies[1].numbers > 300,
            "{flag}: {:#?}",
            tallies[1]
        );
    }
}

/// `STRUCTS=5000` makes it the long run.
#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_random_structs_on_three_toolkits() {
    let count: u64 = std::env::var("STRUCTS").map_or(250, |count| count.parse().unwrap());
    let faults = ["12.8", "13.0", "13.5"].map(|version| {
        println!("CUDA {version}");
        faults_in_batches(&support::toolkit(version), 100..100 + count.div_ceil(250), 250)
    });
    assert!(faults.concat().is_empty(), "{}", faults.join("\n"));
}

const FILLER: &str = r#"mod k { include!(concat!(env!("OUT_DIR"), "/k.rs")); }
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = k::context(0)?;
    let (stream, module) = (context.default_stream(), k::a::Module::load(&context)?);
    let (mut structs, mut numbers, mut wrong) = (0, 0, 0);
    macro_rules! check { ($kernel:ident, $value:ident, $expected:expr) => {
        let (buffer, mut out) = (stream.clone_htod(&[$value; 2])?, stream.alloc_zeros::<f64>(256)?);
        // SAFETY: the kernel reads two structs, and writes two numbers for each of their few members.
        unsafe { module.$kernel()?.launch(&stream, k::Launch::new(1, 1), &buffer, $value, &mut out)? };
        let read = stream.clone_dtoh(&out)?;
        structs += 1;
        for (slot, number) in $expected {
            numbers += 2;
            if read[2 * slot..][..2] != [number as f64; 2] {
                wrong += 1;
                println!("{}: member {slot} is {number}, and was read as {:?}", stringify!($kernel), &read[2 * slot..][..2]);
            }
        }
    } }
    CHECKS
    println!("{}: {structs} structs, {numbers} numbers read by pointer and by value, {wrong} wrong", context.name()?);
    if wrong > 0 { Err("a kernel read another number".into()) } else { Ok(()) }
}"#;

/// Builds a program that fills structs in Rust and has kernels read them back. It is left in
/// `target/tmp/projects/debug/fill-structs`, to be run on a machine with a GPU.
#[test]
#[ignore = "needs a CUDA toolkit and downloads: cargo xtask test --all"]
fn full_a_program_that_fills_random_structs_compiles() {
    let script = r#"cubuild::Build::new().file("a.cu").flag("-w").launchers(cubuild::Binding::Cudarc).fatbin("k");"#;
    let (project, all) = (Project::new("fill-structs", script), structs::generate(7, 200));
    let lone = |each: &Struct| {
        Vec::from_iter(each.members.iter().filter(|it| it.is_lone_number).map(|it| it.name.clone()))
    };
    let mut kernels = structs::header(&all);
    for (index, each) in all.iter().enumerate() {
        let read = |(slot, name)| {
            format!(
                "out[2 * {slot}] = (double)p[1].{name}; out[2 * {slot} + 1] = (double)v.{name};\n"
            )
        };
        let (name, reads) =
            (&each.name, String::from_iter(lone(each).into_iter().enumerate().map(read)));
        let _ = writeln!(
            kernels,
            "__global__ void k{index}(const {name} *p, {name} v, double *out) {{\n{reads}}}"
        );
    }
    project.write("a.cu", kernels);
    let rust = {
        let sandbox = Sandbox::new();
        launchers(sandbox.write("a.cu", project.read("a.cu")), support::any_toolkit(), "-w");
        sandbox.text("out/kernels.rs")
    };
    let (records, mut checks) = (Records::parse(&rust), String::new());
    for (index, each) in all.iter().enumerate() {
        let Some((name, record)) = records.find(&each.name) else { continue };
        let (leaves, mut fills, mut expected) = (records.leaves(record), String::new(), Vec::new());
        for (slot, member) in lone(each).iter().enumerate() {
            let number = (index + slot) % 7 + 1;
            fills += &match leaves.get(member) {
                Some(leaf) if leaf.size.is_some() => format!("v.{} = {number} as _; ", leaf.path),
                Some(leaf) if !leaf.path.contains('.') => {
                    format!("v.set_{}({number}); ", leaf.path)
                }
                _ => continue,
            };
            expected.push((slot, number));
        }
        // A kernel whose arguments nvcc misplaces takes only bytes.
        let is_typed =
            rust.contains(&format!(" v: types::{name},\n            out: impl rt::BufferMut<f64>"));
        if is_typed && !expected.is_empty() {
            let _ = writeln!(
                checks,
                "{{ let mut v = k::{name}::default(); {fills}check!(k{index}, v, {expected:?}); }}"
            );
        }
    }
    assert!(checks.lines().count() > 100, "{checks}");
    let cudarc = "cudarc = { version = '0.19', default-features = false, features = ['std', 'driver', 'dynamic-loading', 'cuda-12000'] }";
    project
        .manifest("", &format!("[dependencies]\n{cudarc}"))
        .write("src/main.rs", FILLER.replace("CHECKS", &checks));
    project.cargo("build").ok();
}
