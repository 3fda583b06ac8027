//! Hands steps to `CUBUILD_LAUNCHER`, a compiler cache such as sccache.
//!
//! sccache fails on nvcc with several architectures, but caches and distributes cicc and ptxas
//! when it is given them directly. Those are also nearly all of a build's time.

use std::process::Command;
use std::sync::atomic::Ordering;

use super::module_id;
use super::workdir::Workdir;
use crate::cache::STAND_IN;
use crate::nvcc::dryrun::{Phase, Step};
use crate::nvcc::intermediates;
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::text::truncate;
use crate::util::{files, process};

/// The step's messages, if the launcher ran it. Otherwise it is still to be run.
pub fn run(dir: &Workdir<'_>, step: &Step, args: &[String]) -> Option<String> {
    let context = dir.context;
    let (launcher, own_args) = context.job.facts.variables.compiler_launcher.split_first()?;
    let is_heavy = matches!(step.phase, Phase::FrontEnd(_) | Phase::Assemble(_));
    // The launcher does not know of LTO's extra output, and line tables name the checkout.
    let fits = is_heavy && !context.job.lto && !dir.runs_in_checkout(step);
    if !fits || context.launcher_failed.load(Ordering::Relaxed) {
        return None;
    }
    let launch = |args: &[String]| {
        let plain = dir.command(step, &input_last(step, args));
        let mut command = Command::new(launcher);
        command.args(own_args).arg(plain.get_program()).args(plain.get_args());
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        // The launcher may start a server, which must not get the scratch folder for TMPDIR.
        context.watchdog.adopt(&mut command);
        process::run(command.current_dir(&dir.folder))
    };
    let ran = match launch_portably(dir, step, args, launch)? {
        Ok(_) if depends_on_folders(dir, step) => launch(args),
        ran => ran,
    };
    let wrote_all = || step.outputs.iter().all(|name| dir.folder.join(name).exists());
    match ran {
        Ok(messages) if wrote_all() => Some(dir.paths.restore(&messages)),
        failed => {
            // If the source is at fault, the plain run fails too and this note is never shown.
            let said = failed
                .map_or_else(|f| f.ending.unwrap_or(f.output), |_| "an output is missing".into());
            context.launcher_failed.store(true, Ordering::Relaxed);
            context.note(format!(
                "CUBUILD_LAUNCHER failed, so the build goes on without it: {}",
                truncate(said.trim())
            ));
            None
        }
    }
}

/// Whether a front end's result holds a stand-in, or the checksum of one.
fn depends_on_folders(dir: &Workdir<'_>, step: &Step) -> bool {
    let Phase::FrontEnd(arch) = step.phase else { return false };
    let lowered = files::read(&dir.folder.join(intermediates::lowered(arch))).unwrap_or_default();
    let id = step.outputs.iter().find(|name| name.ends_with("module_id"));
    contains(&lowered, STAND_IN.as_bytes())
        || id.is_some_and(|id| module_id::depends_on_path(dir, step, id).unwrap_or(true))
}

/// Launches the step with stand-ins for this build's folders, which would spoil every key.
fn launch_portably<T>(
    dir: &Workdir<'_>,
    step: &Step,
    args: &[String],
    launch: impl Fn(&[String]) -> T,
) -> Option<T> {
    let Phase::FrontEnd(arch) = step.phase else { return Some(launch(args)) };
    let path = dir.folder.join(intermediates::device_pass(arch));
    let text = files::read(&path).ok()?;
    files::publish(&path, dir.paths.normalize_markers(&text)).ok()?;
    let result = launch(&args.iter().map(|arg| dir.paths.normalize(arg)).collect_vec());
    files::publish(&path, &text).ok()?;
    for name in step.outputs.iter().filter(|name| intermediates::has_line_markers(name)) {
        let path = dir.folder.join(name);
        if let Ok(text) = files::read(&path) {
            files::publish(&path, dir.paths.restore_markers(&text)).ok()?;
        }
    }
    Some(result)
}

/// sccache 0.11 takes the word before `-o` for the input, and CUDA 13.5 puts a flag there.
fn input_last(step: &Step, args: &[String]) -> Vec<String> {
    let mut args = args.to_vec();
    let is_input = |arg: &String| {
        step.inputs.iter().any(|name| !name.contains("module_id") && arg.ends_with(name))
    };
    if let (Some(input), Some(output)) =
        (args.iter().position(is_input), args.iter().position(|arg| arg == "-o"))
    {
        args.get_mut(input..output).into_iter().for_each(|between| between.rotate_left(1));
    }
    args
}
