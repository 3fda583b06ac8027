//! What the check and the host API add to nvcc's own CPU time, on published sources.
//!
//! Each ratio is taken within one cold build, so a machine whose speed varies does not change it.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::bail;

use super::script::Bench;
use crate::registry::{self, published};
use crate::shell::{self, Result};

const FLAGS: &str =
    "-std=c++17 -O3 --expt-relaxed-constexpr --expt-extended-lambda --use_fast_math";
const MANY: usize = 1000;

/// With one source, nvcc's own steps have all ended when the analysis writes its first file.
const SCRIPT: &str = r#"
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{env, fs};

/// The CPU ticks of a process or a thread, and those of the children that have ended.
fn ticks(of: &str) -> [u64; 2] {
    let stat = fs::read_to_string(format!("/proc/{of}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    let fields: Vec<u64> = fields.map(|n| n.parse().unwrap()).collect();
    [fields[0] + fields[1], fields[2] + fields[3]]
}

fn main() {
    static OF_NVCC: AtomicU64 = AtomicU64::new(0);
    static OF_WATCHING: AtomicU64 = AtomicU64::new(0);
    let analyses = env::var("CUBUILD_CHECK").unwrap() != "off";
    // Ticks are coarse, so the watch does not run where it has nothing to wait for.
    std::thread::spawn(move || {
        if !analyses {
            return;
        }
        let begun = |scratch: fs::DirEntry| {
            ["cpp1.ii", "cpp"].iter().any(|end| scratch.path().join(format!("unit-0/unit.view.{end}")).exists())
        };
        while !fs::read_dir(env::temp_dir()).unwrap().flatten().any(begun) {
            std::thread::sleep(std::time::Duration::from_millis(20));
            OF_WATCHING.store(ticks("thread-self")[0], SeqCst);
        }
        OF_NVCC.store(ticks("self")[1], SeqCst);
    });
    let mut build = cubuild::Build::new();
    let lines = fs::read_to_string("sources").unwrap();
    let mut lines = lines.lines();
    build.file(lines.next().unwrap()).flag(lines.next().unwrap());
    lines.for_each(|folder| _ = build.include(folder));
    build.host_api(analyses).static_lib("kernels");
    let [own, children] = ticks("self");
    let own = own - OF_WATCHING.load(SeqCst);
    let of_nvcc = Some(OF_NVCC.load(SeqCst)).filter(|ticks| *ticks > 0).unwrap_or(children);
    fs::write("../ticks", format!("{of_nvcc} {} {own}", children - of_nvcc)).unwrap();
}
"#;

struct Case {
    name: String,
    source: PathBuf,
    flags: String,
    includes: Vec<PathBuf>,
}

/// `ONLY=word` picks the sources whose names hold that word.
pub fn run() -> Result {
    let (bench, only) = (Bench::new()?, env::var("ONLY").unwrap_or_default());
    let mut rows = Vec::new();
    for case in cases(&bench)?.iter().filter(|case| case.name.contains(&only)) {
        let [nvcc, tools, own] = measure(&bench, case, "default")?;
        let [plain, _, bare] = measure(&bench, case, "off")?;
        let (on, off) = ((nvcc + tools + own) / nvcc, (plain + bare) / plain);
        rows.push(format!(
            "{:<36} {nvcc:>6.1} {tools:>10.1} {own:>7.1} {on:>7.2} {off:>8.2}",
            case.name
        ));
        eprintln!("{}", rows[rows.len() - 1]);
    }
    println!("\nCPU seconds of a static library for sm_80, and all CPU time over nvcc's");
    println!(
        "{:<36} {:>6} {:>10} {:>7} {:>7} {:>8}",
        "", "nvcc", "extra runs", "script", "both on", "both off"
    );
    println!("{}\nThe budgets are 1.35 and 1.05.", rows.join("\n"));
    Ok(())
}

/// The CPU seconds of nvcc's own steps, of the analysis's runs of its tools, and of the script.
fn measure(bench: &Bench, case: &Case, check: &str) -> Result<[f64; 3]> {
    let paths = case.includes.iter().map(|folder| folder.display().to_string());
    let lines = [case.source.display().to_string(), case.flags.clone()].into_iter().chain(paths);
    let package = bench.package("analysis", &Vec::from_iter(lines))?;
    fs::write(package.join("build.rs"), SCRIPT)?;
    fs::create_dir_all(package.join("temp"))?;
    let _ = fs::remove_dir_all(bench.folder.join("home"));
    // The compilers' own files are digested once on a machine, not in each build.
    fs::write(package.join("empty.cu"), "")?;
    let mut first = bench.setup.cubuild("compile empty.cu --emit lib --archs 80-real -o temp");
    shell::read(first.current_dir(&package).env("CUBUILD_HOME", bench.folder.join("home")))?;
    shell::run(&mut bench.cargo("clean --quiet -p kernels", &package))?;
    // A false error would fail the build.
    let mut cargo = bench.cargo("check --quiet", &package);
    shell::run(
        cargo
            .env("CUBUILD_ARCHS", "80-real")
            .env("CUBUILD_CHECK", check)
            .env("TMPDIR", package.join("temp")),
    )?;
    let text = fs::read_to_string(bench.folder.join("ticks"))?;
    match text.split(' ').map(str::parse).collect::<anyhow::Result<Vec<f64>, _>>()?[..] {
        [nvcc, tools, own] => Ok([nvcc, tools, own].map(|ticks| ticks / 100.0)),
        _ => bail!("the script's figures are damaged"),
    }
}

fn cases(bench: &Bench) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |name: &str, folder: PathBuf, files: &str, flags: &str, includes: &[PathBuf]| {
        cases.extend(files.split(' ').map(|file| Case {
            name: format!("{name} {file}"),
            source: folder.join(file),
            flags: format!("{FLAGS} {flags}"),
            includes: includes.to_vec(),
        }));
    };
    let cutlass = registry::cutlass(&bench.folder)?.join("include");
    add(
        "flash-attn",
        published("candle-flash-attn", "0.11.1")?.join("kernels"),
        "flash_api.cu",
        "",
        &[cutlass],
    );

    let quant = published("mistralrs-quant", "0.8.1")?.join("kernels");
    add("mistralrs-quant", quant, "gptq/q_gemm.cu hqq/hqq.cu ops/ops.cu", "", &[]);

    let risc0 = published("risc0-sys", "5.0.0-rc.1")?;
    let includes = [
        risc0.join("cxx"),
        published("blst", "0.3.17")?.join("blst/src"),
        published("risc0-sppark", "5.0.0")?,
    ];
    let files = "ffi.cu supra/api.cu supra/ntt.cu";
    add("risc0-sys", risc0.join("kernels/zkp/cuda"), files, "-DFEATURE_BABY_BEAR", &includes);

    let ggml = published("llama-cpp-sys-2", "0.1.161")?.join("llama.cpp/ggml");
    let cublas =
        registry::wheel(&bench.folder, "nvidia-cublas", "13.0.2.14")?.join("nvidia/cu13/include");
    let includes = [ggml.join("include"), ggml.join("src"), cublas];
    add("ggml-cuda", ggml.join("src/ggml-cuda"), "cpy.cu norm.cu rope.cu", "", &includes);

    let function = |n| {
        format!(
            "struct S{n} {{ int a; float b[{n} + 1]; }};\nextern \"C\" int f{n}(S{n} *s, size_t i) {{ return s->b[i]; }}\n"
        )
    };
    let union = |n| format!("union U{} {{ U{n} a, b; }};\n", n + 1);
    // gcc's own time doubles with each level.
    let unions = String::from_iter((0..20).map(union));
    let unions = format!(
        "union U0 {{ int a; }};\n{unions}extern \"C\" void f(U20 *) {{}}\n__global__ void k(U20 *) {{}}\n"
    );
    fs::write(bench.folder.join("functions.cu"), String::from_iter((0..MANY).map(function)))?;
    fs::write(bench.folder.join("unions.cu"), unions)?;
    add("synthetic", bench.folder.clone(), "functions.cu unions.cu", "", &[]);
    Ok(cases)
}
