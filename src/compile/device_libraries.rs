//! The libraries and objects that the user's flags add to the device link.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::context::Context;
use crate::error::{Error, Result};
use crate::nvcc::options::Role;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::memo::lock;

/// The link runs in the scratch folder. This one there has a link to each of the user's files.
const FOLDER: &str = "libraries";

#[derive(Debug, Default)]
pub struct DeviceLibraries {
    /// nvcc's arguments that lead to the files, in place of the user's `-L` and paths.
    pub args: Vec<String>,
    /// Each file's name and digest, for the key.
    pub digests: Vec<String>,
    /// Whether one was not found, or is a thin archive, whose members are further files.
    pub is_untracked: bool,
}

impl DeviceLibraries {
    /// Finds them as nvlink would: in the flags' folders, the toolkit's, and those of `LIBRARY_PATH`.
    pub fn find(context: &Context<'_>) -> Result<Self> {
        let (job, flags, mut found) = (context.job, &context.job.link_flags, Self::default());
        let folders = flags.link_values(Role::LibraryFolder);
        let names = flags.link_values(Role::Library);
        let last_folders = job.facts.variables.library_path.iter();
        let last_folders: Vec<String> =
            last_folders.map(|it| it.to_string_lossy().into_owned()).collect_vec();
        if !names.is_empty() {
            // A library that appears in an earlier folder is taken instead.
            lock(context.job.watched).extend(folders.iter().cloned());
        }
        for name in names {
            let usual = if cfg!(windows) { format!("{name}.lib") } else { format!("lib{name}.a") };
            let name = name.strip_prefix(':').unwrap_or(&usual);
            let find = |folders: &[String]| {
                job.existing(folders.iter().map(|folder| format!("{folder}/{name}")).collect_vec())
                    .into_iter()
                    .next()
            };
            let of_toolkit =
                job.toolkit.lib.iter().map(|folder| folder.join(name)).find(|file| file.is_file());
            match (find(&folders), of_toolkit, find(&last_folders)) {
                (None, Some(file), _) => found.digests.push(context.content(&file)),
                (Some(path), ..) | (_, _, Some(path)) => {
                    found.add(context, &path, name).map(drop)?
                }
                // nvlink may know of a place that is not searched here.
                (None, None, None) => found.is_untracked = true,
            }
        }
        if context.scratch.join(FOLDER).exists() {
            found.args.push(format!("-L{FOLDER}"));
        }
        for (index, path) in flags.values(Role::LinkInput).iter().enumerate() {
            let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy();
            let link = found.add(context, path, &format!("input-{index}.{extension}"))?;
            found.args.push(link.to_string_lossy().into_owned());
        }
        Ok(found)
    }

    /// Returns the link's path from the scratch folder.
    fn add(&mut self, context: &Context<'_>, path: &str, name: &str) -> Result<PathBuf> {
        let (file, link) = (context.job.checkout().join(path), Path::new(FOLDER).join(name));
        let mut magic = Vec::new();
        let read = File::open(&file).and_then(|file| file.take(7).read_to_end(&mut magic));
        read.map_err(|cause| Error::io("read", path.as_ref(), &cause))?;
        self.is_untracked |= magic == b"!<thin>";
        self.digests.push(context.named_files(&[path.to_owned()]));
        files::create_folder(&context.scratch.join(FOLDER))?;
        if !context.scratch.join(&link).exists() {
            files::link(&file, &context.scratch.join(&link))?;
        }
        Ok(link)
    }
}
