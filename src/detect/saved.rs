//! Facts in a file: `doctor --json` writes them, and `plan --facts` replays them.

use std::fs;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cargo::CargoFacts;
use super::facts::{Candidate, Facts};
use super::gpu::{self, Gpus};
use super::variables::{Given, Variable, Variables};
use crate::error::{Error, Result};
use crate::nvcc::Flags;
use crate::nvcc::options::Role;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// All that a plan depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    format: u32,
    target: String,
    host: String,
    lists: Vec<Variable>,
    /// The flags in `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS` that steer a plan. The others are
    /// left out, since a define could hold a secret.
    flags: Vec<String>,
    gpus: Gpus,
    candidates: Vec<Candidate>,
}

impl Saved {
    /// The part of `facts` that is safe and useful to send.
    pub fn of(facts: &Facts) -> Self {
        let variables = &facts.variables;
        let parsed =
            Flags::parse(&[&variables.prepend_flags[..], &variables.append_flags].concat())
                .unwrap_or_default();
        let mut flags: Vec<String> = parsed.pairs.iter().map(ToString::to_string).collect();
        flags.extend(parsed.keywords.iter().map(|keyword| format!("-arch={keyword}")));
        flags.extend(
            [
                (parsed.rdc, "-rdc=true"),
                (parsed.lto, "-dlto"),
                (parsed.has(Role::AnyCompiler), "-allow-unsupported-compiler"),
            ]
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, flag)| flag.to_owned()),
        );
        Self {
            format: FORMAT,
            target: facts.cargo.target.clone(),
            host: facts.cargo.host.clone(),
            lists: variables.lists.clone(),
            flags,
            gpus: facts.gpus.clone(),
            candidates: facts.candidates.clone(),
        }
    }
}

/// The facts in a report of `doctor --json`, with `given` in place of its GPUs and driver.
pub fn open(path: &Path, given: &Given) -> Result<Facts> {
    let refuse = |why: String| {
        Error::new(format!("`{}` holds no saved facts: {why}", path.display()))
            .hint("make it with `cubuild doctor --json > facts.json`")
    };
    let mut bytes = Vec::new();
    let read =
        fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::io("read", path, &cause))? as u64 > MAX_BYTES {
        return Err(refuse(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    // It follows a byte-order mark: Windows PowerShell's `>` writes UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let report: Value = serde_json::from_str(&text).map_err(|cause| refuse(cause.to_string()))?;
    match report["facts"]["format"].as_u64() {
        None => return Err(refuse("it has no `facts.format`".to_owned())),
        Some(format) if format != u64::from(FORMAT) => {
            let message = format!(
                "`{}` has format {format}, and this cubuild reads format {FORMAT}",
                path.display()
            );
            return Err(Error::new(message).hint("use the cubuild that wrote it, or a later one"));
        }
        Some(_) => {}
    }
    let saved = Saved::deserialize(&report["facts"]).map_err(|cause| refuse(cause.to_string()))?;
    Ok(Facts {
        variables: Variables {
            lists: saved.lists,
            append_flags: saved.flags,
            ..Variables::default()
        },
        cargo: CargoFacts { target: saved.target, host: saved.host, ..CargoFacts::default() },
        gpus: gpu::with_given(given, || saved.gpus),
        candidates: saved.candidates,
        ..Facts::default()
    })
}
