//! What a cached build costs when its source reads many headers from many folders.

use std::fs;

use super::script::Bench;
use crate::shell::{self, Result};

const FOLDERS: usize = 100;
const HEADERS: usize = 1000;

pub fn run() -> Result {
    let bench = Bench::new()?;
    let package = bench.package("headers", &["src/kernel.cu".to_owned()])?;
    let mut source = String::new();
    for index in 0..HEADERS {
        let folder = package.join(format!("include/{:03}", index % FOLDERS));
        fs::create_dir_all(&folder)?;
        let header = format!("#pragma once\nconstexpr int value{index} = {index};\n");
        fs::write(folder.join(format!("header{index}.h")), header)?;
        source += &format!("#include \"header{index}.h\"\n");
    }
    fs::write(
        package.join("src/kernel.cu"),
        source + "__global__ void k(int *x) { *x = value7; }\n",
    )?;

    let cold = bench.cold(&package, &[])?;
    shell::run(&mut bench.cargo("clean -p kernels", &package))?;
    let cached = bench.build(&package, &[])?;
    println!("\n{HEADERS} headers in {FOLDERS} include folders");
    println!("{:<8} {:>8} {:>25}", "", "seconds", "the script's CPU seconds");
    for (name, figures) in [("cold", cold), ("cached", cached)] {
        println!("{name:<8} {:>8.2} {:>25.2}", figures.seconds, figures.own_cpu);
    }
    println!("The budget for a cached build is 1 s.");
    Ok(())
}
