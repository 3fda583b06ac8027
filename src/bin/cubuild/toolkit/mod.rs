//! `cubuild toolkit`: toolkits under `CUBUILD_HOME`, installed without root.

mod client;
mod conda;
mod extras;
mod install;
mod release;
mod store;
mod wheels;

use std::ffi::OsString;
use std::path::Path;

use cubuild::internals::detect::Gpus;
use cubuild::internals::text::{join, shell_word};
use cubuild::{Error, Result};
use serde_json::{Value, json};

use crate::output::json_text;
use install::Installation;
use release::Release;
use store::{Channel, Record, Slot};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install a toolkit, and print its folder
    Install {
        /// Such as 12.8 or 13.0.2 [default: one that suits the driver and GPUs, else 13.0]
        version: Option<String>,
        /// Libraries and tools to add, such as cublas,curand
        #[arg(long, value_name = "PARTS")]
        with: Vec<String>,
        /// Where to take it from [default: wheels for CUDA 13 and later]
        #[arg(long, value_name = "SOURCE", ignore_case = true)]
        from: Option<Channel>,
    },
    /// List the toolkits that `install` has put here
    List,
    /// Remove a toolkit that `install` has put here
    Remove {
        /// Such as 12.8
        version: String,
    },
}

/// What the command needs to know of its surroundings.
pub struct Context<'a> {
    /// `CUBUILD_HOME`.
    pub home: &'a Path,
    pub json: bool,
    /// The values of `MAMBA_EXE` and `CONDA_EXE`.
    pub conda_programs: Vec<OsString>,
    /// The GPUs and their driver, for when the choice depends on them.
    pub gpus: &'a dyn Fn() -> Result<Gpus>,
}

/// Returns what goes to standard output.
pub fn run(args: &Args, context: &Context) -> Result<String> {
    let home = context.home;
    match &args.action {
        Action::Install { version, with, from } => {
            let extras = extras::parse_all(with)?;
            let release = match version {
                Some(typed) => typed.parse()?,
                None => {
                    let gpus = (context.gpus)()?;
                    let (version, reason) = release::suggest(gpus.driver, &gpus.capabilities())?;
                    eprintln!("Choosing CUDA {version}: {reason}");
                    Release::from(version)
                }
            };
            let conda_programs = context.conda_programs.clone();
            let on_jetson = cfg!(target_arch = "aarch64") && (context.gpus)()?.is_jetson();
            let slot = Slot::new(home, release.version);
            let record =
                Installation { release, channel: *from, extras, conda_programs, on_jetson }
                    .run(&slot)?;
            let nvcc = shell_word(&slot.nvcc().to_string_lossy());
            eprintln!("To select it over any other toolkit, set CUBUILD_NVCC={nvcc}");
            Ok(if context.json {
                json_text(&describe(&slot, Some(&record)))
            } else {
                format!("{}\n", slot.root.display())
            })
        }
        Action::List => list(home, context.json),
        Action::Remove { version } => remove(home, version.parse()?).map(|()| String::new()),
    }
}

fn describe(slot: &Slot, record: Option<&Record>) -> Value {
    json!({
        "version": record.map_or(slot.version.into(), |record| record.release).to_string(),
        "root": slot.root.to_string_lossy(),
        "nvcc": slot.nvcc().to_string_lossy(),
        "whole": record.is_some(),
        "source": record.map(|record| record.channel.to_string()),
        "with": record.map_or(&[][..], |record| &record.extras),
    })
}

fn list(home: &Path, json: bool) -> Result<String> {
    let slots = Slot::all(home)?;
    let toolkits = slots.iter().map(|slot| {
        let record = slot.record().ok().flatten();
        (slot, record.filter(|_| install::lost_file(&slot.root).is_none()))
    });
    if json {
        let toolkits: Vec<_> =
            toolkits.map(|(slot, record)| describe(slot, record.as_ref())).collect();
        return Ok(json_text(&json!({ "toolkits": toolkits })));
    }
    if slots.is_empty() {
        eprintln!("No toolkit is installed in {}; run `cubuild toolkit install`", home.display());
    }
    let rows = toolkits.map(|(slot, record)| {
        let root = slot.root.display();
        match record {
            Some(Record { release, channel, extras }) => {
                let with = if extras.is_empty() { "" } else { "  with " };
                format!("{release:8}{channel:13}{root}{with}{}\n", extras.join(", "))
            }
            None => format!("{:8}{:13}{root}\n", Release::from(slot.version), "incomplete"),
        }
    });
    Ok(rows.collect())
}

fn remove(home: &Path, release: Release) -> Result<()> {
    let slot = Slot::new(home, release.version);
    let installed = slot.record().ok().flatten().map(|record| record.release);
    if !slot.is_used() || installed.is_some_and(|installed| !installed.agrees_with(release)) {
        let versions = join(Slot::all(home)?.iter().map(|slot| slot.version), ", ");
        return Err(Error::new(format!("CUDA {release} is not installed in {}", home.display()))
            .detail("installed", if versions.is_empty() { "nothing" } else { &versions })
            .hint("`cubuild toolkit list` shows what can be removed"));
    }
    slot.lock()?.clear()?;
    eprintln!("Removed CUDA {}", installed.unwrap_or(release));
    Ok(())
}
