//! What an output does: compile its sources, take its prebuilt modules, or skip.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use super::pipeline::Pipeline;
use super::prebuilt::{Current, Duty, Folder, variable_folders};
use super::units;
use crate::cargo::Directives;
use crate::detect::{System, Variable, compiler_flags};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Images, Plan, install_hint, is_portable};
use crate::util::packaged;
use crate::util::text::{join, truncate, unwrapped};

/// `SKIPPED` where `toolkit_optional` found no toolkit.
const NO_TOOLKIT: &str = "toolkit_optional";
const UPDATE: &str =
    "in the crate's own checkout, build with CUBUILD_UPDATE=1, and commit the folder";

pub(super) enum Choice {
    Compile(Plan, Option<Duty>),
    Reuse(Plan, Box<Current>),
    /// With the cause, as the Rust module's `SKIPPED` gives it.
    Skip(String),
}

/// What the variables ask of a crate with prebuilt modules.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Use,
    Off,
    Update,
    Verify,
}

pub(super) fn choose(
    pipeline: &mut Pipeline<'_>,
    name: &str,
    directives: &mut Directives,
) -> Result<Choice> {
    directives.watch(pipeline.settings.manifest.clone());
    let folder = Folder::of(pipeline, name)?;
    directives.watch(folder.iter().map(|folder| folder.path.clone()));
    let mode = mode(pipeline)?;
    if let Some(variable) = pipeline.facts.variables.skip {
        if mode == Mode::Verify && folder.is_some() {
            let message =
                format!("{variable} keeps the prebuilt modules of `{name}` from being verified");
            return Err(Error::new(message).hint(format!("unset {variable} or CUBUILD_PREBUILT")));
        }
        return Ok(Choice::Skip(variable.to_owned()));
    }
    units::check_sources(pipeline)?;
    match folder.filter(|_| mode != Mode::Off) {
        Some(folder) => with_prebuilt(pipeline, name, folder, mode, directives),
        None => from_source(pipeline, name, None, directives),
    }
}

fn with_prebuilt(
    pipeline: &mut Pipeline<'_>,
    name: &str,
    folder: Folder,
    mode: Mode,
    directives: &mut Directives,
) -> Result<Choice> {
    pipeline.compiler_flags = compiler_flags(&System, &mut pipeline.facts)?;
    if mode == Mode::Update {
        let plan = plan_update(pipeline, directives)?;
        return Ok(Choice::Compile(plan, Some(Duty::Write(folder))));
    }
    if pipeline.facts.variables.update {
        directives.warn(
            "note: the prebuilt modules are not updated, as Cargo made this copy of the crate",
        );
    }
    let unusable =
        |cause: Error| cause.about(&format!("the prebuilt modules of `{name}` cannot be used"));
    let record = folder.record();
    directives.watch(record.iter().flat_map(|record| record.inputs.paths(&folder.roots)));
    directives.watch(pipeline.flags.files.clone());
    directives.watch(variable_folders(pipeline).into_iter().map(|(_, folder)| folder));
    let current = match record.and_then(|record| Current::open(pipeline, &folder, record)) {
        Ok(current) => current,
        Err(cause) if mode == Mode::Verify => return Err(unusable(cause).hint(UPDATE)),
        // Its author's toolkit would hide what every user without one will meet.
        Err(cause) if is_being_packaged(pipeline) => {
            return Err(unusable(cause)
                .detail("in", "the copy that `cargo package` made")
                .hint("`cargo package --list` shows what it holds: `.gitignore`, `include` and `exclude` decide that")
                .hint(UPDATE)
                .hint("or, to package it as it is, set CUBUILD_PREBUILT=off"));
        }
        Err(cause) => {
            let choice =
                from_source(pipeline, name, Some(unusable(cause).hint(UPDATE)), directives)?;
            // Cargo sees a missing folder arrive only if it reruns the script every time.
            let may_arrive = !folder.path.exists() && packaged::root_of(&folder.path).is_none();
            if may_arrive && matches!(choice, Choice::Skip(_)) {
                directives.extend(vec![format!("rerun-if-changed={}", folder.path.display())]);
            }
            return Ok(choice);
        }
    };
    pipeline.detect_gpus(&System)?;
    let plan = match current.record.images.serve(&pipeline.request, &pipeline.facts) {
        Ok(plan) => plan,
        Err(cause) if mode == Mode::Verify => return Err(unusable(cause)),
        Err(cause) => return from_source(pipeline, name, Some(unusable(cause)), directives),
    };
    if mode == Mode::Verify {
        let plan = with_recorded_toolkit(pipeline, plan, name, directives)?;
        return Ok(Choice::Compile(plan, Some(Duty::Compare(folder, Box::new(current)))));
    }
    if plan.0.driver_too_old
        && let Ok(own) = settle(pipeline, directives)
        && !own.0.driver_too_old
    {
        return Ok(Choice::Compile(own, None));
    }
    directives.depend_on(&pipeline.facts, Some(&plan));
    if pipeline.reports_resources() {
        directives
            .warn("note: the modules are prebuilt: for their resources, set CUBUILD_PREBUILT=off");
    }
    Ok(Choice::Reuse(plan, Box::new(current)))
}

fn mode(pipeline: &Pipeline<'_>) -> Result<Mode> {
    let (variables, cargo) = (&pipeline.facts.variables, &pipeline.facts.cargo);
    // CUBUILD_UPDATE must not change a dependency's files.
    let updates = variables.update
        && pipeline.settings.prebuilt.is_some()
        && packaged::root_of(&cargo.current_dir).is_none();
    let typed = variables.prebuilt.as_deref().unwrap_or("on");
    match (&*unwrapped(typed).to_ascii_lowercase(), updates) {
        ("verify", true) => Err(Error::new(
            "CUBUILD_UPDATE=1 would replace the modules that CUBUILD_PREBUILT=verify is to check",
        )
        .hint("unset one of them")),
        ("verify", false) => Ok(Mode::Verify),
        ("1" | "on" | "true" | "yes" | "0" | "off" | "false" | "no", true) => Ok(Mode::Update),
        ("1" | "on" | "true" | "yes", _) => Ok(Mode::Use),
        ("0" | "off" | "false" | "no", _) => Ok(Mode::Off),
        _ => Err(Error::new(format!("CUBUILD_PREBUILT=\"{}\" is not understood", truncate(typed)))
            .hint("set it to `on`, `off` or `verify`")),
    }
}

/// Whether this is the build with which `cargo package` and `cargo publish` try a crate.
fn is_being_packaged(pipeline: &Pipeline<'_>) -> bool {
    let folder = &pipeline.facts.cargo.current_dir;
    packaged::root_of(folder) == Some(folder)
        && folder.parent().is_some_and(|above| above.ends_with("package"))
}

/// `unusable` says why the prebuilt modules do not do.
fn from_source(
    pipeline: &mut Pipeline<'_>,
    name: &str,
    unusable: Option<Error>,
    directives: &mut Directives,
) -> Result<Choice> {
    let planned = settle(pipeline, directives);
    let lacks_toolkit = planned.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoToolkit);
    let skips = lacks_toolkit && pipeline.settings.toolkit_optional;
    if let Some(cause) = unusable.as_ref().filter(|_| skips || planned.is_ok()) {
        directives.warn(&format!("note: {}", cause.message()));
    }
    let error = match (planned, unusable) {
        (Ok(plan), _) => return Ok(Choice::Compile(plan, None)),
        (_, cause) if skips => {
            directives.warn(&format!("note: no CUDA toolkit was found, so `{name}` holds no code"));
            // Cargo hides a dependency's notes, so the program has to give the cause.
            let with_cause = |cause: Error| format!("{NO_TOOLKIT}: {}", cause.message());
            return Ok(Choice::Skip(cause.map_or(NO_TOOLKIT.to_owned(), with_cause)));
        }
        (Err(error), Some(cause)) if lacks_toolkit => {
            let both = cause.detail("and", "no CUDA toolkit was found to compile the sources");
            error.hints().iter().fold(both.of_kind(ErrorKind::NoToolkit), Error::hint)
        }
        (Err(error), Some(cause)) if !cause.message().ends_with(error.message()) => {
            error.detail("compiling because", cause.message())
        }
        (Err(error), _) => error,
    };
    Err(match lacks_toolkit {
        true => error.hint("or set CUBUILD_SKIP=1 to type-check the Rust without compiling CUDA"),
        false => error,
    })
}

/// The plan for modules that are to serve other machines than this one.
fn plan_update(pipeline: &mut Pipeline<'_>, directives: &mut Directives) -> Result<Plan> {
    let own = pipeline.request.archs.get_or_insert("portable".to_owned()).clone();
    let (mut plan, mut added) = (settle(pipeline, directives)?, Vec::new());
    // `portable` gives 89 the code for 80, which would not serve a source that prefers FP8.
    let widens = is_portable(&pipeline.request, &pipeline.facts);
    while widens && let Some(chip) = Images::of(&plan).first_underserved(&pipeline.request, &added)
    {
        added.push(chip);
        override_list(
            pipeline,
            &format!("portable;{}", join(added.iter().map(|it| it.number()), ";")),
        );
        plan = pipeline.plan()?;
    }
    let is_deliberate = pipeline.settings.archs.is_none() && plan.origin() == "CUBUILD_ARCHS";
    if !is_deliberate && Images::of(&plan).serve_list(&pipeline.request, &own) == Some(false) {
        let asked_by = &plan.0.asked_by;
        directives.warn(&format!("the prebuilt modules follow {asked_by}, and do not serve `{own}`: unset it, and update again"));
    }
    Ok(plan)
}

fn override_list(pipeline: &mut Pipeline<'_>, list: &str) {
    let list = Variable { name: "CUBUILD_ARCHS".to_owned(), value: list.to_owned() };
    pipeline.facts.variables.lists.insert(0, list);
}

/// `recorded`, with this machine's toolkit of the same release.
fn with_recorded_toolkit(
    pipeline: &mut Pipeline<'_>,
    mut recorded: Plan,
    name: &str,
    directives: &mut Directives,
) -> Result<Plan> {
    let release = recorded.cuda_version();
    pipeline.request.cuda = format!("={release}").parse().ok();
    // Only the toolkit is taken from this plan.
    override_list(pipeline, "portable");
    let plan = settle(pipeline, directives).map_err(|error| {
        let build = &recorded.0.toolkit.nvcc.build;
        let message =
            format!("the prebuilt modules of `{name}` can only be verified with CUDA {release}");
        let mut whole = Error::new(message)
            .of_kind(error.kind())
            .detail("prebuilt by", format!("nvcc {build}"));
        whole = match error.detail_of("toolkit") {
            Some(toolkit) if error.message().contains(&format!("={release}")) => {
                whole.detail("selected", toolkit)
            }
            _ => whole.detail("cause", error.message()),
        };
        let whole =
            if error.kind() == ErrorKind::NoToolkit { install_hint(whole, release) } else { whole };
        error.hints().iter().fold(whole, Error::hint)
    })?;
    (recorded.0.toolkit, recorded.0.toolkit_origin) = (plan.0.toolkit, plan.0.toolkit_origin);
    Ok(recorded)
}

/// Finds the toolkit and plans with it, and tells Cargo what that depended on.
pub(super) fn settle(pipeline: &mut Pipeline<'_>, directives: &mut Directives) -> Result<Plan> {
    directives.watch(pipeline.settings.manifest.iter().chain(&pipeline.flags.files).cloned());
    let planned = pipeline.detect(&System, false).and_then(|()| pipeline.plan());
    // Cargo can watch the folder of installed toolkits only if it exists, and reruns if it is new.
    if let Some(home) = pipeline.facts.variables.home.as_ref().filter(|_| planned.is_err()) {
        let folder = home.join("toolkits");
        if !folder.exists() && fs::create_dir_all(&folder).is_ok() {
            let long_ago = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
            let _ = File::open(folder).and_then(|folder| folder.set_modified(long_ago));
        }
    }
    directives.depend_on(&pipeline.facts, planned.as_ref().ok());
    planned
}
