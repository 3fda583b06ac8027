//! After every one of many random changes, the cached build equals an uncached one.

use std::fs;
use std::path::PathBuf;

use crate::support::{CUBUILD, Run, Sandbox, any_toolkit, toolkit};
use crate::wrapper::{device_code, steps_run};

const HEADERS: [&str; 4] = ["value.h", "deep/nested.h", "maybe.h", "computed.h"];
/// In the order of the search. The last always has the headers that must exist.
const FOLDERS: [&str; 4] = ["src", "first", "second", "last"];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Steps,
    /// nvcc runs its own steps. The include folders then come as flags and through a link, and
    /// some builds link a device library.
    SingleCall,
    /// A call of nvcc goes through the wrapper, and plain nvcc is the judge.
    Wrapper,
}

struct World {
    sandbox: Sandbox,
    rng: fastrand::Rng,
    toolkits: Vec<PathBuf>,
    nvcc: usize,
    archs: &'static str,
    emit: &'static str,
    define: u32,
    variables: Vec<(&'static str, String)>,
    mode: Mode,
    links_library: bool,
}

impl World {
    /// Values repeat, so that old states come back and must hit the right entry.
    fn header_text(&mut self, name: &str) -> String {
        let macro_name = name.rsplit('/').next().unwrap().trim_end_matches(".h").to_uppercase();
        let more = if name == "value.h" { "#include \"deep/nested.h\"\n" } else { "" };
        format!("#pragma once\n{more}#define {macro_name} {}\n", self.rng.u32(10..16))
    }

    fn write_source(&mut self) {
        let (number, blank) = (self.rng.u32(1..4), "\n".repeat(self.rng.usize(..2)));
        let extra = self
            .rng
            .choice(["0", "0", "sizeof((int[]){__CUDA_ARCH_LIST__})", "cubuild::max_arch"])
            .unwrap();
        let extra =
            if self.mode == Mode::Wrapper && extra.contains("cubuild") { "1" } else { extra };
        let target = if extra.contains("cubuild") { "#include <cubuild/target.h>" } else { "" };
        let hidden = self
            .rng
            .choice([
                "",
                "namespace { __global__ void hidden() {} }\nvoid go() { hidden<<<1, 1>>>(); }",
            ])
            .unwrap();
        self.sandbox.write("src/a.cu", format!(
            "{target}\n#include \"value.h\"\n#include <deep/nested.h>\n#define NAME \"computed.h\"\n#include NAME\n\
             #if __has_include(\"maybe.h\")\n#define FOUND 1\n#else\n#define FOUND 0\n#endif\n#ifndef LEAK\n#define LEAK 0\n#endif\n{blank}\
             #ifdef __CUDACC_RDC__\n__device__ int ext();\n__global__ void call(int *x) {{ *x = ext(); }}\n#endif\n\
             __device__ int facts[] = {{VALUE, NESTED, COMPUTED, FOUND, GIVEN, LEAK, {number}, (int){extra}}};\n\
             extern \"C\" __global__ void fill(float *x) {{ *x = *x / x[1] + facts[(int)x[2]]; }}\n{hidden}\n"
        ));
    }

    fn existing_header(&mut self) -> (PathBuf, &'static str) {
        loop {
            let (folder, name) =
                (self.rng.choice(FOLDERS).unwrap(), self.rng.choice(HEADERS).unwrap());
            let path = self.sandbox.path(folder).join(name);
            if path.exists() {
                return (path, name);
            }
        }
    }

    fn relink(&mut self, link: &str, targets: &[&str]) {
        let (link, target) = (self.sandbox.path(link), self.rng.choice(targets).unwrap());
        let _ = fs::remove_dir_all(&link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        fs::create_dir_all(link.with_file_name(target)).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
    }

    fn write_library(&self, folder: &str, value: u8) {
        self.sandbox.write(
            format!("{folder}/ext.cu"),
            format!("__device__ int ext() {{ return {value}; }}"),
        );
        let line = "-lib -rdc=true -arch=sm_80 ext.cu -o libext.a";
        self.sandbox
            .run(&self.toolkits[0])
            .args(line.split(' '))
            .dir(self.sandbox.path(folder))
            .ok();
    }

    /// Makes one change, and says which.
    fn change(&mut self) -> &'static str {
        match self.rng.u8(..if self.mode == Mode::SingleCall { 16 } else { 12 }) {
            12 => {
                self.relink("linked", &["second", "spare"]);
                "a link to a folder"
            }
            13 => {
                let (folder, value) =
                    (self.rng.choice(["lib1", "lib2"]).unwrap(), self.rng.u8(..3));
                self.write_library(folder, value);
                self.links_library = true;
                "a device library"
            }
            14 => {
                let _ = fs::remove_file(self.sandbox.path("lib1/libext.a"));
                self.links_library = self.rng.bool();
                "a deleted device library"
            }
            15 => {
                let name = self.rng.choice(HEADERS).unwrap();
                let text = self.header_text(name);
                self.sandbox.write(format!("spare/{name}"), text);
                self.relink("first/deep", &["../last/deep", "../spare/deep"]);
                "a header behind a link"
            }
            0 => {
                self.write_source();
                "a source"
            }
            1 => {
                let (path, name) = self.existing_header();
                fs::write(path, self.header_text(name)).unwrap();
                "a header"
            }
            2 | 3 => {
                let (folder, name) =
                    (self.rng.choice(FOLDERS).unwrap(), self.rng.choice(HEADERS).unwrap());
                let text = self.header_text(name);
                self.sandbox.write(format!("{folder}/{name}"), text);
                "a new header"
            }
            4 | 5 => {
                let (path, name) = self.existing_header();
                if name == "maybe.h"
                    || !path.canonicalize().unwrap().starts_with(self.sandbox.path("last"))
                {
                    fs::remove_file(path).unwrap();
                }
                "a deleted header"
            }
            6 => {
                let (path, name) = self.existing_header();
                let time = fs::metadata(&path).unwrap().modified().unwrap();
                fs::write(&path, self.header_text(name)).unwrap();
                fs::File::open(path).unwrap().set_modified(time).unwrap();
                "an edit that keeps size and time stamp"
            }
            7 => {
                // The wrapper swaps the file in just before or after the preprocessor reads it.
                let (path, name) = self.existing_header();
                let (text, moment) =
                    (self.header_text(name), self.rng.choice(["before", "after"]).unwrap());
                self.sandbox
                    .write("edit/text", text)
                    .write(format!("edit/{moment}"), path.to_str().unwrap());
                self.define = self.rng.u32(100..);
                let [(during, _), (after, _)] = [self.build(true), self.build(true)];
                assert!(during == after, "an edit {moment} a pass was missed");
                "an edit during a compile"
            }
            8 => {
                self.define = self.rng.u32(..3);
                "a define"
            }
            9 => {
                self.archs = self.rng.choice(["80", "80;90", "86-real", "75-virtual;86"]).unwrap();
                self.emit = self.rng.choice(["fatbin", "fatbin", "fatbin", "lib"]).unwrap();
                "the list"
            }
            10 => {
                let leak = format!("-DLEAK={}", self.rng.u32(1..3));
                let choices = [
                    ("CXXFLAGS", &*leak),
                    ("NVCC_APPEND_FLAGS", "--use_fast_math"),
                    ("PTXAS_FLAGS", "-O1"),
                    ("INCLUDES", &leak),
                    ("CPATH", "second"),
                ];
                let (name, value) = self.rng.choice(choices).unwrap();
                self.variables =
                    self.rng.bool().then(|| (name, value.to_owned())).into_iter().collect();
                "a variable"
            }
            _ => {
                self.nvcc = self.rng.usize(..self.toolkits.len());
                "the toolkit"
            }
        }
    }

    /// The product, and how many steps ran.
    fn build(&self, is_cached: bool) -> (Vec<u8>, u64) {
        let run =
            if self.mode == Mode::Wrapper { self.call_of_nvcc(is_cached) } else { self.compile() };
        let run = run.env("CUBUILD_CACHE", if is_cached { "on" } else { "off" });
        let run = run.env("NVCC_CCBIN", self.sandbox.path("bin/g++"));
        let ran = self.variables.iter().fold(run, |run, (name, value)| run.env(name, value)).ok();
        if self.mode == Mode::Wrapper {
            let steps = if is_cached { steps_run(&self.sandbox) } else { 1 };
            return (device_code(&self.sandbox, "a.o"), steps);
        }
        let built = ran.json();
        (
            self.sandbox.read(built["products"][0].as_str().unwrap()),
            built["steps_run"].as_u64().unwrap(),
        )
    }

    fn call_of_nvcc(&self, is_wrapped: bool) -> Run {
        let nvcc = &self.toolkits[self.nvcc];
        let run =
            if is_wrapped { self.sandbox.run(CUBUILD).arg(nvcc) } else { self.sandbox.run(nvcc) };
        let pair = |item: &str| {
            let code = if item.ends_with("virtual") { "compute" } else { "sm" };
            format!("-gencode=arch=compute_{0},code={code}_{0}", &item[..2])
        };
        let line = format!("-c -o a.o -Ifirst -Isecond -Ilast -DGIVEN={}", self.define);
        run.args(self.archs.split(';').map(pair))
            .args(line.split(' '))
            .arg(self.sandbox.path("src/a.cu"))
    }

    fn compile(&self) -> Run {
        let Self { archs, emit, define, .. } = self;
        let single_call = self.mode == Mode::SingleCall;
        let (archs, rest) = match (single_call, self.links_library) {
            (false, _) => (*archs, "-Ifirst -Isecond -Ilast"),
            (true, false) => (*archs, "-- --include-path=first -Xcompiler -Ilinked -isystem last"),
            (true, true) => {
                ("80", "--rdc -- -I first,linked -Ilast -Llib1 --library-path lib2 -l ext")
            }
        };
        let line = format!(
            "compile src/a.cu --gpu none --archs {archs} --emit {emit} -DGIVEN=(int){define} -o out --json {rest}"
        );
        let run = self.sandbox.bare(&line).nvcc(&self.toolkits[self.nvcc]);
        run.env("CUBUILD_STEPS", if single_call { "off" } else { "on" })
    }
}

fn run(seed: u64, changes: usize, toolkits: Vec<PathBuf>, mode: Mode) {
    let (sandbox, rng) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
    sandbox.script("bin/g++", r#"
edit() { if mv "edit/$1" edit/taken 2>/dev/null; then cat edit/text > "$(cat edit/taken)"; fi; }
case "$*" in *src/a.cu*) edit before; /usr/bin/g++ "$@" || exit; edit after;; *) exec /usr/bin/g++ "$@";; esac"#);
    let mut world = World {
        sandbox,
        rng,
        toolkits,
        nvcc: 0,
        archs: "80",
        emit: "fatbin",
        define: 0,
        variables: Vec::new(),
        mode,
        links_library: false,
    };
    if mode == Mode::SingleCall {
        world.relink("linked", &["second"]);
        world.write_library("lib2", 0);
    }
    world.write_source();
    for name in HEADERS {
        let text = world.header_text(name);
        world.sandbox.write(format!("last/{name}"), text);
    }
    let mut spared = 0;
    for round in 0..changes {
        let change = world.change();
        let [cached, uncached] = [true, false].map(|is_cached| world.build(is_cached));
        assert!(cached.0 == uncached.0, "change {round} of seed {seed}: {change}");
        spared += usize::from(cached.1 < uncached.1);
    }
    assert!(spared > changes / 5, "the cache was of use in only {spared} builds");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_few() {
    run(1, 12, vec![any_toolkit().to_owned()], Mode::Steps);
}

/// `CHANGES` and `SEED` make a longer or another run.
fn number(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_on_several_toolkits() {
    let toolkits = ["13.0", "12.8", "13.5"].map(toolkit).into();
    run(number("SEED", 2), number("CHANGES", 30) as usize, toolkits, Mode::Steps);
}

#[test]
#[ignore = "takes a minute: cargo xtask test --all"]
fn full_in_single_call_mode() {
    run(
        number("SEED", 3),
        number("CHANGES", 16) as usize,
        vec![any_toolkit().to_owned()],
        Mode::SingleCall,
    );
}

#[test]
#[ignore = "takes a minute: cargo xtask test --all"]
fn full_through_the_wrapper() {
    run(
        number("SEED", 4),
        number("CHANGES", 16) as usize,
        vec![any_toolkit().to_owned()],
        Mode::Wrapper,
    );
}
