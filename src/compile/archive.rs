//! Makes a static library of the objects.

use std::path::PathBuf;
use std::process::Command;

use super::context::Context;
use crate::detect::Family;
use crate::error::{Error, Result};
use crate::util::files;

/// Archives `objects`, which are files in the scratch folder. Returns the library's name and path.
pub fn make(context: &Context<'_>, objects: &[String]) -> Result<(String, PathBuf)> {
    let (job, host) = (context.job, context.job.host);
    let is_msvc = host.family == Family::Msvc;
    let name = if is_msvc { format!("{}.lib", job.name) } else { format!("lib{}.a", job.name) };
    let path = context.scratch.join(&name);
    let (program, own_args) =
        job.archiver.split_first().ok_or_else(|| Error::new("no archiver was found"))?;
    let run = |options: &[String], objects: &[String]| {
        let mut command = Command::new(program);
        command
            .args(own_args)
            .args(options)
            .args(objects.iter().map(|object| format!("./{object}")));
        context
            .run_now(command.current_dir(context.scratch).envs(host.env.iter().cloned()))
            .map_err(|failure| {
                failure
                    .add_to(Error::new(format!("cannot make `{name}`")))
                    .hint("set AR to an archiver that works")
            })
    };
    // Command lines have a limit.
    for (index, objects) in objects.chunks(200).enumerate() {
        let mut options = match is_msvc {
            true => vec!["/nologo".to_owned(), "/Brepro".to_owned(), format!("/out:{name}")],
            // `D` leaves out times and owners.
            false => vec!["qcD".to_owned(), name.clone()],
        };
        options.extend((is_msvc && index > 0).then(|| name.clone()));
        run(&options, objects)?;
    }
    if objects.is_empty() {
        files::write(&path, "!<arch>\n")?;
    } else if !is_msvc {
        run(&["sD".to_owned(), name.clone()], &[])?;
    }
    Ok((name, path))
}
