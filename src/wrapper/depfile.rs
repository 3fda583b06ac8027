//! The make rule that `-MD` and `-MMD` ask for.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::call::Call;
use crate::compile::Compilation;
use crate::nvcc::host;
use crate::util::memo::lock;
use crate::util::text::join;

const ALL: &str = "generate-dependencies-with-compile";
const NOT_SYSTEM: &str = "generate-nonsystem-dependencies-with-compile";

/// The long names of the options that are honoured here.
pub const OPTIONS: [&str; 5] =
    [ALL, NOT_SYSTEM, "dependency-output", "dependency-target-name", "generate-dependency-targets"];

/// The file and its text, if the call wants one for the source that becomes `output`.
pub fn of(call: &Call, source: &Compilation<'_>, output: &Path) -> Option<(PathBuf, String)> {
    if !call.has(ALL) && !call.has(NOT_SYSTEM) {
        return None;
    }
    let mut passes = lock(&source.dir.inputs.read).clone();
    passes.sort();
    let mut seen = HashSet::new();
    let mut files: Vec<String> = passes.into_iter().flat_map(|(_, read)| read).collect();
    files.retain(|path| seen.insert(path.clone()));
    if call.has(NOT_SYSTEM) {
        let headers = without_system_headers(source, files.split_off(1));
        files.extend(headers);
    }
    let output = output.to_string_lossy();
    let target = call.value("dependency-target-name").unwrap_or(&output);
    let word = |path: &String| path.replace(MAIN_SEPARATOR, "/").replace(' ', "\\ ");
    let files: Vec<String> = files.iter().map(word).collect();
    let mut rule = format!("{target} : {}\n", join(&files, " \\\n    "));
    if call.has("generate-dependency-targets") {
        rule.extend(files.iter().skip(1).map(|header| format!("\n{header}:\n")));
    }
    let beside = || Path::new(&*output).with_extension("d");
    Some((call.value("dependency-output").map_or_else(beside, PathBuf::from), rule))
}

/// The toolkit's own headers are no system headers to nvcc.
fn without_system_headers(source: &Compilation<'_>, mut headers: Vec<String>) -> Vec<String> {
    let (context, flags) = (source.dir.context, source.dir.unit.all_host_flags());
    let named = host::parse(&flags).into_iter().filter(|arg| arg.option == "-isystem");
    let named: Vec<&str> = named.map(|arg| arg.value).collect();
    let searches = context.searches();
    headers.retain(|path| {
        let of_compiler = searches.iter().any(|search| search.is_system(path))
            && (!path.contains("/bin/../") || path.contains("/cccl/"));
        !of_compiler && !named.iter().any(|folder| Path::new(path).starts_with(folder))
    });
    headers
}
