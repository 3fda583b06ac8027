//! `cubuild env`: the plan as the variables that other tools read.

pub mod lists;
mod shell;
pub mod stub;

use std::path::Path;

use clap::ValueEnum;
use cubuild::internals::detect::{Facts, Reader, System, Toolkit, home};
use cubuild::internals::plan::Output;
use cubuild::internals::text::{join, shell_word};
use cubuild::{Error, Plan, Result};

use crate::audit::cust;
use crate::common::{Common, print_notes};
use shell::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// Whose variables to print [default: all]
    #[arg(value_name = "TOOL", ignore_case = true, value_delimiter = ',')]
    tools: Vec<Tool>,
    /// How to quote them
    #[arg(long, ignore_case = true, default_value = if cfg!(windows) { "powershell" } else { "sh" })]
    shell: Shell,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Tool {
    /// CUDAARCHS, CUDACXX, CUDAHOSTCXX, CUDAFLAGS
    Cmake,
    /// TORCH_CUDA_ARCH_LIST, CUDA_HOME
    #[value(alias = "pytorch")]
    Torch,
    /// TRITON_PTXAS_PATH, TRITON_PTXAS_BLACKWELL_PATH
    Triton,
    /// CUDA_COMPUTE_CAP, NVCC
    #[value(alias = "cudaforge")]
    Candle,
    /// EC_GPU_CUDA_NVCC_ARGS, PATH, CUDA_LIBRARY_PATH
    #[value(alias = "ec_gpu", alias = "bellperson")]
    EcGpu,
    /// CUDA_LIBRARY_PATH
    Cust,
}

/// Returns what goes to standard output. What a tool cannot express is said on standard error.
pub fn run(args: &Args, json: bool) -> Result<String> {
    let build = args.common.build(&[])?;
    let (pipeline, plan) = &args.common.plan(&build, Output::Fatbin)?;
    if !matches!(args.tools[..], [Tool::Cust | Tool::Triton]) {
        print_notes(plan);
    }
    let (facts, reader) = (&pipeline.facts, &Reader::new(&System));
    let mut exports = Exports { plan, facts, reader, variables: Vec::new(), notes: Vec::new() };
    let wanted = |tool: &&Tool| args.tools.is_empty() || args.tools.contains(tool);
    for &tool in Tool::value_variants().iter().filter(wanted) {
        match exports.add(tool) {
            // One tool's trouble should not withhold the variables of the others.
            Err(error) if args.tools.is_empty() => exports.notes.push(error.to_string()),
            outcome => outcome?,
        }
    }
    exports.notes.extend(reader.take_timeouts().iter().map(Error::to_string));
    for note in &exports.notes {
        eprintln!("note: {note}");
    }
    let variables = exports.variables.into_iter();
    Ok(if json {
        crate::output::json_text(&variables.collect())
    } else {
        variables.map(|(name, value)| args.shell.assignment(name, &value) + "\n").collect()
    })
}

struct Exports<'a> {
    plan: &'a Plan,
    facts: &'a Facts,
    reader: &'a Reader<'a>,
    variables: Vec<(&'static str, String)>,
    notes: Vec<String>,
}

impl<'a> Exports<'a> {
    fn toolkit(&self) -> &'a Toolkit {
        &self.plan.decisions().toolkit
    }

    fn has(&self, name: &str) -> bool {
        self.variables.iter().any(|(other, _)| *other == name)
    }

    fn set(&mut self, name: &'static str, value: String) {
        if !self.has(name) {
            self.variables.push((name, value));
        }
    }

    fn set_path(&mut self, name: &'static str, path: &Path) {
        self.set(name, path.to_string_lossy().into_owned());
    }

    fn add(&mut self, tool: Tool) -> Result<()> {
        let (plan, toolkit) = (self.plan, self.toolkit());
        let pairs = plan.decisions().gencodes();
        match tool {
            Tool::Cmake => {
                let list = lists::cmake(&pairs, &mut self.notes);
                self.set("CUDAARCHS", list);
                self.set_path("CUDACXX", plan.nvcc());
                if let Some(compiler) = plan.host_compiler() {
                    self.set_path("CUDAHOSTCXX", compiler);
                }
                self.cmake_libraries();
            }
            Tool::Torch => {
                let list = lists::torch(&pairs, &toolkit.targets, &mut self.notes);
                self.set("TORCH_CUDA_ARCH_LIST", list);
                self.set_path("CUDA_HOME", toolkit.public_root());
            }
            Tool::Triton => self.triton()?,
            Tool::Candle => {
                let gpus = self.facts.gpus.capabilities();
                let target = lists::candle(&pairs, &gpus, &mut self.notes);
                self.variables.extend(target.map(|target| ("CUDA_COMPUTE_CAP", target)));
                self.set_path("NVCC", plan.nvcc());
            }
            Tool::EcGpu => self.ec_gpu()?,
            Tool::Cust => self.driver_library()?,
        }
        Ok(())
    }

    /// CMake tests nvcc by linking with it, and nvcc 13.0 from a wheel looks in a missing `lib64`.
    fn cmake_libraries(&mut self) {
        let root = &self.toolkit().root;
        let exists = |path| self.reader.exists(&root.join(path));
        if exists("lib/libcudart_static.a") && !exists("lib64") && !exists("targets") {
            let own = shell_word(&format!("-L{}", root.join("lib").display()));
            let given = self.reader.var("CUDAFLAGS").unwrap_or_default();
            let others = given.to_string_lossy().replace(&own, "");
            self.set("CUDAFLAGS", format!("{own} {}", others.trim()).trim_end().to_owned());
        }
    }

    fn triton(&mut self) -> Result<()> {
        let ptxas = self.toolkit().ptxas.as_ref().ok_or_else(|| {
            Error::new("there is no ptxas to give Triton").hint("set CUBUILD_PTXAS to one")
        })?;
        self.set_path("TRITON_PTXAS_PATH", &ptxas.path);
        self.set_path("TRITON_PTXAS_BLACKWELL_PATH", &ptxas.path);
        if ptxas.version.major() >= 13 {
            self.notes.push(format!(
                "Triton before 3.5 refuses the ptxas of CUDA {}; `cubuild doctor` checks yours",
                ptxas.version
            ));
        }
        Ok(())
    }

    /// ec-gpu-gen's nvcc is the one on PATH.
    fn ec_gpu(&mut self) -> Result<()> {
        self.set("EC_GPU_CUDA_NVCC_ARGS", ec_gpu_args(self.plan));

        let (reader, bin) = (self.reader, self.toolkit().public_root().join("bin"));
        let first = reader.which("nvcc").and_then(|nvcc| reader.real_path(nvcc.parent()?));
        if first.is_none() || first != reader.real_path(&bin) {
            let old = reader.var("PATH").filter(|old| !old.is_empty());
            let folders = [bin].into_iter().chain(old.iter().flat_map(std::env::split_paths));
            let path = std::env::join_paths(folders).map_err(|cause| {
                Error::new(format!("ec-gpu needs nvcc on PATH, which cannot hold it: {cause}"))
            })?;
            self.set_path("PATH", path.as_ref());
        }
        self.driver_library()
    }

    /// cust and rust-gpu-tools link `libcuda.so`, and look for it under a toolkit's root.
    fn driver_library(&mut self) -> Result<()> {
        let root = self.toolkit().public_root().to_owned();
        if cfg!(windows) {
            self.set_path("CUDA_PATH", &root);
            return Ok(());
        }
        if self.has(cust::VARIABLE) {
            return Ok(());
        }
        let has_library = cust::library_in(self.reader, &cust::folders_under(self.reader, &root));
        let root = match has_library {
            Some(_) if !self.facts.cargo.is_cross() => root,
            _ => stub::provide(self.toolkit(), &home(&System)?)?,
        };
        if root.to_string_lossy().contains(':') {
            return Err(Error::new(format!("{} cannot hold `{}`", cust::VARIABLE, root.display()))
                .hint("a `:` separates its folders; set CUBUILD_HOME to a path without one"));
        }
        self.set_path(cust::VARIABLE, &root);
        let stubs = root.join(stub::FOLDER);
        if !cust::has_driver(self.reader) && self.reader.exists(&stubs.join(stub::SONAME)) {
            self.notes.push(format!(
                "with no driver, a program that links libcuda starts only under \
                 LD_LIBRARY_PATH={}, and then finds no GPU",
                shell_word(&stubs.to_string_lossy())
            ));
        }
        Ok(())
    }
}

/// The value of the variable that replaces all of ec-gpu-gen's arguments.
pub fn ec_gpu_args(plan: &Plan) -> String {
    let mut words = vec!["--fatbin".to_owned(), "--threads=0".to_owned()];
    words.extend(plan.flags());
    words.extend(plan.host_compiler().map(|cxx| format!("-ccbin={}", cxx.display())));
    join(words.iter().map(|word| escaped(word)), " ")
}

/// A word as ec-gpu-gen's splitter reads it: there a backslash escapes, even inside quotes.
fn escaped(word: &str) -> String {
    let special = |c: char| c.is_whitespace() || matches!(c, '\\' | '"' | '\'');
    word.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}
