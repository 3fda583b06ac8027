//! The directives that link the driver's libraries, whether or not a driver is installed.

use std::path::{Path, PathBuf};

use crate::compile::DriverLibrary;
use crate::detect::{CargoFacts, Toolkit};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;

/// Where linkers find the driver by themselves.
const USUAL_FOLDERS: [&str; 4] =
    ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// Where WSL, GKE's containers and NixOS keep it, and linkers do not look.
const OTHER_FOLDERS: [&str; 3] =
    ["/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib"];

/// Links `library` on Linux, for a toolkit that has no stub of it. Where there is no driver
/// either, a stub is made in `folder`.
pub fn without_toolkits_stub(
    library: DriverLibrary,
    folder: &Path,
    toolkit: &Toolkit,
    cargo: &CargoFacts,
) -> Result<Vec<String>> {
    let file = library.soname();
    let has_driver = |folder: &&str| !cargo.is_cross() && Path::new(folder).join(&file).exists();
    let installed = format!("rustc-link-lib=dylib:+verbatim={file}");
    if let Some(folder) = OTHER_FOLDERS.into_iter().find(has_driver) {
        return Ok(vec![format!("rustc-link-search=native={folder}"), installed]);
    }
    if USUAL_FOLDERS.iter().any(has_driver) {
        return Ok(vec![installed]);
    }
    let compiler = toolkit.host.as_ref().map_err(Error::clone)?;
    let source = library.source(toolkit)?;
    // `cargo run` puts this folder on the library path, so no loader may know the stub's name.
    let name = format!("cubuild-{}-stub", library.name);
    library.build(&source, compiler, &folder.join(format!("lib{name}.so")))?;
    Ok(vec![
        format!("rustc-link-search=native={}", folder.display()),
        format!("rustc-link-lib=dylib={name}"),
    ])
}

/// Links the driver as cust does. Its own build script links nothing under `DOCS_RS`, and does not
/// run again when that is unset, so one documentation build would break every later one.
pub fn driver_for_cust(roots: &[PathBuf], toolkit: &Toolkit) -> Vec<String> {
    let folders = roots.iter().map(|root| root.join("lib64")).chain(toolkit.lib.iter().cloned());
    let mut folders = folders.flat_map(|folder| [folder.join("stubs"), folder]);
    let has_driver = |folder: &PathBuf| {
        ["libcuda.so", "cuda.lib"].iter().any(|name| folder.join(name).is_file())
    };
    let search = folders
        .find(has_driver)
        .map(|folder| format!("rustc-link-search=native={}", folder.display()));
    let lines = ["rerun-if-env-changed=CUDA_LIBRARY_PATH", "rustc-link-lib=dylib=cuda"];
    search.into_iter().chain(lines.map(String::from)).collect_vec()
}
