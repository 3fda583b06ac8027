//! A build from source, to be written to the folder or held against it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::content::{digest, read};
use super::folder::{Files, Folder};
use super::inputs::Inputs;
use super::record::Record;
use super::reuse::{Current, signatures_name};
use super::{environment, settings};
use crate::abi::signature::Signatures;
use crate::builder::pipeline::Pipeline;
use crate::error::{Error, Result};
use crate::generate::rust::Part;
use crate::plan::{Images, Plan};
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// What is to be done with the modules that are compiled.
#[derive(Debug)]
pub enum Duty {
    Write(Folder),
    Compare(Folder, Box<Current>),
}

impl Duty {
    pub fn folder(&self) -> &Folder {
        let (Self::Write(folder) | Self::Compare(folder, _)) = self;
        folder
    }

    /// Returns messages.
    pub fn fulfil(&self, pipeline: &Pipeline<'_>, fresh: &Fresh) -> Result<Vec<String>> {
        match self {
            Self::Write(folder) => fresh.write(pipeline, folder),
            Self::Compare(folder, shipped) => {
                fresh.compare(folder, shipped)?;
                let path = folder.roots.show(&folder.path);
                Ok(vec![format!("note: `{path}` is verified: its sources give the same bytes")])
            }
        }
    }
}

#[derive(Debug)]
pub struct Fresh {
    record: Record,
    files: Files,
}

impl Fresh {
    pub fn gather<'a>(
        pipeline: &Pipeline<'_>,
        folder: &Folder,
        plan: &Plan,
        inputs: Inputs,
        modules: &[PathBuf],
        signatures: impl Iterator<Item = (&'a Part, &'a Signatures)>,
    ) -> Result<Self> {
        let mut further = environment::folders(pipeline);
        further.retain(|(_, it)| {
            !it.canonicalize().is_ok_and(|it| plan.0.toolkit.include.contains(&it))
        });
        inputs.check_further(&further, &folder.roots).map_err(|error| {
            error
                .about("modules cannot be prebuilt")
                .hint("if the crate needs it, name it in `include`")
        })?;
        let mut files = Files::new();
        for path in modules {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            files.push((name.into_owned(), read(path)?));
        }
        files.extend(
            signatures.map(|(part, it)| (signatures_name(&part.name), it.to_string().into())),
        );
        let host = plan.0.toolkit.host_for(&pipeline.request.flags)?;
        let (own, platform) = (env!("CARGO_PKG_VERSION"), &pipeline.facts.cargo.target);
        let mut record = Record {
            made_by: format!("cubuild {own} for {platform} with {} {}", host.family, host.version),
            images: Images::of(plan),
            settings: settings::lines(pipeline, &folder.roots)?,
            inputs,
            files: BTreeMap::new(),
        };
        record.files.extend(files.iter().map(|(name, bytes)| (name.clone(), digest(bytes))));
        Ok(Self { record, files })
    }

    /// Returns a note, and warnings of what will keep others from using or repeating it.
    fn write(&self, pipeline: &Pipeline<'_>, folder: &Folder) -> Result<Vec<String>> {
        folder.write(&self.record, &self.files)?;
        let (roots, base) = (&folder.roots, &pipeline.facts.cargo.current_dir);
        let mut causes: Vec<String> = settings::variables_in_force(pipeline, roots)
            .iter()
            .map(|name| format!("serve only builds that have the same {name}"))
            .collect_vec();
        let named =
            self.record.settings.iter().find(|line| line.contains(&*base.to_string_lossy()));
        causes.extend(named.map(|line| format!("serve only this checkout, which `{line}` names")));
        let read_paths = || self.record.inputs.read.keys();
        let is_outside = |path: &&String| {
            let is_reached_from_base = roots.locate(path).starts_with(base.join(".."));
            is_reached_from_base || leaves_package(path.as_ref())
        };
        causes.extend(read_paths().find(is_outside).map(|path| {
            let path = roots.show(&roots.locate(path));
            format!("need `{path}`, which is outside the package, so `cargo package` leaves it out")
        }));
        let first_with = |words: &[&str]| {
            read_paths().find(|path| {
                let text = read(&roots.locate(path)).unwrap_or_default();
                words.iter().any(|word| contains(&text, word.as_bytes()))
            })
        };
        causes.extend(first_with(&[&format!("\"{}/", base.display())]).map(|path| {
            format!(
                "serve only this checkout, which `{path}` names: use a relative path, and `include`"
            )
        }));
        causes.extend(first_with(&["__DATE__", "__TIME__", "__TIMESTAMP__"]).map(|path| {
            format!(
                "may hold the time of this build, which `{path}` asks for, and then never verify"
            )
        }));
        let images = join(self.record.images.common.iter().map(|pair| pair.image), " ");
        let kilobytes =
            self.files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>().div_ceil(1000);
        let note =
            format!("note: `{}` now holds {images}, in {kilobytes} kB", roots.show(&folder.path));
        let warnings = causes.iter().map(|cause| format!("the prebuilt modules {cause}"));
        Ok([note].into_iter().chain(warnings).collect_vec())
    }

    /// Fails unless `shipped` has the same bytes, and admits to all that they were made from.
    fn compare(&self, folder: &Folder, shipped: &Current) -> Result<()> {
        let (then, now) = (&shipped.record, &self.record);
        let differs = |file: &&(String, Vec<u8>)| !shipped.files.contains(file);
        let unlisted = now.inputs.read.keys().find(|path| !then.inputs.read.contains_key(*path));
        let message = match (self.files.iter().find(differs), unlisted) {
            (Some((name, _)), _) => format!("{} is not what its sources give", folder.show(name)),
            (_, Some(path)) => format!("the record of the prebuilt modules lacks `{path}`"),
            _ => return Ok(()),
        };
        let (then, now) = (tools(then), tools(now));
        let error = Error::new(message).detail("prebuilt by", &then).detail("rebuilt by", &now);
        let error = match then == now {
            true => error,
            false => error.hint("the tools differ: verify with those that it was prebuilt by"),
        };
        Err(error
            .hint("to build from source instead, set CUBUILD_PREBUILT=off")
            .hint("or, in the crate's own checkout, rewrite them with CUBUILD_UPDATE=1"))
    }
}

fn tools(record: &Record) -> String {
    let toolkit = &record.images.toolkit;
    let stages = [
        ("nvcc", Some(&toolkit.nvcc)),
        ("cicc", toolkit.front_end.as_ref()),
        ("ptxas", toolkit.ptxas.as_ref()),
    ];
    let builds =
        stages.iter().filter_map(|(name, stage)| Some(format!("{name} {}", (*stage)?.build)));
    format!("{}; {}", join(builds, ", "), record.made_by)
}

fn leaves_package(spelled: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        _ => None,
    };
    !spelled.to_string_lossy().starts_with('$') && spelled.components().try_fold(0, step).is_none()
}
