//! The text of `compile_commands.json`, which other outputs and other tools may share.

use crate::util::json::{self, Element};
use crate::util::sort;
use crate::util::text::join;

/// One output's part of the database.
#[derive(Debug)]
pub struct Commands {
    /// The folder that relative paths start from.
    pub directory: String,
    /// The package's name and version.
    pub package: String,
    /// The output's name.
    pub name: String,
    /// Each source, and its command.
    pub sources: Vec<(String, Vec<String>)>,
}

/// How the `output` of each of cubuild's entries starts.
const MARK: &str = "cubuild/";

impl Commands {
    /// `earlier` with these commands in place of the output's old ones. Other tools' entries keep
    /// their text and their order. The error says why `earlier` is no database.
    pub fn merge_into(&self, earlier: &str) -> Result<String, String> {
        let earlier = earlier.trim_start_matches('\u{feff}');
        let entries = if earlier.trim().is_empty() { Vec::new() } else { json::objects(earlier)? };
        let (mut foreign, mut ours) = (Vec::new(), Vec::new());
        for entry in entries.iter().filter(|entry| !self.replaces(entry)) {
            let is_ours = entry.string("output").is_some_and(|output| output.starts_with(MARK));
            if is_ours { &mut ours } else { &mut foreign }.push(entry.text.to_owned());
        }
        ours.extend(self.sources.iter().map(|(file, arguments)| self.entry(file, arguments)));
        // The text must not depend on which output was built last.
        sort::all(&mut ours);
        Ok(format!("[\n{}\n]\n", join(foreign.iter().chain(&ours), ",\n")))
    }

    fn output(&self) -> String {
        format!("{MARK}{}/{}", self.package, self.name)
    }

    /// Either the package's version or its folder may have changed since.
    fn replaces(&self, entry: &Element<'_>) -> bool {
        let Some(output) = entry.string("output") else { return false };
        let name = output.strip_prefix(MARK).and_then(|rest| rest.rsplit('/').next());
        output == self.output()
            || name == Some(&self.name) && entry.string("directory") == Some(&self.directory)
    }

    fn entry(&self, file: &str, arguments: &[String]) -> String {
        format!(
            "{{\"directory\": {}, \"file\": {}, \"arguments\": [{}], \"output\": {}}}",
            json::quote(&self.directory),
            json::quote(file),
            join(arguments.iter().map(|argument| json::quote(argument)), ", "),
            json::quote(&self.output()),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn commands(package: &str, name: &str, file: &str) -> Commands {
        let sources = vec![(file.to_owned(), vec!["clang++".to_owned(), "-DA=\"\\\"".to_owned()])];
        Commands { directory: "/é".into(), package: package.into(), name: name.into(), sources }
    }

    fn files(text: &str) -> Vec<Value> {
        let entries: Vec<Value> = serde_json::from_str(text).unwrap();
        entries.iter().map(|entry| entry["file"].clone()).collect()
    }

    #[test]
    fn only_the_outputs_own_entries_are_replaced_in_any_layout() {
        let theirs = json!([{ "file": "z.c", "command": "cc -D']},{'" }, { "directory": "/é", "file": "y.c" }]);
        let first = commands("p-1.0.0", "one", "old.cu").merge_into(&theirs.to_string()).unwrap();
        let both = commands("p-1.0.0", "two", "b.cu").merge_into(&first).unwrap();
        let parsed: Value = serde_json::from_str(&both).unwrap();
        let layouts = [
            parsed.to_string(),
            parsed.to_string().replace('/', "\\/").replace('é', "\\u00e9"),
            format!("\u{feff}{parsed:#}").replace('\n', "\r\n"),
            both.replace("}\n]", "},\n]"),
            both,
        ];
        for layout in layouts {
            let merged = commands("p-1.1.0", "one", "new.cu").merge_into(&layout).unwrap();
            let mut found = files(&merged);
            found[2..].sort_by_key(Value::to_string);
            assert_eq!(found, ["z.c", "y.c", "b.cu", "new.cu"], "{layout}");
            assert_eq!(commands("p-1.1.0", "one", "new.cu").merge_into(&merged).unwrap(), merged);
        }
    }

    #[test]
    fn an_empty_file_is_a_database_and_other_text_is_not() {
        for empty in ["", " \n", "[]"] {
            assert_eq!(files(&commands("p", "k", "a.cu").merge_into(empty).unwrap()), ["a.cu"]);
        }
        for other in ["{}", "[1]", "[{\"file\": \"a\"}", "[{}] [{}]", "[package]", "[{} {}]", "[,]"]
        {
            assert!(commands("p", "k", "a.cu").merge_into(other).is_err(), "{other}");
        }
    }
}
