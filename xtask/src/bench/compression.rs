//! What real modules weigh in each mode of compression, and with a GPU how long they take to load.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::script::{ARCHS, Bench, FLAGS};
use crate::registry::{self, CANDLE};
use crate::shell::{self, Result};

const SOURCES: [&str; 3] = ["binary.cu", "reduce.cu", "unary.cu"];

/// A release, an option of cubuild's, and flags for nvcc.
const MODES: [(&str, &str, &str); 9] = [
    ("12.8", "", ""),
    ("12.8", "--compress", ""),
    ("12.8", "--compress", "--compress-mode=size"),
    ("13.0", "", "--no-compress"),
    ("13.0", "", ""),
    ("13.0", "--compress", ""),
    ("13.5", "", ""),
    ("13.5", "--compress", ""),
    ("13.5", "--compress", "--compress-mode=size --concat"),
];

pub fn run() -> Result {
    let bench = Bench::new()?;
    let sources = registry::published(CANDLE.0, CANDLE.1)?.join("src");
    let folder = bench.folder.join("compression");
    let timer = folder.join("load_time");
    fs::create_dir_all(&folder)?;
    let timer_source = shell::root().join("xtask/src/bench/load_time.c");
    shell::run(Command::new("cc").arg(timer_source).args(["-ldl", "-o"]).arg(&timer))?;
    let mut rows = Vec::new();
    for (index, (release, option, flags)) in MODES.into_iter().enumerate() {
        let root = shell::read(&mut bench.setup.cubuild(&format!("toolkit install {release}")))?;
        let mut compile = bench.setup.cubuild(&format!("compile --archs {ARCHS} {option}"));
        compile.env("CUBUILD_NVCC", Path::new(root.trim()).join("bin/nvcc"));
        compile.args(SOURCES.map(|name| sources.join(name)));
        compile.arg("-o").arg(folder.join(index.to_string())).args(["--", FLAGS]);
        let products = shell::read(compile.args(flags.split_whitespace()))?;
        let sizes = products.lines().map(|path| Ok(fs::metadata(path)?.len()));
        let megabytes = sizes.sum::<Result<u64>>()? as f64 / 1e6;
        let time = match bench.setup.has_gpu {
            true => shell::read(Command::new(&timer).args(products.lines()))?,
            false => "no GPU".to_owned(),
        };
        rows.push(format!("{release:<6}{option:<12}{flags:<32}{megabytes:>6.2}{time:>14}"));
    }
    println!("\ncandle-kernels' {} for {ARCHS}", SOURCES.join(", "));
    println!("{:<50}{:>6}{:>14}\n{}", "CUDA", "MB", "ms to load", rows.join("\n"));
    Ok(())
}
