//! Writes one library's stubs, and makes an archive of them.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::codes::Codes;
use super::elf::{self, Exports};
use super::returns::{self, Returns};
use crate::cache::digest_of;
use crate::compile::DriverLibrary;
use crate::detect::components::Component;
use crate::detect::{CargoFacts, Toolkit};
use crate::error::{Error, Result};
use crate::generate::lazy::function_name;
use crate::util::collect::CollectVec;
use crate::util::files::{self, file_names};
use crate::util::text::{self, truncate};
use crate::util::{process, sort};

/// Refuses a library or a target that lazy linking cannot serve.
pub fn check(name: &str, cargo: &CargoFacts) -> Result<()> {
    let (name, target) = (truncate(name), &cargo.target);
    let refuse = |why: &str| Error::new(format!("`{name}` cannot be linked lazily{why}"));
    if assembly(cargo).is_none() || !target.ends_with("-linux-gnu") {
        return Err(refuse(&format!(" for `{target}`"))
            .detail("supported", "Linux with glibc, on x86-64 and aarch64")
            .hint(format!("use `link(\"{name}\")` for this target")));
    }
    if cargo.static_crt {
        return Err(refuse(" with `crt-static`: such a program cannot load a shared library")
            .hint("take `-C target-feature=+crt-static` out of RUSTFLAGS"));
    }
    if name.starts_with("cudart") {
        return Err(refuse(": kernels are registered with it before `main`").hint(
            "leave it out: the static runtime, which is the default, starts without a driver",
        ));
    }
    Ok(())
}

/// For a library that is there only as an archive.
pub fn not_shared(name: &str) -> Error {
    Error::new(format!("`{name}` is a static library, so it cannot be linked lazily"))
        .hint(format!("use `link(\"{name}\")`, or name the shared library"))
}

fn assembly(cargo: &CargoFacts) -> Option<&'static str> {
    match cargo.processor() {
        "x86_64" => Some(include_str!("x86_64.s")),
        "aarch64" => Some(include_str!("aarch64.s")),
        _ => None,
    }
}

/// A shared library that is to be linked lazily.
pub struct Lazy<'a> {
    /// As in `-lcublas`.
    pub name: &'a str,
    /// A toolkit need not have the driver's, even as a stub.
    pub file: Option<&'a Path>,
    pub toolkit: &'a Toolkit,
    pub cargo: &'a CargoFacts,
}

impl Lazy<'_> {
    /// Makes the archive in `folder`, which is its alone, and returns its name for the linker.
    pub fn build(&self, folder: &Path) -> Result<String> {
        let host = self.toolkit.host.as_ref().map_err(Error::clone)?;
        let (source, headers) = self.source()?;
        let flags = [&host.flags[..], &self.cargo.cxx_flags].concat();
        // rustc unpacks all crates' archives into one folder, so different ones need different names.
        let digest = digest_of([&source, &headers, &host.description].into_iter().chain(&flags));
        let name = format!("cubuild-{}-lazy-{}", self.name, &digest.to_hex()[..12]);
        let archive = format!("lib{name}.a");
        for stale in file_names(folder).filter(|file| *file != archive) {
            let _ = fs::remove_file(folder.join(stale));
        }
        if !folder.join(&archive).is_file() {
            let [cpp, object, new] = ["stubs.cpp", "stubs.o", "stubs.a"].map(|it| folder.join(it));
            files::create_folder(folder)?;
            files::write(&cpp, source)?;
            let mut compile = Command::new(&host.program);
            // The flags may name the target and its headers. Of the rest, these would break the stubs.
            compile.args(&flags).args([
                "-fno-lto",
                "-fno-sanitize=all",
                "-g0",
                "-w",
                "-O1",
                "-fPIC",
            ]);
            compile.args(["-std=gnu++17", "-fno-exceptions"]);
            compile.args((self.cargo.processor() == "x86_64").then_some("-masm=att"));
            for include in self.include_folders() {
                compile.arg("-I").arg(include);
            }
            compile.args(["-x", "c++", "-c"]).arg(&cpp).arg("-o").arg(&object);
            let (program, own_args) =
                host.archiver.split_first().ok_or_else(|| Error::new("no archiver was found"))?;
            let mut pack = Command::new(program);
            pack.args(own_args).arg("rcsD").arg(&new).arg(&object);
            for mut command in [compile, pack] {
                process::run(&mut command).map_err(|failure| {
                    failure.add_to(Error::new(format!("cannot build the stubs of `{}`", self.name)))
                })?;
            }
            fs::rename(&new, folder.join(&archive))
                .map_err(|cause| Error::io("rename", &new, &cause))?;
        }
        self.show_to_cargo_run(folder)?;
        Ok(name)
    }

    fn include_folders(&self) -> impl Iterator<Item = &PathBuf> {
        let external = self.toolkit.external(self.name).map(|found| &found.include);
        external.into_iter().chain(&self.toolkit.include)
    }

    fn exports(&self) -> Result<Exports> {
        let found = self.file.map(elf::read).transpose()?;
        let Some(driver) = DriverLibrary::named(self.name) else {
            return found.ok_or_else(|| not_shared(self.name));
        };
        // The installed driver is not asked: it may be older than the one that runs the program.
        let mut functions = driver.functions(self.toolkit)?;
        functions.extend(found.into_iter().flat_map(|stub| stub.functions));
        Ok(Exports { soname: driver.soname(), functions })
    }

    /// The text of the headers whose names, or whose folders' names, start with the family's.
    fn headers(&self, codes: &Codes) -> String {
        let mut paths: Vec<PathBuf> = Vec::new();
        for folder in self.include_folders() {
            let is_own = |file: &String| match codes.family {
                // Most of the toolkit's headers start so.
                "cuda" => file == codes.header,
                family => file.to_ascii_lowercase().starts_with(family),
            };
            paths.extend(file_names(folder).filter(is_own).map(|file| folder.join(file)));
        }
        let inner = paths.iter().flat_map(|path| file_names(path).map(|file| path.join(file)));
        paths.extend(inner.collect_vec());
        sort::all(&mut paths);
        text::from_bytes(paths.iter().flat_map(fs::read).collect_vec().concat())
    }

    /// The stubs' C++, and the headers that it depends on.
    fn source(&self) -> Result<(String, String)> {
        let Exports { soname, functions } = self.exports()?;
        let codes = Codes::of(self.name);
        let headers = codes.as_ref().map(|codes| self.headers(codes)).unwrap_or_default();
        let is_driver = DriverLibrary::named(self.name).is_some();
        let searched = codes.as_ref().filter(|_| !is_driver);
        let declared =
            searched.map(|it| returns::declared(&headers, it.status)).unwrap_or_default();
        let soname: String = soname.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let (include, absent, lacking) = codes.map_or((String::new(), "0", "0"), |codes| {
            let lacking = codes.lacking.split(' ').find(|name| headers.contains(name));
            (format!("#include <{}>", codes.header), codes.absent, lacking.unwrap_or(codes.absent))
        });
        let mut source = format!(
            "{include}\n#define CUBUILD_ABSENT {absent}\n#define CUBUILD_LACKING {lacking}\n\
             #define CUBUILD_SONAME \"{soname}\"\n#define CUBUILD_LOAD cubuild_{}\n{}\n__asm__(R\"(\n{}\n{}\n",
            function_name(self.name),
            include_str!("loader.cpp"),
            assembly(self.cargo).unwrap_or_default(),
            include_str!("stub.s"),
        );
        for function in functions.iter().filter(|function| is_interface(function)) {
            let returns = match function.as_str() {
                "cuGetErrorName" | "cuGetErrorString" => Returns::TextInParameter,
                "nvmlErrorString" => Returns::Text,
                "cudnnGetLastErrorString" => Returns::TextInBuffer,
                _ if is_driver => Returns::Status,
                _ => returns::of(function, &declared),
            };
            let _ = writeln!(source, "cubuild_stub {function}, {}", returns as u8);
        }
        Ok((source + ")\");\n", headers))
    }

    /// `cargo run` and `cargo test` put `folder` on the library path, so links there let them load
    /// this machine's copy, with the libraries that it needs. The program holds no path.
    fn show_to_cargo_run(&self, folder: &Path) -> Result<()> {
        let is_shown = DriverLibrary::named(self.name).is_none() && !self.cargo.is_cross();
        let Some(own) = self.file.and_then(Path::parent).filter(|_| is_shown) else {
            return Ok(());
        };
        // A folder may hold a whole environment, and a file that ends in `.so` would be linked.
        let is_nvidias = |file: &String| {
            let name = file.strip_prefix("lib").filter(|name| name.contains(".so."));
            name.and_then(|name| name.split(['.', '-', '_']).next()).is_some_and(|name| {
                self.name.split(['-', '_']).next() == Some(name)
                    || Component::with_library(name)
                        .or(Component::external_with_file(name))
                        .is_some()
            })
        };
        for from in [own].into_iter().chain(self.toolkit.lib.iter().map(PathBuf::as_path)) {
            for file in file_names(from).filter(is_nvidias) {
                if folder.join(&file).symlink_metadata().is_err() {
                    files::link(&from.join(&file), &folder.join(file))?;
                }
            }
        }
        Ok(())
    }
}

/// A library may also export parts of its C++ runtime, and the program must keep its own.
fn is_interface(function: &str) -> bool {
    let name = function.strip_prefix("__nv").unwrap_or(function);
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
