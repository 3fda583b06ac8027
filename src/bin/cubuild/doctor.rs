//! `cubuild doctor`: the machine as cubuild sees it, and each problem with its fix.

use std::fmt::Write;

use cubuild::internals::detect::{Candidate, Facts, Reader, Stage, System, Toolkit, saved};
use cubuild::internals::plan::Output;
use cubuild::internals::text::join;
use cubuild::{Error, Plan, Result};
use serde_json::{Value, json};

use crate::audit::Audit;
use crate::common::Common;
use crate::output::{Answer, json_text};
use crate::{redact, trial};

/// Something wrong with the machine.
pub struct Problem {
    pub error: Error,
    /// Whether it keeps cubuild from building.
    pub fatal: bool,
}

pub fn run(common: &Common, json: bool) -> Result<Answer> {
    let build = common.build(&[])?;
    let mut pipeline = common.begin(&build, Output::Fatbin)?;
    let planned = common.detect(&mut pipeline, true).and_then(|()| pipeline.plan());
    let (facts, plan) = (&pipeline.facts, planned.as_ref().ok());
    let reader = &Reader::new(&System);

    let tried = match &planned {
        Ok(plan) if common.is_replay() => {
            plan.decisions().toolkit.host_for(&pipeline.request.flags).map(|_| Vec::new())
        }
        Ok(plan) => trial::run(common, &pipeline, plan),
        Err(error) => Err(error.clone()),
    };
    let mut problems: Vec<Problem> = match tried {
        Ok(warnings) => warnings.into_iter().map(|error| Problem { error, fatal: false }).collect(),
        Err(error) => vec![Problem { error, fatal: true }],
    };
    problems.extend(facts.gpus.problem.clone().map(|error| Problem { error, fatal: false }));
    // Saved facts say nothing of Python or cust.
    let audit = (!common.is_replay()).then(|| Audit::take(reader, facts));
    let warnings = audit.iter().flat_map(|audit| audit.warnings.iter().cloned());
    problems.extend(warnings.map(|error| Problem { error, fatal: false }));

    // With no plan, the toolkit that came closest is still worth showing.
    let toolkit = plan.map(|plan| &plan.decisions().toolkit);
    let toolkit =
        toolkit.or_else(|| facts.candidates.iter().find_map(|found| found.toolkit.as_ref().ok()));
    let text = match json {
        true => {
            let mut described = describe(facts, toolkit, plan, &problems);
            audit.iter().for_each(|audit| audit.describe(&mut described));
            json_text(&redact::report(described, reader))
        }
        false => report(facts, toolkit, plan, audit.as_ref(), &problems),
    };
    Ok(Answer { text, success: problems.iter().all(|problem| !problem.fatal) })
}

fn describe(
    facts: &Facts,
    toolkit: Option<&Toolkit>,
    plan: Option<&Plan>,
    problems: &[Problem],
) -> Value {
    let version = |stage: &Option<Stage>| stage.as_ref().map(|stage| stage.version.to_string());
    let describe_toolkit = |toolkit: &Toolkit| {
        json!({
            "nvcc": toolkit.nvcc.path.to_string_lossy(),
            "version": toolkit.version().to_string(),
            "front_end_version": version(&toolkit.front_end),
            "ptxas_version": version(&toolkit.ptxas),
            "ptxas": toolkit.ptxas.as_ref().map(|stage| stage.path.to_string_lossy()),
            "host_compiler": toolkit.host.as_ref().ok().map(|host| host.program.to_string_lossy()),
        })
    };
    let others = facts.candidates.iter().filter_map(|found| found.toolkit.as_ref().ok());
    let gpus = facts
        .gpus
        .found
        .iter()
        .map(|gpu| json!({ "capability": gpu.capability.to_string(), "name": gpu.name }));
    let problems = problems.iter().map(|Problem { error, fatal }| {
        json!({ "message": error.message(), "hints": error.hints(), "fatal": fatal, "text": error.to_string() })
    });
    json!({
        "toolkit": toolkit.map(describe_toolkit),
        "toolkits": others.map(describe_toolkit).collect::<Vec<_>>(),
        "gpus": gpus.collect::<Vec<_>>(),
        "driver": { "cuda": facts.gpus.driver.map(|level| level.to_string()), "version": facts.gpus.driver_version },
        "plan": plan.map(crate::plan::describe),
        "problems": problems.collect::<Vec<_>>(),
        "facts": saved::Saved::of(facts),
    })
}

fn report(
    facts: &Facts,
    chosen: Option<&Toolkit>,
    plan: Option<&Plan>,
    audit: Option<&Audit>,
    problems: &[Problem],
) -> String {
    let mut text = String::from("toolkits\n");
    for found in &facts.candidates {
        let is_chosen = found
            .toolkit
            .as_ref()
            .is_ok_and(|toolkit| chosen.is_some_and(|c| c.nvcc.path == toolkit.nvcc.path));
        text += &toolkit_lines(found, is_chosen, plan.is_some());
    }
    if facts.candidates.is_empty() {
        text += "  none\n";
    }
    let gpus = facts
        .gpus
        .found
        .iter()
        .map(|gpu| format!("{} {}", gpu.capability, gpu.name.as_deref().unwrap_or_default()));
    let gpus = join(gpus.map(|gpu| gpu.trim_end().to_owned()), "\n  ");
    let _ = writeln!(text, "GPUs\n  {}", if gpus.is_empty() { "none" } else { &gpus });
    let driver = match (&facts.gpus.driver_version, facts.gpus.driver) {
        (Some(version), Some(level)) => format!("{version}, for CUDA {level}"),
        (None, Some(level)) => format!("for CUDA {level}"),
        (Some(version), None) => format!("{version}, for an unknown CUDA release"),
        (None, None) => "none found".to_owned(),
    };
    let _ = writeln!(text, "driver\n  {driver}");
    if let Some(plan) = plan {
        let _ = writeln!(
            text,
            "plan\n  {}, from {}",
            join(plan.images(), " "),
            plan.decisions().asked_by
        );
        plan.notes().iter().for_each(|note| _ = writeln!(text, "  note: {note}"));
    }
    text.extend(audit.map(Audit::text));
    for Problem { error, fatal } in problems {
        let _ = writeln!(
            text,
            "\n{}: {}",
            if *fatal { "error" } else { "warning" },
            crate::output::error_text(error)
        );
    }
    if problems.is_empty() {
        text += "\nNo problem was found.\n";
    }
    text
}

fn toolkit_lines(found: &Candidate, is_chosen: bool, is_planned: bool) -> String {
    let place = format!("{} ({})", found.nvcc.display(), found.origin);
    let toolkit = match &found.toolkit {
        Ok(toolkit) => toolkit,
        Err(error) => return format!("  {place}: {}\n", error.message()),
    };
    let mark = if is_chosen && is_planned { '*' } else { ' ' };
    let mut text = format!("{mark} CUDA {}, {place}\n", toolkit.version());
    if is_chosen {
        for (name, stage) in [
            ("nvcc", Some(&toolkit.nvcc)),
            ("front end", toolkit.front_end.as_ref()),
            ("ptxas", toolkit.ptxas.as_ref()),
        ] {
            let about = stage.map_or("not found".to_owned(), |stage| {
                format!("{:<9} {}", stage.build, stage.path.display())
            });
            let _ = writeln!(text, "    {name:<14} {about}");
        }
        let host = toolkit
            .host
            .as_ref()
            .map_or_else(|error| error.message().to_owned(), ToString::to_string);
        let _ = writeln!(
            text,
            "    {:<14} {host}\n    {:<14} {}",
            "host compiler",
            "builds",
            join(&toolkit.targets, " ")
        );
        if let Some(targets) = &toolkit.other_ptxas_targets {
            let _ = writeln!(text, "    {:<14} {}", "CUBUILD_PTXAS", join(targets, " "));
        }
    }
    text
}
