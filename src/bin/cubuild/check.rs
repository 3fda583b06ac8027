//! `cubuild check`: where nvcc's passes over a source disagree.

use std::path::PathBuf;

use cubuild::Result;
use serde_json::{Map, Value, json};

use crate::common::{Common, Emit, print_notes};
use crate::output::{Answer, json_text};

#[derive(clap::Args)]
pub struct Args {
    /// The sources
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What they are built as; only a library has a host pass
    #[arg(long, value_name = "KIND", default_value = "lib", ignore_case = true)]
    emit: Emit,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args, json: bool) -> Result<Answer> {
    let build = args.common.build(&args.files)?;
    let (pipeline, plan) = args.common.plan_to_compile(&build, args.emit.into())?;
    print_notes(&plan);
    let checked = cubuild::internals::check(&pipeline, &plan)?;
    checked.notes.iter().for_each(|note| eprintln!("note: {note}"));
    let (errors, all) = (checked.errors(), checked.findings.len());
    if !json {
        let counted = |count: usize, what: &str| {
            format!("{count} {what}{}", if count == 1 { "" } else { "s" })
        };
        let mut text: String = checked.reports().map(|report| report + "\n\n").collect();
        if all > 0 {
            text +=
                &format!("{}, {}\n", counted(errors, "error"), counted(all - errors, "warning"));
        }
        return Ok(Answer { text, success: errors == 0 });
    }
    let findings = checked.findings.iter().map(|(finding, stops)| {
        let details =
            finding.details.iter().map(|(label, value)| (label.replace(' ', "_"), json!(value)));
        json!({
            "level": if *stops { "error" } else { "warning" },
            "kind": finding.kind.name(),
            "file": finding.place.file,
            "line": finding.place.line,
            "message": finding.message,
            "details": details.collect::<Map<String, Value>>(),
            "hints": finding.hints,
        })
    });
    let text =
        json_text(&json!({ "findings": findings.collect::<Vec<_>>(), "notes": checked.notes }));
    Ok(Answer { text, success: errors == 0 })
}
