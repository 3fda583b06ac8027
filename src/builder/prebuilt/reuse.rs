//! Opens prebuilt modules, if they are what the crate's sources and settings would give.

use super::folder::{Files, Folder};
use super::record::Record;
use super::{environment, settings};
use crate::abi::signature::Signatures;
use crate::builder::pipeline::Pipeline;
use crate::error::{Error, Result};
use crate::generate::names::Name;
use crate::generate::rust::{Part, product_name};
use crate::plan::Output;
use crate::util::collect::CollectVec;

/// Prebuilt modules that are whole and current.
#[derive(Debug)]
pub struct Current {
    pub record: Record,
    pub files: Files,
}

pub fn signatures_name(name: &Name) -> String {
    format!("{}.signatures", name.stem)
}

/// The file names of the modules of `parts`, in order.
pub fn module_names(output: Output, parts: &[Part]) -> Vec<String> {
    let mut names = Vec::new();
    for Part { name, pairs, .. } in parts.iter().filter(|part| !part.pairs.is_empty()) {
        match output {
            Output::Fatbin => names.push(product_name(&name.stem, None)),
            _ => names.extend(pairs.iter().map(|pair| product_name(&name.stem, Some(pair.image)))),
        }
    }
    names
}

impl Current {
    /// The error says what differs.
    pub fn open(pipeline: &Pipeline<'_>, folder: &Folder, record: Record) -> Result<Self> {
        let roots = &folder.roots;
        settings::compare(&record.settings, &settings::lines(pipeline, roots)?).map_err(
            |error| {
                let set = settings::variables_in_force(pipeline, roots);
                set.iter().fold(error, |error, name| {
                    let forms =
                        if name == "CXXFLAGS" { ", and its forms for a target" } else { "" };
                    error.hint(format!("{name} adds to the crate's settings: unset it{forms}"))
                })
            },
        )?;
        record.inputs.check(roots)?;
        // The user's toolkit plays no part, and conda and clusters' modules put it on CPATH.
        let mut further = environment::folders(pipeline);
        further.retain(|(_, folder)| {
            !folder.join("cuda_runtime.h").is_file() || !folder.join("crt").is_dir()
        });
        record.inputs.check_further(&further, roots)?;
        let toolkit = &record.images.toolkit;
        if let Some(wanted) = pipeline.request.cuda.as_ref().filter(|it| !toolkit.is_in(it)) {
            let cuda = toolkit.version();
            return Err(Error::new(format!(
                "they are from CUDA {cuda}, and this code needs {wanted}"
            )));
        }
        if record.images.files.len() != pipeline.sources.len() {
            return Err(Error::new("their record is damaged"));
        }
        let file = |name: &String| Ok((name.clone(), folder.file(&record, name)?));
        let files = record.files.keys().map(file).collect::<Result<Files>>()?;
        let has_signatures = files.iter().any(|(name, _)| name.ends_with(".signatures"));
        if pipeline.wants_launchers()? && !has_signatures && !files.is_empty() {
            return Err(Error::new("they were made without `launchers`"));
        }
        Ok(Self { record, files })
    }

    pub fn file(&self, name: &str) -> Result<&[u8]> {
        let bytes = self.files.iter().find(|(own, _)| own == name).map(|(_, bytes)| &bytes[..]);
        bytes.ok_or_else(|| Error::new(format!("the prebuilt modules lack `{name}`")))
    }

    /// Those of each part that was built.
    pub fn signatures(&self, parts: &[Part]) -> Result<Vec<Option<Signatures>>> {
        let of =
            |part: &Part| String::from_utf8_lossy(self.file(&signatures_name(&part.name))?).parse();
        parts.iter().map(|part| (!part.pairs.is_empty()).then(|| of(part)).transpose()).collect()
    }
}

/// The signatures that the folder holds for `parts`, current or not: a skipped build runs no code.
pub fn last_signatures(folder: &Folder, parts: &[Part]) -> Option<Vec<Option<Signatures>>> {
    let record = folder.record().ok()?;
    let of = |part: &Part| {
        String::from_utf8(folder.file(&record, &signatures_name(&part.name)).ok()?)
            .ok()?
            .parse()
            .ok()
    };
    Some(parts.iter().map(of).collect_vec()).filter(|all| all.iter().any(Option::is_some))
}
