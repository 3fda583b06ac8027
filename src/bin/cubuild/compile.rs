//! `cubuild compile`: what `Build` does, without Cargo.

use std::path::PathBuf;

use cubuild::Result;
use cubuild::internals::Destination;
use serde_json::json;

use crate::common::{Sources, print_notes};
use crate::output::json_text;
use crate::plan;
use crate::progress::{Display, Of};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// The name of the Rust module, and of the library
    #[arg(long, default_value = "kernels")]
    name: String,
    /// Report each kernel's registers, spills and shared memory
    #[arg(long)]
    resource_usage: bool,
    /// Write a compile_commands.json for clangd to this file
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
}

/// Returns the products' paths.
pub fn run(args: &Args, json: bool) -> Result<String> {
    let Sources { files, emit, common } = &args.sources;
    let mut build = common.build(files)?;
    if args.resource_usage {
        build.resource_usage(true);
    }
    if let Some(path) = &args.compile_commands {
        build.compile_commands(path);
    }
    let (pipeline, plan) = common.plan_to_compile(&build, (*emit).into())?;
    print_notes(&plan);
    let display = Display::start(pipeline.facts.variables.home.clone(), Of::ThisProcess);
    let produced = cubuild::internals::produce(
        &pipeline,
        &plan,
        &args.name,
        &Destination::folder(&args.output),
    )?;
    drop(display);
    produced.messages.iter().for_each(|message| eprintln!("{message}"));
    let paths = produced.files.iter().map(|path| path.to_string_lossy());
    if !json {
        return Ok(paths.map(|path| format!("{path}\n")).collect());
    }
    let mut described = plan::describe(&plan);
    described["products"] = json!(paths.collect::<Vec<_>>());
    described["steps_run"] = json!(produced.misses);
    Ok(json_text(&described))
}
