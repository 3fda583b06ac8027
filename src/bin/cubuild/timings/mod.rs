//! `cubuild timings`: what the last build's steps cost.

mod timeline;

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::PathBuf;

use cubuild::internals::detect::{self, System};
use cubuild::internals::files;
use cubuild::internals::running::timings::{self, Timing};
use cubuild::{Error, Result};
use serde_json::json;

use crate::output::json_text;
use crate::units::{seconds, size, time};

const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Draw a timeline as one HTML page, in FILE or on standard output
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    html: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<String> {
    if json && args.html.is_some() {
        return Err(Error::new("`--json` and `--html` exclude each other"));
    }
    let home = detect::home(&System)?;
    let mut steps = timings::latest(&home);
    steps.sort_by_key(|step| (step.cached, Reverse(step.cost.time)));
    let start = steps.iter().map(|step| step.cost.started).min().unwrap_or(0);
    steps.iter_mut().for_each(|step| step.cost.started -= start);
    if json {
        let step = |Timing { source, step, cost, cached }: &Timing| {
            json!({
                "source": source, "step": step, "seconds": seconds(cost.time), "peak_bytes": cost.peak,
                "cached": cached, "start_seconds": seconds(cost.started),
            })
        };
        return Ok(json_text(&json!({ "steps": Vec::from_iter(steps.iter().map(step)) })));
    }
    if steps.is_empty() {
        return Err(Error::new(format!("no build is on record in `{}`", home.display()))
            .hint("build first, with the same CUBUILD_HOME"));
    }
    let ran: Vec<&Timing> = steps.iter().filter(|step| !step.cached).collect();
    let wall = steps.iter().map(|step| step.cost.started + step.cost.time).max().unwrap_or(0);
    let title = format!(
        "{} steps ran in {}, and took {} together; {} came from the cache",
        ran.len(),
        time(wall),
        time(ran.iter().map(|step| step.cost.time).sum()),
        steps.len() - ran.len()
    );
    match &args.html {
        Some(file) if file.as_os_str() == "-" => Ok(timeline::page(&title, &ran)),
        Some(file) => files::write(file, timeline::page(&title, &ran)).map(|()| String::new()),
        None => Ok(lists(title, ran)),
    }
}

/// `ran` is slowest first.
fn lists(title: String, ran: Vec<&Timing>) -> String {
    let (mut text, mut largest) = (title + "\n", ran.clone());
    largest.sort_by_key(|step| Reverse(step.cost.peak));
    for (heading, steps) in
        [("Slowest", ran), ("Largest", largest)].iter().filter(|it| !it.1.is_empty())
    {
        let _ = writeln!(text, "\n{heading}:");
        for Timing { source, step, cost, .. } in steps.iter().take(LISTED) {
            let _ = writeln!(
                text,
                "  {:>11} {:>8}  {source}: {step}",
                time(cost.time),
                size(cost.peak)
            );
        }
    }
    text
}
