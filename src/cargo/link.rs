//! The directives that link a static library and the toolkit's libraries, on every layout.

use std::fs;
use std::path::{Path, PathBuf};

use super::driver;
use crate::compile::DriverLibrary;
use crate::detect::components::Component;
use crate::detect::{CargoFacts, External, Toolkit};
use crate::error::{Error, Result};
use crate::lazy::{self, Lazy};
use crate::plan::GET_CUBUILD;
use crate::util::collect::CollectVec;
use crate::util::files::{self, file_names};
use crate::util::text::{join, nearest, truncate, unwrapped};

/// What the toolkit's static libraries call in turn.
const NEEDS: [(&str, &str); 7] = [
    ("cublas_static", "cublasLt_static culibos"),
    ("curand_static", "culibos"),
    ("cusparse_static", "nvJitLink_static culibos"),
    (
        "cusolver_static",
        "cusolver_lapack_static cusolver_metis_static metis_static cublas_static cusparse_static",
    ),
    ("cufft_static", "culibos"),
    ("nvrtc_static", "nvrtc-builtins_static nvptxcompiler_static"),
    ("nvJitLink_static", "nvptxcompiler_static"),
];

/// The kind of a static library that is linked with all its objects.
pub(super) const WHOLE_ARCHIVE: &str = "static:+whole-archive=";

/// How a static library gets the CUDA runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cudart {
    /// Linked into the program, which then needs only the driver.
    #[default]
    Static,
    /// Loaded from the toolkit when the program starts.
    Shared,
    /// Left to another crate or to the build script.
    None,
}

/// What a program is to be linked with.
#[derive(Clone, Copy, Debug)]
pub struct Libraries<'a> {
    /// The static library that is built, unless the output is modules.
    pub own: Option<&'a str>,
    /// Whether its device code is linked across sources.
    pub rdc: bool,
    /// How it gets the runtime.
    pub cudart: Cudart,
    /// The toolkit's libraries that the crate names.
    pub others: &'a [String],
    /// Those of them that are loaded at their first call.
    pub lazy: &'a [String],
    /// Whether all of the static library is linked.
    pub whole_archive: bool,
    /// Whether the program is told the folders of its shared libraries.
    pub rpath: bool,
}

impl Libraries<'_> {
    /// The lines for Cargo, without their `cargo:`. `folder` holds the static library.
    pub fn directives(
        &self,
        folder: &Path,
        toolkit: &Toolkit,
        cargo: &CargoFacts,
        flags: &[String],
    ) -> Result<Vec<String>> {
        let mut linker = Linker { folder, toolkit, cargo, rpath: self.rpath, lines: Vec::new() };
        if let Some(name) = self.own {
            linker.add(format!("rustc-link-search=native={}", folder.display()));
            let kind = if self.whole_archive { WHOLE_ARCHIVE } else { "static=" };
            linker.add(format!("rustc-link-lib={kind}{name}"));
        }
        let others: Vec<String> =
            self.others.iter().map(|typed| linker.name_of(typed)).collect_vec();
        for typed in self.lazy {
            linker.link_lazily(typed)?;
        }
        let lazy: Vec<String> = self.lazy.iter().map(|typed| linker.name_of(typed)).collect_vec();
        for name in others.iter().filter(|name| !lazy.contains(name)) {
            linker.link(name)?;
            linker.link_needs_of(name);
        }
        if self.own.is_some() {
            if self.rdc {
                linker.link("cudadevrt")?;
            }
            let is_named = others.iter().any(|name| name.starts_with("cudart"));
            match self.cudart {
                _ if is_named => {}
                Cudart::Static => linker.link("cudart_static")?,
                Cudart::Shared => linker.link("cudart")?,
                Cudart::None => {}
            }
        }
        let is_static = self.own.is_some() || others.iter().any(|name| name.contains("_static"));
        if is_static && !linker.is_windows() {
            let own_flags = toolkit.host.iter().flat_map(|host| &host.flags);
            let wants_llvms = own_flags
                .chain(&cargo.cxx_flags)
                .chain(flags)
                .any(|flag| flag.contains("-stdlib=libc++"));
            let cxx =
                cargo.cxx_library.as_deref().unwrap_or(if wants_llvms { "c++" } else { "stdc++" });
            // A value with `=` names its own kind of linking.
            let needs_kind = cargo.static_cxx_library && !cxx.is_empty() && !cxx.contains('=');
            let cxx = format!("{}{cxx}", if needs_kind { "static:-bundle=" } else { "" });
            [&cxx, "dl", "rt", "pthread"]
                .into_iter()
                .filter(|name| !name.is_empty())
                .for_each(|name| linker.add(format!("rustc-link-lib={name}")));
        }
        Ok(linker.lines)
    }
}

struct Linker<'a> {
    /// The output's own folder.
    folder: &'a Path,
    toolkit: &'a Toolkit,
    cargo: &'a CargoFacts,
    rpath: bool,
    lines: Vec<String>,
}

impl Linker<'_> {
    fn is_windows(&self) -> bool {
        self.cargo.target.contains("windows")
    }

    fn add(&mut self, line: String) {
        if !self.lines.contains(&line) {
            self.lines.push(line);
        }
    }

    /// The toolkit's own spelling of a name such as `cuBLASLt`, `-lcublas` or `libcublas.so.13`.
    fn name_of(&self, typed: &str) -> String {
        fn bare(file: &str) -> &str {
            let name = file.strip_prefix("-l").or(file.strip_prefix("lib")).unwrap_or(file);
            let unversioned = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
            [".so", ".a", ".lib"]
                .into_iter()
                .find_map(|kind| unversioned.strip_suffix(kind))
                .unwrap_or(name)
        }
        let typed = unwrapped(typed);
        let (name, has_version) = (bare(typed), typed.contains(".so."));
        match name.to_ascii_lowercase().as_str() {
            "cuda" => "cuda".to_owned(),
            "nvml" | "nvidia-ml" => if self.is_windows() { "nvml" } else { "nvidia-ml" }.to_owned(),
            _ => (self.toolkit.external(name).map(|found| &found.lib).into_iter())
                .chain(&self.toolkit.lib)
                .flat_map(|folder| file_names(folder))
                .filter(|file| !has_version || file.ends_with(typed))
                .map(|file| bare(&file).to_owned())
                .find(|found| found.eq_ignore_ascii_case(name))
                .unwrap_or_else(|| if has_version { typed } else { name }.to_owned()),
        }
    }

    /// Which of them a release has varies, so one that is missing is no error.
    fn link_needs_of(&mut self, name: &str) {
        let needs = NEEDS.iter().filter(|(library, _)| *library == name);
        for needed in needs.flat_map(|(_, needs)| needs.split(' ')) {
            if self.link(needed).is_ok() {
                self.link_needs_of(needed);
            }
        }
    }

    /// Only the driver's libraries may come from the stubs: those are never the ones that run.
    fn folders_for(&self, name: &str) -> Vec<PathBuf> {
        let is_drivers = DriverLibrary::named(name).is_some();
        let stubs =
            self.toolkit.lib.iter().map(|folder| folder.join("stubs")).filter(|_| is_drivers);
        self.toolkit.lib.iter().cloned().chain(stubs).collect_vec()
    }

    fn link(&mut self, name: &str) -> Result<()> {
        if let Some(external) = self.toolkit.external(name) {
            return self.link_external(name, external);
        }
        let of_driver = DriverLibrary::named(name);
        let folders = self.folders_for(name);
        let Some((folder, spec)) =
            folders.iter().find_map(|folder| Some((folder, self.spec_in(folder, name)?)))
        else {
            if let Some(library) = of_driver.filter(|_| !self.is_windows()) {
                let lines =
                    driver::without_toolkits_stub(library, self.folder, self.toolkit, self.cargo)?;
                lines.into_iter().for_each(|line| self.add(line));
                return Ok(());
            }
            return Err(self.missing(name, &folders));
        };
        self.add(format!("rustc-link-search=native={}", folder.display()));
        self.add_library(&spec, Some(folder).filter(|_| of_driver.is_none()));
        Ok(())
    }

    /// Its folder may hold another toolkit's runtime, or a whole environment, so the linker is
    /// shown this one file alone.
    fn link_external(&mut self, name: &str, external: &External) -> Result<()> {
        let lib = &external.lib;
        let spec =
            self.spec_in(lib, name).ok_or_else(|| self.missing(name, std::slice::from_ref(lib)))?;
        let mut shown = lib.clone();
        if !self.is_windows() {
            let file = match spec.split_once('=') {
                Some((kind, file)) if kind.contains("+verbatim") => file.to_owned(),
                Some(("dylib", _)) => format!("lib{name}.so"),
                _ => format!("lib{name}.a"),
            };
            shown = self.folder.join("link").join(name);
            let _ = fs::remove_dir_all(&shown);
            files::create_folder(&shown)?;
            files::link(&lib.join(&file), &shown.join(&file))?;
        }
        // The toolkit may have a copy too.
        self.lines.insert(0, format!("rustc-link-search=native={}", shown.display()));
        self.add_library(&spec, Some(lib).filter(|_| !external.is_systems()));
        Ok(())
    }

    fn link_lazily(&mut self, typed: &str) -> Result<()> {
        let name = &self.name_of(typed);
        lazy::check(name, self.cargo)?;
        let folders = match self.toolkit.external(name) {
            Some(external) => vec![external.lib.clone()],
            None => self.folders_for(name),
        };
        let file = folders.iter().find_map(|folder| Some(folder.join(shared_file(folder, name)?)));
        if file.is_none() && DriverLibrary::named(name).is_none() {
            return Err(match folders.iter().find_map(|folder| self.spec_in(folder, name)) {
                Some(_) => lazy::not_shared(name),
                None => self.missing(name, &folders),
            });
        }
        let folder = self.folder.join("link").join(format!("lazy-{name}"));
        let library =
            Lazy { name, file: file.as_deref(), toolkit: self.toolkit, cargo: self.cargo };
        let stubs = library.build(&folder)?;
        self.add(format!("rustc-link-search=native={}", folder.display()));
        // Whole, so that it serves every crate of the program, in any order.
        for spec in [&format!("{WHOLE_ARCHIVE}{stubs}"), "dl"] {
            self.add(format!("rustc-link-lib={spec}"));
        }
        Ok(())
    }

    /// The program loads a shared library from `found_in`.
    fn add_library(&mut self, spec: &str, found_in: Option<&PathBuf>) {
        let is_loaded = spec.starts_with("dylib") && !self.is_windows() && !self.cargo.is_cross();
        if let Some(folder) = found_in.filter(|_| is_loaded && self.rpath) {
            self.lines.extend(run_path(folder));
        }
        self.add(format!("rustc-link-lib={spec}"));
    }

    fn spec_in(&self, folder: &Path, name: &str) -> Option<String> {
        if self.is_windows() {
            let kind =
                if name.ends_with("_static") || name == "cudadevrt" { "static" } else { "dylib" };
            return folder.join(format!("{name}.lib")).is_file().then(|| format!("{kind}={name}"));
        }
        let shared = shared_file(folder, name).map(|file| match file.ends_with(".so") {
            true => format!("dylib={name}"),
            false => format!("dylib:+verbatim={file}"),
        });
        let is_large = name.ends_with("_static") && name != "cudart_static";
        let archive = format!("static{}={name}", if is_large { ":-bundle" } else { "" });
        shared.or(folder.join(format!("lib{name}.a")).is_file().then_some(archive))
    }

    fn missing(&self, name: &str, folders: &[PathBuf]) -> Error {
        let cuda = self.toolkit.version();
        if let Some(part) = Component::external_with_file(name) {
            return self.missing_external(name, part);
        }
        let error = Error::new(format!(
            "CUDA {cuda} has no library `{}` for {}",
            truncate(name),
            self.cargo.processor()
        ))
        .detail("toolkit", self.toolkit.root.display())
        .detail("looked in", join(folders.iter().map(|folder| folder.display()), ", "));
        let shared = name.trim_end_matches("_static");
        let mut part = match (shared, Component::with_library(shared)) {
            ("cudart" | "cudadevrt", _) => String::new(),
            ("nvtx" | "nvtx3" | "nvToolsExt", _) => {
                return error
                    .hint("NVTX is headers alone: include <nvtx3/nvToolsExt.h>, and link nothing");
            }
            (_, Some(part)) if self.is_windows() && part.name != "nvml" => {
                return error.hint(
                    "use NVIDIA's installer: the wheels for Windows hold nothing to link with",
                );
            }
            // No part that cubuild installs holds these.
            (_, Some(part)) if shared != name => {
                let package = part.conda_package.replace("-dev", "-static");
                return error
                    .hint(format!("link the shared library, `{shared}`"))
                    .hint(format!("or use a toolkit from NVIDIA's installer, or one with conda-forge's `{package}`"));
            }
            (_, Some(part)) => format!(" --with {}", part.name),
            (_, None) => {
                // Other libraries' names are close to several, and are none of them.
                let starts_alike = |meant: &&str| meant.get(..3) == name.to_lowercase().get(..3);
                let meant = nearest(name, Component::libraries().map(|part| part.name));
                return error.hint(match meant.filter(starts_alike) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "`link` is for NVIDIA's libraries; for others, print `cargo::rustc-link-lib`".to_owned(),
                });
            }
        };
        if self.cargo.is_cross() {
            part += &format!(" --with {}", self.cargo.processor());
        }
        error
            .hint(format!("`cubuild toolkit install {cuda}{part}` gives a toolkit that has it"))
            .hint(GET_CUBUILD)
    }

    fn missing_external(&self, name: &str, part: &Component) -> Error {
        let error = Error::new(format!("the library `{}` was not found", truncate(name)));
        if part.name == "cutlass" {
            return error.hint("CUTLASS is headers alone: link nothing");
        }
        let (cuda, variable) = (self.toolkit.version(), part.root_variable());
        let error = match self.toolkit.external(name) {
            Some(found) => {
                let files = file_names(&found.lib)
                    .filter(|it| Component::external_with_file(it) == Some(part));
                error
                    .detail("looked in", found.lib.display())
                    .detail("which has", join(files, ", "))
            }
            None => error
                .detail(
                    "looked in",
                    "the toolkit, the active conda or Python environment, and the system",
                )
                .hint(format!(
                    "`cubuild toolkit install {cuda} --with {}` gives a toolkit that has it",
                    part.name
                ))
                .hint(GET_CUBUILD),
        };
        error.hint(format!(
            "to use another copy, set {variable} to the folder that holds its `include` and `lib`"
        ))
    }
}

/// The directives that have a program look for libraries in `folder`.
pub(super) fn run_path(folder: &Path) -> [String; 2] {
    // `-Wl,` would split the path at its commas.
    ["-Xlinker".to_owned(), format!("-rpath={}", folder.display())]
        .map(|arg| format!("rustc-link-arg={arg}"))
}

/// The shared library `name` in `folder`. Wheels have `libcublas.so.13` alone.
fn shared_file(folder: &Path, name: &str) -> Option<String> {
    let shared = format!("lib{name}.so");
    if folder.join(&shared).is_file() {
        return Some(shared);
    }
    file_names(folder)
        .filter(|file| file.starts_with(&format!("{shared}.")))
        .min_by_key(String::len)
}
