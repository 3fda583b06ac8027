//! Finds NVIDIA's libraries that are no part of the toolkit, such as cuDNN, with their headers.

use std::path::{Path, PathBuf};

use super::cargo::CargoFacts;
use super::components::Component;
use super::reader::Reader;
use super::search::{ENVIRONMENT_VARIABLES, expand};
use crate::error::{Error, Result};

const SITE_PACKAGES: [&str; 2] = ["lib/python*/site-packages", "Lib/site-packages"];

/// One copy of an external library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct External {
    /// Which library it is.
    pub component: &'static Component,
    /// The folder of its headers.
    pub include: PathBuf,
    /// The folder of its libraries.
    pub lib: PathBuf,
}

impl External {
    /// Whether compilers and programs find it unasked.
    pub fn is_systems(&self) -> bool {
        self.include.starts_with("/usr/include")
    }
}

/// What the search needs to know of a toolkit.
pub(super) struct Beside<'a> {
    pub major: u16,
    pub root: &'a Path,
    pub include: &'a [PathBuf],
    pub lib: &'a [PathBuf],
}

/// The copy to use with a toolkit, unless that has its own or there is none.
pub(super) fn find(
    reader: &Reader<'_>,
    component: &'static Component,
    toolkit: &Beside<'_>,
    cargo: &CargoFacts,
) -> Result<Option<External>> {
    let (Some(header), Some((_, in_wheel))) = (component.header(), component.wheel) else {
        return Ok(None);
    };
    let has_library = |folder: &PathBuf| {
        reader.list(folder).iter().filter_map(|file| file.file_name()?.to_str()).any(|file| {
            Component::external_with_file(file) == Some(component)
                && !file.ends_with(".h")
                && reader.is_file(&folder.join(file))
        })
    };
    let has_header = |folder: &PathBuf| reader.is_file(&folder.join(header));
    let multiarch = format!("{}-linux-gnu", cargo.processor());
    let under = |root: &PathBuf| {
        let first = |names: &[&str], test: &dyn Fn(&PathBuf) -> bool| {
            names.iter().map(|name| root.join(name)).find(test)
        };
        let include = first(&["include", &format!("include/{multiarch}")], &has_header)?;
        let lib = first(&[&format!("lib/{multiarch}"), "lib64", "lib", "lib/x64"], &has_library)?;
        Some(External { component, include, lib })
    };
    for ending in ["_ROOT", "_HOME", "_PATH"] {
        let name = component.root_variable().replace("_ROOT", ending);
        let Some(root) = reader.path(&name)? else { continue };
        return under(&reader.current_dir().join(&root)).map(Some).ok_or_else(|| {
            Error::new(format!(
                "{name} names `{}`, which does not hold {}",
                root.display(),
                component.name
            ))
            .hint(format!(
                "set it to the folder that has `include/{header}` and `lib`, or unset it"
            ))
        });
    }
    if toolkit.include.iter().any(has_header) && toolkit.lib.iter().any(has_library) {
        return Ok(None);
    }
    let mut roots = Vec::new();
    // An environment holds this machine's libraries.
    if !cargo.is_cross() {
        // The toolkit's own environment need not be active.
        roots.push(toolkit.root.to_owned());
        roots.extend(toolkit.root.ancestors().nth(2).map(|packages| packages.join(in_wheel)));
        for name in ENVIRONMENT_VARIABLES {
            let Some(prefix) = reader.text(name)? else { continue };
            for packages in SITE_PACKAGES {
                // Later wheels of a library share one folder with the toolkit's.
                for folder in [in_wheel, &format!("nvidia/cu{}", toolkit.major)] {
                    roots.extend(expand(reader, &prefix, &format!("{packages}/{folder}")));
                }
            }
            roots.extend([PathBuf::from(&prefix), Path::new(&prefix).join("Library")]);
        }
        roots.push("/usr/local".into());
    }
    let is_for_target = |found: &External| !cargo.is_cross() || found.lib.ends_with(&multiarch);
    Ok(roots.iter().find_map(under).or_else(|| under(&"/usr".into()).filter(is_for_target)))
}
