//! Facts in a file: `doctor --json` writes them, and `plan --facts` replays them.

use std::fs;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::machine::{Machine, Reader};
use super::{Candidate, CargoFacts, Facts, Given, Gpus, Variable, Variables, gpu};
use crate::error::{Error, Result};
use crate::flags::Flags;

const FORMAT: u32 = 1;
const MOST_BYTES: u64 = 16 << 20;

/// All that a plan depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    format: u32,
    target: String,
    host: String,
    lists: Vec<Variable>,
    /// Those of nvcc's own variables' flags that steer a plan. A define could hold a secret.
    flags: Vec<String>,
    gpus: Gpus,
    candidates: Vec<Candidate>,
}

impl Saved {
    /// The part of `facts` that is safe and useful to send.
    pub fn of(facts: &Facts) -> Self {
        let variables = &facts.variables;
        let sorted = Flags::sort(&[&variables.prepend_flags[..], &variables.append_flags].concat())
            .unwrap_or_default();
        let mut flags: Vec<String> = sorted.pairs.iter().map(ToString::to_string).collect();
        flags.extend(sorted.keywords.iter().map(|keyword| format!("-arch={keyword}")));
        flags.extend(
            [(sorted.rdc, "-rdc=true"), (sorted.lto, "-dlto")]
                .into_iter()
                .filter(|(on, _)| *on)
                .map(|(_, flag)| flag.to_owned()),
        );
        flags.extend(
            sorted.passed.into_iter().filter(|flag| flag.ends_with("-allow-unsupported-compiler")),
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
        fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::io("read", path, &cause))? as u64 > MOST_BYTES {
        return Err(refuse(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    let text = match bytes.strip_prefix(&[0xff, 0xfe]) {
        // Windows PowerShell's `>` writes UTF-16.
        Some(wide) => String::from_utf16_lossy(
            &wide.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect::<Vec<_>>(),
        ),
        None => String::from_utf8_lossy(&bytes).into_owned(),
    };
    let report: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| refuse(cause.to_string()))?;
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
        consulted: Vec::new(),
    })
}

/// `report` with `~` for the user's folder, `USER` for the user's name in other paths, and no
/// define's value.
pub fn without_user(mut report: Value, machine: &dyn Machine) -> Value {
    let reader = Reader::new(machine);
    let folder = reader.user_folder().filter(|folder| folder.parent().is_some());
    let real = folder.as_deref().and_then(|folder| machine.real_path(folder));
    let folders: Vec<String> = real
        .iter()
        .chain(&folder)
        .map(|folder| folder.to_string_lossy().trim_end_matches('/').into())
        .collect();
    let mut names: Vec<String> = ["USER", "LOGNAME", "USERNAME"]
        .into_iter()
        .filter_map(|name| reader.untracked(name))
        .collect();
    names.extend(
        folder.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into()),
    );
    each_text(&mut report, &|text| {
        for folder in &folders {
            *text =
                text.replace(&format!("{folder}/"), "~/").replace(&format!("{folder}\\"), "~\\");
        }
        for name in &names {
            *text = text
                .split_inclusive(char::is_whitespace)
                .map(|word| without_name(word, name))
                .collect();
        }
        *text = text.split_inclusive('\n').map(without_values).collect();
    });
    report
}

/// If `word` is a path, `name` goes wherever it stands between separators, in any case.
fn without_name(word: &str, name: &str) -> String {
    if name.is_empty() || !word.contains(['/', '\\']) {
        return word.to_owned();
    }
    let (mut kept, mut start) = (String::new(), 0);
    for (at, _) in word.to_ascii_lowercase().match_indices(&name.to_ascii_lowercase()) {
        let end = at + name.len();
        if !word[..at].ends_with(char::is_alphanumeric)
            && !word[end..].starts_with(char::is_alphanumeric)
        {
            kept.extend([&word[start..at], "USER"]);
            start = end;
        }
    }
    kept + &word[start..]
}

/// An error can quote flags. Where a value ends is not known, so the rest of its line goes.
fn without_values(line: &str) -> String {
    let starts_flag = |at: &usize| !line[..*at].ends_with(char::is_alphanumeric);
    let defines = ["-D", "--define-macro"].into_iter().flat_map(|flag| line.match_indices(flag));
    let first = defines.map(|(at, _)| at).filter(starts_flag).min();
    match first.and_then(|at| Some(at + line[at..].find('=')?)) {
        Some(equals) => {
            format!("{}=...{}", &line[..equals], if line.ends_with('\n') { "\n" } else { "" })
        }
        None => line.to_owned(),
    }
}

fn each_text(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::fake::Fake;

    #[test]
    fn a_report_loses_the_users_name_and_the_values_of_defines() {
        let machine = Fake::linux().set("USER", "jo");
        let cleaned = |text: &str| without_user(text.into(), &machine);
        assert_eq!(
            cleaned("in /opt/Jo-tools/cuda_jo/john, jo"),
            "in /opt/USER-tools/cuda_USER/john, jo"
        );
        assert_eq!(cleaned("flags: -O3 -D KEY=a b\n/my-Dir=1"), "flags: -O3 -D KEY=...\n/my-Dir=1");
        assert_eq!(cleaned("`-Xcompiler=-DKEY=a`"), "`-Xcompiler=-DKEY=...");
    }
}
