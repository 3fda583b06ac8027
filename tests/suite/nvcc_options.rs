//! Every option of `nvcc --help`, in each spelling, gives plain nvcc's bytes or is refused by name.

use std::path::Path;

use regex::Regex;

use crate::support::{Sandbox, toolkit};

/// These choose what nvcc writes, or where.
const CHOOSE_THE_OUTPUT: &str = "cuda cubin fatbin ptx optix-ir ltoir tile-only tilebc tilecubin tilefatbin \
    preprocess generate-dependencies generate-nonsystem-dependencies generate-dependencies-with-compile \
    generate-nonsystem-dependencies-with-compile dependency-output device-link link lib run output-file \
    output-directory dryrun fdevice-syntax-only clean-targets list-gpu-code list-gpu-arch help version \
    relocatable-link host-relocatable-link";
/// This leaves code that no driver loads.
const MAKE_THE_PLAN_UNTRUE: &str = "extensible-whole-program";

/// A value for each option that takes one, unless the last that its help allows will do.
const VALUES: &str = "pre-include=a.h,b.h library=m,dl define-macro=A=2,B undefine-macro=A,B \
    include-path=inc,. system-include=inc,. library-path=inc,. compiler-bindir=/usr/bin/g++ archiver-binary=ar \
    libdevice-directory=inc target-directory=x86_64-linux optimize=2 Ofast-compile=max machine=64 x=cu \
    std=c++17 stdlib=libstdc++ apply-controls=a.h compiler-options=-DA=3,-Wall linker-options=-s,-x \
    archive-options=-v,-s ptxas-options=-O1,-v nvlink-options=-v,-w nvprune-options=-v,-w \
    tileiras-options=-O1,-v threads=2 fdevice-time-trace=trace keep-dir=inc time=t.csv run-args=a,b \
    gpu-architecture=sm_80 gpu-code=sm_80,sm_86 generate-code=arch=compute_80,code=[sm_80,sm_86] \
    relocatable-device-code=true entries=k,other maxrregcount=32 ftz=true prec-div=false prec-sqrt=false \
    fmad=false Werror=all-warnings,reorder diag-error=177,550 diag-suppress=177,550 diag-warn=177,550 \
    host-linker-script=use-lcs compress-mode=size fdevice-sanitize=memcheck sanitize=memcheck \
    options-file=flags,flags qpp-config=x dependency-output=x";

/// The runtime's header would take most of the time, so the test defines its guard.
const SOURCE: &str = r#"
#ifndef A
#define A 1
#endif
extern "C" __attribute__((global)) void k(float *x) { x[0] = x[1] / x[2] * x[3] + A; }
extern "C" __attribute__((global)) void other(float *x) { x[0] = 2; }
"#;
const NO_RUNTIME: &str = "-D__CUDA_RUNTIME_H__";

struct NvccOption {
    long: String,
    /// Each spelling's words.
    spellings: Vec<Vec<String>>,
}

fn options_in(help: &str) -> Vec<NvccOption> {
    let entry = Regex::new(r"(?m)^--(\S+)(.*?)(?:\((-\S+)\))? *\n((?: .*\n)*)").unwrap();
    let allowed = Regex::new(r"Allowed values[^.]*'([^']+)'").unwrap();
    let option = |entry: regex::Captures| {
        let long = entry[1].to_owned();
        let short = entry.get(3).map(|short| short.as_str());
        let listed =
            VALUES.split_whitespace().find_map(|pair| pair.strip_prefix(&format!("{long}=")));
        let takes_value = short.is_some() && !entry[2].trim().is_empty();
        let last = allowed.captures(&entry[4]).map_or("2", |found| found.get(1).unwrap().as_str());
        let last = if entry[2].contains("true|false") { "true" } else { last };
        let value = listed.or(takes_value.then_some(last));
        let mut spellings = Vec::new();
        for name in [format!("--{long}")].into_iter().chain(short.map(str::to_owned)) {
            let Some(value) = value else {
                spellings.push(vec![name]);
                continue;
            };
            spellings
                .extend([vec![name.clone(), value.to_owned()], vec![format!("{name}={value}")]]);
            if ["-D", "-U", "-I", "-L", "-l", "-O", "-t", "-m"].contains(&&*name) {
                spellings.push(vec![format!("{name}{value}")]);
            }
        }
        NvccOption { long, spellings }
    };
    entry.captures_iter(help).map(option).collect()
}

/// What an option needs beside it to mean anything.
fn companions(long: &str) -> &'static [&'static str] {
    match long {
        "gpu-code" => &["-arch=compute_80"],
        "source-in-ptx" => &["-lineinfo"],
        "dopt" => &["-G"],
        _ => &[],
    }
}

/// Plain nvcc's module, or `None` if it refuses.
fn expected(sandbox: &Sandbox, nvcc: &Path, option: &NvccOption) -> Option<Vec<u8>> {
    let run = |line: &str, more: &[String]| {
        let nvcc = sandbox.run(nvcc).args(line.split_whitespace()).args(more);
        (nvcc.args(companions(&option.long)).output().code == Some(0)).then_some(())
    };
    let (pair, own) = ("-gencode=arch=compute_80,code=sm_80", &option.spellings[0][..]);
    let module = format!("-fatbin {NO_RUNTIME} k.cu -o k.fatbin");
    let libraries = nvcc.ancestors().nth(2).unwrap().join("lib");
    let link = format!(
        "-dlink -fatbin {pair} -L{} --keep k.fatbin -o cubuild.link.fatbin",
        libraries.display()
    );
    match &*option.long {
        "gpu-code" => run(&module, own)?,
        // The plan has a flag for each image, in its own order.
        "gpu-architecture" => {
            run(&format!("{module} {pair} -gencode=arch=compute_80,code=compute_80"), &[])?
        }
        "generate-code" => {
            run(&format!("{module} {pair} -gencode=arch=compute_80,code=sm_86"), &[])?
        }
        "device-debug" => {
            run(&format!("-ptx {NO_RUNTIME} -arch=compute_80 k.cu -o k.fatbin"), own)?
        }
        // A module is compiled, and not linked, in any case.
        "compile" | "device-w" => run(&format!("{module} {pair}"), &[])?,
        "device-c" | "relocatable-device-code" => {
            run(&format!("{module} {pair} -rdc=true"), &[])?;
            return run(&link, &[]).map(|()| sandbox.read("cubuild.link.fatbin"));
        }
        // nvcc cannot link LTO code in every toolkit's layout, so `device_link` holds these.
        "dlink-time-opt" | "lto" => {
            let line =
                format!("compile k.cu --archs 80-real --gpu none --lto -o lto -- {NO_RUNTIME}");
            sandbox.bare(&line).nvcc(nvcc).ok();
            return Some(sandbox.read("lto/kernels.fatbin"));
        }
        _ => run(&format!("{module} {pair}"), own)?,
    }
    Some(sandbox.read("k.fatbin"))
}

fn walk(release: &str) {
    let (sandbox, nvcc) = (Sandbox::new(), toolkit(release));
    sandbox
        .write("k.cu", SOURCE)
        .write("a.h", "#define A 4\n")
        .write("b.h", "")
        .write("inc/c.h", "");
    sandbox.write("flags", "--use_fast_math\n-D\"A=2 + 3\"\n");
    let options = options_in(&sandbox.run(&nvcc).arg("--help").ok().stdout);
    assert!(options.len() > 120, "{}", options.len());

    let (mut wrong, mut same) = (Vec::new(), 0);
    // `ONLY=keep,time` walks just those.
    let only = std::env::var("ONLY").ok();
    let is_wanted =
        |long: &str| only.as_ref().is_none_or(|only| only.split(',').any(|it| it == long));
    for option in options.iter().filter(|option| is_wanted(&option.long)) {
        let mut refused = CHOOSE_THE_OUTPUT.split_whitespace().chain([MAKE_THE_PLAN_UNTRUE]);
        let is_refused = refused.any(|long| long == option.long);
        let expected = if is_refused { None } else { expected(&sandbox, &nvcc, option) };
        for words in &option.spellings {
            // Debug machine code holds the names of nvcc's temporary files, which are new each time.
            let form =
                if option.long == "device-debug" { "80-virtual --emit ptx" } else { "80-real" };
            let line =
                format!("compile k.cu --archs {form} --gpu none --json -o out -- {NO_RUNTIME}");
            let ran =
                sandbox.bare(&line).nvcc(&nvcc).args(words).args(companions(&option.long)).output();
            let made = (ran.code == Some(0))
                .then(|| sandbox.read(ran.json()["products"][0].as_str().unwrap()));
            let is_named = !is_refused || ran.holds(&format!("the flag `{}", words[0]));
            if made != expected || !is_named || ran.holds("does not know the flag") {
                wrong.push(format!(
                    "{words:?} (nvcc built it: {}): {}",
                    expected.is_some(),
                    ran.stderr
                ));
            }
            same += usize::from(made.is_some());
        }
    }
    assert!(wrong.is_empty(), "CUDA {release}:\n{}", wrong.join("\n"));
    assert!(same > if only.is_some() { 0 } else { 250 }, "only {same} spellings were built");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_on_the_oldest_release() {
    walk("12.0");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_on_the_usual_release() {
    walk("13.0");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_on_the_newest_release() {
    walk("13.5");
}
