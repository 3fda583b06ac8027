//! Libraries to link against in place of the driver's, for toolkits that ship none.
//!
//! A stub carries the driver's own library name, so a program linked with it loads the real driver.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::detect::components::Component;
use crate::detect::{HostCompiler, Toolkit};
use crate::error::{Error, Result};
use crate::plan::GET_CUBUILD;
use crate::util::files;
use crate::util::process;

/// A library that comes with the driver.
#[derive(Clone, Copy, Debug)]
pub struct DriverLibrary {
    /// As in `-lcuda`.
    pub name: &'static str,
    /// The start of its functions' names.
    prefix: &'static str,
    header: &'static str,
    optional_headers: &'static [&'static str],
    /// Functions whose header comes in a package of its own.
    undeclared: &'static [&'static str],
    /// Defines `absent`, which stands for every other function.
    prelude: &'static str,
}

impl DriverLibrary {
    /// The driver API. 100 is `CUDA_ERROR_NO_DEVICE`, which programs already handle.
    pub const CUDA: Self = Self {
        name: "cuda",
        prefix: "cu",
        header: "cuda.h",
        optional_headers: &["cudaEGL.h", "cudaGL.h", "cudaVDPAU.h"],
        undeclared: &["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"],
        prelude: r#"static int absent(void) { return 100; }
int cuGetErrorName(int error, const char **text) { *text = "CUDA_ERROR_NO_DEVICE"; return 0; }
int cuGetErrorString(int error, const char **text) {
    *text = "no CUDA device: LD_LIBRARY_PATH names cubuild's stand-in for the driver";
    return 0;
}
"#,
    };

    /// The management library. 9 is `NVML_ERROR_DRIVER_NOT_LOADED`.
    pub const NVML: Self = Self {
        name: "nvidia-ml",
        prefix: "nvml",
        header: "nvml.h",
        optional_headers: &[],
        undeclared: &[],
        prelude: "static int absent(void) { return 9; }\n",
    };

    /// The one that `-lNAME` means.
    pub fn named(name: &str) -> Option<Self> {
        [Self::CUDA, Self::NVML].into_iter().find(|library| library.name == name)
    }

    /// An installed driver always has this file, and only sometimes the one without `.1`.
    pub fn soname(self) -> String {
        format!("lib{}.so.1", self.name)
    }

    /// The stub's C.
    pub fn source(self, toolkit: &Toolkit) -> Result<String> {
        Ok(self.source_for(self.functions(toolkit)?))
    }

    /// Its functions, as the toolkit's headers name them.
    pub fn functions(self, toolkit: &Toolkit) -> Result<BTreeSet<String>> {
        let read =
            |name: &str| toolkit.include.iter().find_map(|folder| fs::read(folder.join(name)).ok());
        let mut headers = read(self.header).ok_or_else(|| {
            let (cuda, Self { name, header, .. }) = (toolkit.version(), self);
            let with = Component::with_header(header)
                .map_or(String::new(), |part| format!(" --with {}", part.name));
            Error::new(format!("CUDA {cuda} has no `{header}` to make a stub of `lib{name}` from"))
                .hint(format!("`cubuild toolkit install {cuda}{with}` gives a toolkit that has it"))
                .hint(GET_CUBUILD)
        })?;
        headers.extend(self.optional_headers.iter().filter_map(|name| read(name)).flatten());
        Ok(self.functions_in(&String::from_utf8_lossy(&headers)))
    }

    /// Every function that the headers mention. Bindings link the `_v2` names that macros
    /// give, and the per-thread `_ptds` and `_ptsz` names that macros paste together.
    fn functions_in(self, headers: &str) -> BTreeSet<String> {
        let is_function = |word: &&str| {
            word.strip_prefix(self.prefix)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        };
        let words = || headers.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut names: BTreeSet<String> = words().filter(is_function).map(str::to_owned).collect();
        for (wrapper, word) in words().zip(words().skip(1)).filter(|(_, word)| is_function(word)) {
            let suffix = wrapper.strip_prefix("__CUDA_API_");
            names.extend(suffix.map(|suffix| format!("{word}_{}", suffix.to_ascii_lowercase())));
        }
        names.extend(self.undeclared.iter().map(|name| (*name).to_owned()));
        names
    }

    fn source_for(self, mut names: BTreeSet<String>) -> String {
        names.retain(|name| !self.prelude.contains(&format!(" {name}(")));
        let alias = |name| format!("int {name}(void) __attribute__((alias(\"absent\")));\n");
        self.prelude.to_owned() + &names.iter().map(alias).collect::<String>()
    }

    /// Compiles `source` to `library`. Any C compiler will do, even one that nvcc refuses.
    pub fn build(self, source: &str, compiler: &HostCompiler, library: &Path) -> Result<()> {
        let path = library.with_extension("c");
        files::write(&path, source)?;
        let mut command = Command::new(&compiler.program);
        command
            .args(&compiler.flags)
            .args(["-x", "c", "-w", "-shared", "-fPIC", "-nostdlib"])
            .arg(&path)
            .arg(format!("-Wl,-soname,{}", self.soname()))
            .arg("-o")
            .arg(library);
        let built = process::run(&mut command);
        let _ = fs::remove_file(path);
        built.map(drop).map_err(|failure| {
            failure.add_to(Error::new(format!("{compiler} cannot build a lib{} stub", self.name)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_function_is_defined_once() {
        let header = "#define cuCopy __CUDA_API_PTDS(cuCopy_v2)\n\
                      CUresult cuInit(cuuint32_t flags); CUresult cuGetErrorName(CUresult);";
        let source = DriverLibrary::CUDA.source_for(DriverLibrary::CUDA.functions_in(header));
        for name in ["cuCopy", "cuCopy_v2", "cuCopy_v2_ptds", "cuInit", "cuGetErrorName"] {
            assert_eq!(source.matches(&format!("int {name}(")).count(), 1, "{name}");
        }
        assert!(!source.contains("cuuint32_t"));
    }
}
