//! Takes what is private out of `doctor --json`, which people paste into bug reports.

use std::path::{Path, PathBuf};

use cubuild::internals::detect::Reader;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::pattern;

/// `report` with `~` for the user's folder, `USER` for the user's name in other paths, and no
/// define's value.
pub fn report(mut report: Value, reader: &Reader<'_>) -> Value {
    let folder = reader.user_folder().filter(|folder| folder.parent().is_some());
    let real = folder.as_deref().and_then(|folder| reader.real_path(folder));
    let variables = ["USER", "LOGNAME", "USERNAME"].map(|name| reader.untracked(name));
    let of_folder = folder.as_deref().and_then(Path::file_name).map(|n| n.to_string_lossy().into());
    let names: Vec<String> = variables.into_iter().chain([of_folder]).flatten().collect();
    let folders: Vec<PathBuf> = real.into_iter().chain(folder).collect();
    each_text(&mut report, &redactor(&folders, &names));
    report
}

fn redactor(folders: &[PathBuf], names: &[String]) -> impl Fn(&str) -> String {
    let path = pattern::compile(r"\S*[/\\]\S*");
    // An error can quote flags. Where a value ends is not known, so the rest of its line goes.
    let define = pattern::compile(r"((?:^|[\W_])(?:-D|--define-macro)[^=\n]*=).*");
    let name = |name: &String| Regex::new(&format!("(?i-u){}", regex::escape(name))).ok();
    let names: Vec<Regex> = names.iter().filter_map(name).collect();
    move |text| {
        let mut text = text.to_owned();
        for folder in folders.iter().map(|folder| folder.to_string_lossy()) {
            let folder = folder.trim_end_matches('/');
            text = text.replace(&format!("{folder}/"), "~/").replace(&format!("{folder}\\"), "~\\");
        }
        for name in &names {
            text = path.replace_all(&text, |path: &Captures| without_name(&path[0], name)).into();
        }
        define.replace_all(&text, "$1...").into()
    }
}

/// `name` goes wherever it is not part of a longer word.
fn without_name(path: &str, name: &Regex) -> String {
    let replacement = |found: &Captures| {
        let found = found.get_match();
        let is_part = path[..found.start()].ends_with(char::is_alphanumeric)
            || path[found.end()..].starts_with(char::is_alphanumeric);
        if is_part { found.as_str() } else { "USER" }.to_owned()
    };
    name.replace_all(path, replacement).into()
}

fn each_text(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}

#[test]
fn a_report_loses_the_users_name_and_the_values_of_defines() {
    let (folders, names) = (["/home/jo/".into()], ["jo".into(), "José.M".into()]);
    let cleaned = redactor(&folders, &names);
    assert_eq!(
        cleaned("in /opt/Jo-tools/cuda_jo/john, jo"),
        "in /opt/USER-tools/cuda_USER/john, jo"
    );
    assert_eq!(cleaned(r"/home/jo/a C:\josé.m\b"), r"~/a C:\USER\b");
    assert_eq!(cleaned("flags: -O3 -D KEY=a b\n/my-Dir=1"), "flags: -O3 -D KEY=...\n/my-Dir=1");
    assert_eq!(cleaned("`-Xcompiler=-DKEY=a`"), "`-Xcompiler=-DKEY=...");
}
