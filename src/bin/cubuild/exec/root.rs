//! A toolkit in the layout of NVIDIA's installer, made of links to the real one.
//!
//! ```text
//! bin/nvcc                       the wrapper
//! bin/cc, bin/ld                 the system's, with a run path for the toolkit's libraries
//! bin/ptxas, include, nvvm       the real ones
//! lib64/libcudart.so             each library, also by its name without a version
//! lib64/stubs/libcuda.so         the driver's stub
//! link/all                       lib64 and its stubs once more, for LIBRARY_PATH
//! lib, targets/x86_64-linux      other names for the same
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cubuild::internals::detect::Toolkit;
use cubuild::internals::files::{self, Scratch};
use cubuild::internals::wrapper::Setup;
use cubuild::{Error, Result};

use super::{scripts, windows};
use crate::env::stub;

/// A conda or Debian toolkit shares its folders with unrelated programs and libraries.
const PROGRAMS: &str = "bin2c compute-sanitizer crt cu++filt cuda-gdb cudafe++ cuobjdump fatbinary \
                        __nvcc_device_query nvdisasm nvlink nvprune ptxas";
const LIBRARIES: &str = "libcuda libcublas libcudnn libcufft libcufile libculibos libcupti libcurand \
                         libcusolver libcusparse libcutensor libnccl libnpp libnvblas libnvfatbin \
                         libnvJitLink libnvjpeg libnvptxcompiler libnvrtc libnvToolsExt libnvvm";

/// The folder for this toolkit and list, brought up to date. Cargo reruns a script when a path in
/// its variables changes, so another list gets another folder.
pub fn provide(toolkit: &Toolkit, setup: &Setup, home: &Path) -> Result<PathBuf> {
    let identity = format!("{setup:?}");
    let name =
        format!("{}-{}", toolkit.version(), &blake3::hash(identity.as_bytes()).to_hex()[..8]);
    let root = home.join("exec").join(name);
    let separator = if cfg!(windows) { ';' } else { ':' };
    if root.to_string_lossy().contains([separator, ',']) {
        return Err(Error::new(format!("PATH and nvcc's flags cannot hold `{}`", root.display()))
            .hint(format!("set CUBUILD_HOME to a path with no `{separator}` or `,`")));
    }
    if root.to_string_lossy().contains(' ') {
        eprintln!(
            "note: most Makefiles cannot take the space in `{}`; CUBUILD_HOME moves it",
            root.display()
        );
    }
    setup.save(&root)?;
    if cfg!(windows) {
        return windows::fill(toolkit, &root, PROGRAMS).map(|()| root);
    }
    let links = links(toolkit, &root, home);
    for folder in ["bin", "lib64", "lib64/stubs", Setup::FOR_LINKERS] {
        let is_stale = |path: &PathBuf| path.is_symlink() && !links.contains_key(path);
        entries(&root.join(folder))
            .iter()
            .filter(|it| is_stale(it))
            .for_each(|it| _ = fs::remove_file(it));
    }
    // Parallel runs share the folder, so each entry arrives whole.
    let drafts = Scratch::new(&home.join("exec"))?;
    let draft = drafts.path().join("entry");
    let place = |path: &Path| {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder.and_then(|()| fs::rename(&draft, path)).map_err(|it| Error::io("write", path, &it))
    };
    for (link, target) in &links {
        if fs::read_link(link).ok().as_ref() != Some(target) {
            files::link(target, &draft).and_then(|()| place(link))?;
        }
    }
    for (name, script) in scripts::of(&root, run_path(toolkit))? {
        let path = root.join("bin").join(name);
        if fs::read_to_string(&path).ok().as_ref() != Some(&script) {
            files::write(&draft, script)?;
            #[cfg(unix)]
            fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .map_err(|cause| Error::io("write", &path, &cause))?;
            place(&path)?;
        }
    }
    Ok(root)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Each link with its target. The first of several for one name counts.
fn links(toolkit: &Toolkit, root: &Path, home: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let mut links = BTreeMap::new();
    let mut add = |link: String, target: PathBuf| {
        if target.is_relative() || target.exists() {
            links.entry(root.join(link)).or_insert(target);
        }
    };
    for (folder, name) in
        toolkit.bin.iter().flat_map(|it| PROGRAMS.split(' ').map(move |n| (it, n)))
    {
        add(format!("bin/{name}"), folder.join(name));
    }
    let has_runtime = |folder: &&PathBuf| folder.join("cuda_runtime.h").is_file();
    toolkit.include.iter().filter(has_runtime).for_each(|it| add("include".into(), it.clone()));
    add("nvvm".into(), toolkit.root.join("nvvm"));
    add("lib".into(), "lib64".into());
    let processor = if cfg!(target_arch = "aarch64") { "sbsa" } else { std::env::consts::ARCH };
    add(format!("targets/{processor}-linux/include"), "../../include".into());
    add(format!("targets/{processor}-linux/lib"), "../../lib64".into());

    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    for path in toolkit.lib.iter().flat_map(|folder| entries(folder)) {
        let name = name_of(&path);
        // The driver's own library is never the toolkit's.
        if LIBRARIES.split(' ').any(|start| name.starts_with(start))
            && !name.starts_with("libcuda.")
        {
            add(format!("lib64/{name}"), path.clone());
            name.split_once(".so.")
                .iter()
                .for_each(|it| add(format!("lib64/{}.so", it.0), path.clone()));
        }
    }
    // A stub under the driver's full name could be loaded in the driver's place.
    let stubs = toolkit.lib.iter().flat_map(|folder| entries(&folder.join("stubs")));
    for path in stubs.filter(|path| path.extension().is_some_and(|extension| extension == "so")) {
        add(format!("lib64/stubs/{}", name_of(&path)), path);
    }
    let driver = root.join("lib64/stubs/libcuda.so");
    // A build that needs no driver works without it, and one that does says what is missing.
    if !links.contains_key(&driver)
        && let Ok(made) = stub::provide(toolkit, home)
    {
        links.insert(driver, made.join(stub::FOLDER).join("libcuda.so"));
    }
    for (link, target) in links.clone() {
        if link.starts_with(root.join("lib64")) {
            links.entry(root.join(Setup::FOR_LINKERS).join(name_of(&link))).or_insert(target);
        }
    }
    links
}

/// Where a program finds the toolkit's shared libraries when `exec` is over.
pub fn run_path(toolkit: &Toolkit) -> Option<&PathBuf> {
    let has_runtime = |folder: &&PathBuf| {
        entries(folder).iter().any(|path| path.to_string_lossy().contains("libcudart.so"))
    };
    toolkit.lib.iter().find(has_runtime)
}
