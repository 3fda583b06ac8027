//! Installing from NVIDIA's wheels.
//!
//! The nvcc wheel leaves its front end unpinned, and a newer one writes PTX that this ptxas
//! cannot read. The `cuda-toolkit` wheel pins every part, so everything is asked for through it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use cubuild::internals::detect::components::Component;
use cubuild::internals::text::join;
use cubuild::{Error, Result};

use super::client::{self, answers};
use super::release::Release;
use super::store::Locked;

const COMPILER: [&str; 5] = ["nvcc", "cudart", "cccl", "crt", "nvvm"];
const PYTHONS: [&str; 3] = ["python3", "python", "py"];

/// A way to install wheels.
pub enum Client {
    /// A Python that has pip.
    Pip(&'static str),
    Uv,
    /// A Python without pip that can put one in a virtual environment.
    Venv(&'static str),
}

impl Client {
    /// pip comes first, since a site's mirror and certificates are most often set up for it.
    pub fn find() -> Result<Option<Self>> {
        for client in
            PYTHONS.map(Self::Pip).into_iter().chain([Self::Uv]).chain(PYTHONS.map(Self::Venv))
        {
            let works = match client {
                Self::Pip(python) => answers(python, &["-m", "pip", "--version"]),
                Self::Uv => answers("uv", &["--version"]),
                Self::Venv(python) => answers(python, &["-m", "ensurepip", "--version"]),
            };
            if works? {
                return Ok(Some(client));
            }
        }
        Ok(None)
    }

    /// Adds the extras, and the compiler if `fresh`. Returns the release that was chosen.
    pub fn install(
        &self,
        lock: &Locked,
        release: Release,
        extras: &[&Component],
        fresh: bool,
    ) -> Result<Release> {
        let compiler = COMPILER.into_iter().filter(|_| fresh);
        let parts = join(compiler.chain(extras.iter().map(|extra| extra.name)), ",");
        let packages = self.fetch(lock, release, &parts, &[])?;
        let (unpacked, root) = (toolkit_in(&packages, release), &lock.slot.root);
        // It is missing when the release has none of the extras, which the caller finds out.
        if unpacked.is_dir() {
            merge(&unpacked, root)
                .and_then(|()| add_links(root))
                .and_then(|()| place_windows_nvvm(root))
                .map_err(|cause| Error::io("fill", root, &cause))?;
        }
        Ok(chosen_release(&packages).unwrap_or(release))
    }

    /// Adds the aarch64 builds of the runtime and of the libraries among `extras`, where NVIDIA's
    /// cross packages would put them.
    pub fn install_aarch64(
        &self,
        lock: &Locked,
        release: Release,
        extras: &[&Component],
    ) -> Result<()> {
        let libraries =
            Component::libraries().filter(|part| extras.contains(part)).map(|extra| extra.name);
        let platform: Vec<String> = match self {
            Self::Uv => vec!["--python-platform=aarch64-manylinux_2_28".to_owned()],
            // pip takes only the tags that it is given, not the older ones that they imply.
            _ => {
                let tags = (17..=39).map(|glibc| format!("_2_{glibc}")).chain(["2014".to_owned()]);
                tags.map(|tag| format!("--platform=manylinux{tag}_aarch64")).collect()
            }
        };
        let parts = join(["cudart"].into_iter().chain(libraries), ",");
        let packages = self.fetch(lock, release, &parts, &platform)?;
        let (draft, root) = (packages.join("targets"), &lock.slot.root);
        let arrange = || {
            // Once `targets` exists, nvcc looks there for this machine's files as well.
            let (own, other) = (draft.join("x86_64-linux"), draft.join("sbsa-linux"));
            for folder in [&own, &other] {
                fs::create_dir_all(folder)?;
                link("../../include", &folder.join("include"))?;
                link("lib", &folder.join("lib64"))?;
            }
            link("../../lib", &own.join("lib"))?;
            fs::rename(toolkit_in(&packages, release).join("lib"), other.join("lib"))?;
            add_links(&other)?;
            merge(&draft, &root.join("targets"))
        };
        arrange().map_err(|cause| Error::io("fill", root, &cause))
    }

    /// Adds the latest release of an external library to the toolkit's own folders, where every
    /// build system looks.
    pub fn install_external(&self, lock: &Locked, part: &Component) -> Result<()> {
        let Some((wheel, folder)) = part.wheel else { return Ok(()) };
        let wheel = wheel.replace("{}", &lock.slot.version.major().to_string());
        let packages = self.unpack(lock, &wheel, &["--no-deps".to_owned()])?;
        // Later wheels of a library share one folder with the toolkit's.
        let shared = format!("nvidia/cu{}", lock.slot.version.major());
        let folder = if packages.join(folder).is_dir() { folder } else { &shared };
        let (unpacked, root) = (packages.join(folder), &lock.slot.root);
        // conda keeps the toolkit's files under `targets`.
        let targets = root.join("targets").read_dir().into_iter().flatten().flatten();
        let mut places = [root.clone()].into_iter().chain(targets.map(|entry| entry.path()));
        let place =
            places.find(|it| it.join("include/cuda_runtime.h").is_file()).unwrap_or(root.clone());
        let arrange = || {
            if unpacked.join("lib").is_dir() {
                add_links(&unpacked)?;
            }
            // The header that shows it has arrived comes last.
            for (from, to) in
                [("lib", "lib"), ("tools/util/include", "include"), ("include", "include")]
            {
                if unpacked.join(from).is_dir() {
                    merge(&unpacked.join(from), &place.join(to))?;
                }
            }
            Ok(())
        };
        arrange().map_err(|cause| Error::io("fill", root, &cause))
    }

    /// Unpacks parts of a release into a new folder.
    fn fetch(
        &self,
        lock: &Locked,
        release: Release,
        parts: &str,
        options: &[String],
    ) -> Result<PathBuf> {
        let any_update = if release.update.is_some() { "" } else { ".*" };
        self.unpack(lock, &format!("cuda-toolkit[{parts}]=={release}{any_update}"), options)
    }

    fn unpack(&self, lock: &Locked, requirement: &str, options: &[String]) -> Result<PathBuf> {
        let scratch = lock.scratch()?;
        let packages = scratch.join("packages");
        let mut command = self.command(lock, &scratch)?;
        // `--target` leaves Python itself alone, so it is allowed where that is externally managed.
        command.args(options).args(["--only-binary", ":all:", "--target"]).arg(&packages);
        command.arg(requirement);
        let wheel = requirement.split('[').next().unwrap_or_default();
        client::run(command, lock).map_err(|error| {
            error
                .hint(format!("`pip index versions {wheel}` lists the releases"))
                .hint("behind a proxy or a mirror, set PIP_INDEX_URL or UV_DEFAULT_INDEX")
        })?;
        Ok(packages)
    }

    fn command(&self, lock: &Locked, scratch: &Path) -> Result<Command> {
        let python = match self {
            Self::Uv => {
                let mut uv = Command::new("uv");
                // Links into uv's cache would break when that is cleaned.
                uv.args(["pip", "install", "--link-mode", "copy"]);
                return Ok(uv);
            }
            Self::Pip(python) => PathBuf::from(python),
            Self::Venv(python) => {
                let environment = scratch.join("venv");
                let mut venv = Command::new(python);
                venv.args(["-m", "venv"]).arg(&environment);
                client::run(venv, lock)?;
                environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" })
            }
        };
        let mut pip = Command::new(python);
        pip.args(["-m", "pip", "install", "--no-user", "--no-compile", "--no-warn-conflicts"])
            // A configured prefix would clash with `--target`.
            .arg("--prefix=")
            // With one of these, pip would succeed and leave the folder empty.
            .env_remove("PIP_ROOT")
            .env("PIP_NO_DEPS", "0")
            .env_remove("PIP_NO_DEPENDENCIES")
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .env("PIP_ROOT_USER_ACTION", "ignore")
            // pip unpacks there first, and the usual one is often small or in memory.
            .env("TMPDIR", scratch);
        Ok(pip)
    }
}

fn toolkit_in(packages: &Path, release: Release) -> PathBuf {
    packages.join("nvidia").join(format!("cu{}", release.version.major()))
}

fn chosen_release(packages: &Path) -> Option<Release> {
    packages.read_dir().ok()?.flatten().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        name.strip_prefix("cuda_toolkit-")?.strip_suffix(".dist-info")?.parse().ok()
    })
}

/// Moves over whatever `to` lacks. Files that a running build may be reading stay untouched.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_err() {
        return fs::rename(from, to);
    }
    if from.is_dir() && !from.is_symlink() {
        for entry in from.read_dir()? {
            let entry = entry?;
            merge(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Wheels cannot hold links, so they lack the `lib64` that nvcc 13.0 links from and the
/// `libcudart.so` that `-lcudart` means. cubuild needs neither, but CMake and plain nvcc do.
fn add_links(root: &Path) -> io::Result<()> {
    let libraries = root.join("lib");
    for entry in libraries.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if let Some((stem, _)) = name.split_once(".so.") {
            link(&name, &libraries.join(format!("{stem}.so")))?;
        }
    }
    link("lib", &root.join("lib64"))
}

/// For LTO, nvlink loads NVVM from where Windows' installer puts it, and the wheels do not.
fn place_windows_nvvm(root: &Path) -> io::Result<()> {
    let folder = root.join("nvvm/bin/x64");
    for entry in root.join("bin/x86_64").read_dir().into_iter().flatten() {
        let entry = entry?;
        let place = folder.join(entry.file_name());
        if entry.file_name().to_string_lossy().starts_with("nvvm64_") && !place.exists() {
            fs::create_dir_all(&folder)?;
            fs::copy(entry.path(), place)?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    match std::os::unix::fs::symlink(target, path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}

/// Windows' layout needs none.
#[cfg(not(unix))]
fn link(_: &str, _: &Path) -> io::Result<()> {
    Ok(())
}
