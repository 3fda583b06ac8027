//! `exec`'s toolkit on Windows, where scripts are not taken for programs and links need rights.
//!
//! ```text
//! bin\nvcc.exe                   a copy of this command
//! bin\ptxas.exe                  the real one's second name, or a copy
//! include, lib, nvvm             junctions, or else the same for each file
//! ```

use std::fs;
use std::path::Path;
use std::process::Command;

use cubuild::internals::detect::Toolkit;
use cubuild::internals::files;
use cubuild::{Error, Result};

/// Brings `root` up to date. `programs` are the names of those that it shares with the toolkit.
pub fn fill(toolkit: &Toolkit, root: &Path, programs: &str) -> Result<()> {
    let own = std::env::current_exe().and_then(fs::read);
    let own = own
        .map_err(|cause| Error::new(format!("cannot read the cubuild command itself: {cause}")))?;
    files::publish(&root.join(r"bin\nvcc.exe"), own)?;
    for name in programs.split(' ').map(|name| format!(r"bin\{name}.exe")) {
        mirror(&toolkit.root.join(&name), &root.join(name))?;
    }
    for name in ["include", "lib", "nvvm"] {
        let (from, to) = (toolkit.root.join(name), root.join(name));
        if !to.exists() {
            // Not every file system has junctions.
            let _ = Command::new("cmd.exe")
                .args(["/d", "/c", "mklink", "/J"])
                .args([&to, &from])
                .output();
        }
        if !to.is_symlink() {
            mirror(&from, &to)?;
        }
    }
    Ok(())
}

fn mirror(from: &Path, to: &Path) -> Result<()> {
    if let Ok(entries) = fs::read_dir(from) {
        fs::create_dir_all(to).map_err(|cause| Error::io("create", to, &cause))?;
        return entries.flatten().try_for_each(|it| mirror(&it.path(), &to.join(it.file_name())));
    }
    let version = |path: &Path| fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok()));
    if version(from).is_none() || version(from) == version(to) {
        return Ok(());
    }
    // Parallel runs share the folder, so each file arrives whole.
    let draft = to.with_extension(format!("{}.draft", std::process::id()));
    files::link(from, &draft)?;
    fs::rename(&draft, to).map_err(|cause| Error::io("write", to, &cause))
}
