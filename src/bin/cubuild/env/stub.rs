//! Keeps a stub of `libcuda.so` where cust looks for one.

use std::fs;
use std::path::{Path, PathBuf};

use cubuild::internals::DriverLibrary;
use cubuild::internals::detect::Toolkit;
use cubuild::internals::files::Scratch;
use cubuild::{Error, Result};

/// Where cust looks, under the root that it is given.
pub const FOLDER: &str = "lib64/stubs";
pub const SONAME: &str = "libcuda.so.1";

/// A root under `home` that holds the stub. It is built once for each toolkit and processor.
pub fn provide(toolkit: &Toolkit, home: &Path) -> Result<PathBuf> {
    let compiler = toolkit.host.as_ref().map_err(Error::clone)?;
    let source = DriverLibrary::CUDA.source(toolkit)?;

    let stubs = home.join("stubs");
    let key = blake3::hash(format!("{}{source}", compiler.description).as_bytes()).to_hex();
    let root = stubs.join(format!("{}-{}", toolkit.version(), &key[..8]));
    let is_whole = || root.join(FOLDER).join("libcuda.so").is_file();
    if is_whole() {
        return Ok(root);
    }

    let scratch = Scratch::new(&stubs)?;
    let draft = scratch.path().join("root");
    let folder = draft.join(FOLDER);
    DriverLibrary::CUDA.build(&source, compiler, &folder.join(SONAME))?;
    let placed = fs::copy(folder.join(SONAME), folder.join("libcuda.so")).and_then(|_| {
        if root.exists() && !is_whole() {
            fs::remove_dir_all(&root)?;
        }
        fs::rename(&draft, &root)
    });
    match placed {
        // Another process may have been quicker.
        Err(cause) if !is_whole() => Err(Error::io("write", &root, &cause)),
        _ => Ok(root),
    }
}
