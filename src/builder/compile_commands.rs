//! Updates a `compile_commands.json` that may hold others' entries.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use crate::detect::CargoFacts;
use crate::error::{Error, Result};
use crate::generate::compile_commands::Commands;
use crate::util::{files, packaged};

/// Puts the commands of the output `name` in the file at `given`: each source with its arguments.
/// Returns a note if the file is not ours to write.
pub fn update(
    given: &Path,
    cargo: &CargoFacts,
    name: &str,
    sources: Vec<(String, Vec<String>)>,
) -> Result<Option<String>> {
    let path = cargo.current_dir.join(given);
    let in_out_dir = cargo.out_dir.as_ref().is_some_and(|out_dir| path.starts_with(out_dir));
    // `..` is not resolved: what lies beside a downloaded crate is Cargo's too.
    if !in_out_dir && packaged::root_of(&path).is_some() {
        let file = given.display();
        return Ok(Some(format!(
            "note: `{file}` is not written, as Cargo made this copy of the crate"
        )));
    }
    // It is often a link into another tool's build folder, and must stay one.
    let path = path.canonicalize().unwrap_or(path);
    let folder = path.parent().unwrap_or(&path);
    files::create_folder(folder)?;
    // A workspace's build scripts run side by side. Not every system can lock a folder.
    let _lock = File::open(folder).inspect(|folder| _ = folder.lock());

    let refuse = |why: String| {
        Error::new(format!("`{}` cannot be updated: {why}", path.display()))
            .hint("it was left as it is: mend or remove it, or name another file")
    };
    let earlier = match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(|cause| refuse(cause.to_string()))?,
    };
    let commands = Commands {
        directory: cargo.current_dir.to_string_lossy().into_owned(),
        package: cargo.package.clone(),
        name: name.to_owned(),
        sources,
    };
    files::publish(&path, commands.merge_into(&earlier).map_err(refuse)?).map(|()| None)
}
