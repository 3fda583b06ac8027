//! `cubuild cache`: the step cache in `CUBUILD_HOME`.

use cubuild::Result;
use cubuild::internals::cache;
use cubuild::internals::detect::{self, Facts, System};
use serde_json::json;

use crate::output::json_text;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the cache's folder, size and limit
    Stats,
    /// Remove every entry
    Clear,
    /// Show why each step of the latest build was not in the cache
    Why {
        /// Show every recent build's steps that mention this text instead, such as a source's name
        text: Option<String>,
    },
}

pub fn run(action: &Action, json: bool) -> Result<String> {
    let home = detect::home(&System)?;
    let (folder, usage) = (cache::folder_in(&home), cache::usage(&home));
    let mib = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    Ok(match action {
        Action::Stats => {
            let variables = Facts::begin(&System)?.variables;
            let (on, limit) = (variables.cache, variables.cache_size);
            if json {
                let folder = folder.to_string_lossy();
                return Ok(json_text(
                    &json!({ "folder": folder, "on": on, "entries": usage.entries, "bytes": usage.bytes, "limit": limit }),
                ));
            }
            let state = if on { "" } else { " (off: CUBUILD_CACHE)" };
            format!(
                "folder:  {}{state}\nentries: {}\nsize:    {} of {}\n",
                folder.display(),
                usage.entries,
                mib(usage.bytes),
                mib(limit)
            )
        }
        Action::Clear => {
            cache::clear(&home)?;
            eprintln!("Removed {} entries, {}", usage.entries, mib(usage.bytes));
            if json {
                json_text(&json!({ "entries": usage.entries, "bytes": usage.bytes }))
            } else {
                String::new()
            }
        }
        Action::Why { text } => why(&cache::recent_misses(&home), text.as_deref(), json),
    })
}

fn why(log: &str, text: Option<&str>, json: bool) -> String {
    let mut builds: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in log.lines() {
        match (line.strip_prefix("  "), builds.last_mut()) {
            (None, _) => builds.push((line, Vec::new())),
            (Some(miss), Some((title, misses)))
                if text.is_none_or(|text| miss.contains(text) || title.contains(text)) =>
            {
                misses.push(miss)
            }
            _ => {}
        }
    }
    builds.retain(|(_, misses)| text.is_none() || !misses.is_empty());
    let shown = &builds[if text.is_some() { 0 } else { builds.len().saturating_sub(1) }..];
    if json {
        let builds =
            shown.iter().map(|(title, misses)| json!({ "build": title, "misses": misses }));
        return json_text(&json!({ "builds": builds.collect::<Vec<_>>() }));
    }
    if shown.is_empty() {
        eprintln!("No such miss is on record");
    }
    shown
        .iter()
        .map(|(title, misses)| [&[*title][..], misses].concat().join("\n  ") + "\n")
        .collect()
}
