//! The `cubuild` command: a thin layer on the library. Data goes to stdout, messages to stderr.

mod audit;
mod cache;
mod check;
mod common;
mod compile;
mod doctor;
mod env;
mod exec;
mod features;
mod inspect;
mod output;
mod pattern;
mod plan;
mod process;
mod progress;
mod redact;
mod status;
#[cfg(test)]
#[path = "../../testing.rs"]
mod testing;
mod timings;
mod toolkit;
mod trial;
mod units;
mod wrap;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use cubuild::Result;
use cubuild::internals::detect::{self, Gpus, Machine, System};

use common::{Common, Hardware, Sources};

const WRAPPER_HELP: &str = "\
As a wrapper of nvcc, used as ccache is:
  cubuild NVCC ARGS...  NVCC is a path, or plain `nvcc` for the toolkit that cubuild chooses";

/// Compile CUDA for the right GPUs, and find out why it does not build or load
#[derive(Parser)]
#[command(name = "cubuild", version, after_help = WRAPPER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Show the toolkits, host compiler, GPUs and driver, and each problem with its fix
    Doctor(Common),
    /// Show which images would be built, and why
    Plan(Sources),
    /// Print the plan's -gencode flags
    Flags(Sources),
    /// Compile sources, as a build script would
    Compile(compile::Args),
    /// Find code that differs between nvcc's passes over a source
    Check(check::Args),
    /// Print the target header, <cubuild/target.h>
    Header(Sources),
    /// List the features that a source can require, and the targets that have them
    Features,
    /// List the device code in a file, and what a GPU would do with it
    Inspect {
        #[command(flatten)]
        args: inspect::Args,
        #[command(flatten)]
        hardware: Hardware,
    },
    /// Print the plan as variables for CMake, PyTorch, Triton, candle, ec-gpu and cust
    Env(env::Args),
    /// Run any build with a toolkit, the plan's architectures and the cache
    Exec(exec::Args),
    /// Show the steps that run or wait now, in every build that shares CUBUILD_HOME
    Status,
    /// List the last build's slowest and largest steps
    Timings(timings::Args),
    /// Install, list and remove toolkits
    Toolkit {
        #[command(flatten)]
        args: toolkit::Args,
        #[command(flatten)]
        hardware: Hardware,
    },
    /// Measure, clear or question the step cache
    #[command(subcommand)]
    Cache(cache::Action),
    /// Print completions for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let ended = match wrap::call_in(&args) {
        Some((nvcc, args)) => wrap::run(&nvcc, args),
        None => run(Cli::parse()),
    };
    ended.unwrap_or_else(|error| {
        eprintln!("error: {}", output::error_text(&error));
        ExitCode::FAILURE
    })
}

fn run(Cli { command, json }: Cli) -> Result<ExitCode> {
    let text = match command {
        Command::Doctor(common) => return output::print(doctor::run(&common, json)?),
        Command::Check(args) => return output::print(check::run(&args, json)?),
        Command::Exec(args) => return exec::run(&args, json),
        Command::Plan(sources) => plan::plan(&sources, json)?,
        Command::Flags(sources) => plan::flags(&sources, json)?,
        Command::Header(sources) => plan::header(&sources)?,
        Command::Compile(args) => compile::run(&args, json)?,
        Command::Features => features::run(json),
        Command::Inspect { args, hardware } => {
            let gpus = Gpus::detect(&System, &hardware.given()?);
            inspect::run(&args, &gpus.capabilities(), gpus.driver, json)?
        }
        Command::Env(args) => env::run(&args, json)?,
        Command::Toolkit { args, hardware } => {
            let context = toolkit::Context {
                home: &detect::home(&System)?,
                json,
                conda_programs: ["MAMBA_EXE", "CONDA_EXE"]
                    .into_iter()
                    .filter_map(|name| System.var(name))
                    .collect(),
                gpus: &|| Ok(Gpus::detect(&System, &hardware.given()?)),
            };
            toolkit::run(&args, &context)?
        }
        Command::Status => status::run(json)?,
        Command::Timings(args) => timings::run(&args, json)?,
        Command::Cache(action) => cache::run(&action, json)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cubuild", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
    };
    output::print(text.into())
}
