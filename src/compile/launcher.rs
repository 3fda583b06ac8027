//! Hands steps to `CUBUILD_LAUNCHER`, a compiler cache such as sccache.
//!
//! sccache fails on nvcc with several architectures, but caches and distributes cicc and ptxas
//! when it is given them directly. Those are also nearly all of a build's time.

use std::process::Command;
use std::sync::atomic::Ordering;

use super::artifact;
use super::bytes::contains;
use super::dryrun::{Kind, Step};
use super::process;
use super::roots::STAND_IN;
use super::unit::UnitBuild;
use crate::util::files;
use crate::util::text::truncate;

impl UnitBuild<'_> {
    /// The step's messages, if the launcher ran it. Otherwise it is still to be run.
    pub(super) fn run_by_launcher(&self, step: &Step, args: &[String]) -> Option<String> {
        let context = self.context;
        let (launcher, own_args) = context.job.facts.variables.launcher.split_first()?;
        let is_heavy = matches!(step.kind, Kind::FrontEnd(_) | Kind::Assemble(_));
        // The launcher does not know of LTO's extra output, and line tables name the checkout.
        let fits = is_heavy && !context.job.lto && !self.runs_in_checkout(step);
        if !fits || context.launcher_failed.load(Ordering::Relaxed) {
            return None;
        }
        let launch = |args: &[String]| {
            let plain = self.command(step, &input_last(step, args));
            let mut command = Command::new(launcher);
            command.args(own_args).arg(plain.get_program()).args(plain.get_args());
            command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
            process::run(command.current_dir(&self.folder))
        };
        let ran = match self.launch_portably(step, args, launch)? {
            Ok(_) if self.depends_on_folders(step) => launch(args),
            ran => ran,
        };
        let wrote_all = || step.outputs.iter().all(|name| self.folder.join(name).exists());
        match ran {
            Ok(messages) if wrote_all() => Some(self.roots.reveal(&messages)),
            failed => {
                // If the source is at fault, the plain run fails too and this note is never shown.
                let said = failed.map_or_else(
                    |f| f.ending.unwrap_or(f.output),
                    |_| "an output is missing".into(),
                );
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
    fn depends_on_folders(&self, step: &Step) -> bool {
        let Kind::FrontEnd(arch) = step.kind else { return false };
        let lowered = files::read(&self.folder.join(artifact::lowered(arch))).unwrap_or_default();
        let id = step.outputs.iter().find(|name| name.ends_with("module_id"));
        contains(&lowered, STAND_IN.as_bytes())
            || id.is_some_and(|id| self.path_is_used(step, id).unwrap_or(true))
    }

    /// Launches the step with stand-ins for this build's folders, which would spoil every key.
    fn launch_portably<T>(
        &self,
        step: &Step,
        args: &[String],
        launch: impl Fn(&[String]) -> T,
    ) -> Option<T> {
        let Kind::FrontEnd(arch) = step.kind else { return Some(launch(args)) };
        let path = self.folder.join(artifact::device_pass(arch));
        let text = files::read(&path).ok()?;
        files::publish(&path, self.roots.hide_in_markers(&text)).ok()?;
        let result = launch(&args.iter().map(|arg| self.roots.hide(arg)).collect::<Vec<_>>());
        files::publish(&path, &text).ok()?;
        for name in step.outputs.iter().filter(|name| artifact::has_line_markers(name)) {
            let path = self.folder.join(name);
            if let Ok(text) = files::read(&path) {
                files::publish(&path, self.roots.reveal_in_markers(&text)).ok()?;
            }
        }
        Some(result)
    }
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
