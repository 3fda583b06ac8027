//! What one toolkit is and can build, asked of the toolkit itself.

use std::path::{Path, PathBuf};

use super::cargo::CargoFacts;
use super::components::Component;
use super::external::External;
use super::host::{self, HostCompiler};
use super::machine::{FileType, Probe};
use super::reader::Reader;
use super::variables::Variables;
use crate::arch::{Suffix, Target, Version};
use crate::error::{Error, Result};
use crate::nvcc::Flags;
use crate::nvcc::options::Role;
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::words;

/// One program of the toolkit. Package managers mix releases, so each is asked for its own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct Stage {
    /// The program.
    pub path: PathBuf,
    /// Its release.
    pub version: Version,
    /// Its full version, such as `13.0.88`.
    pub build: String,
}

/// A toolkit that runs.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct Toolkit {
    /// nvcc, with links resolved.
    pub nvcc: Stage,
    /// cicc, which turns CUDA C++ into PTX.
    pub front_end: Option<Stage>,
    /// The assembler that will be used: the toolkit's own, or `CUBUILD_PTXAS`.
    pub ptxas: Option<Stage>,
    /// What nvcc can build, sorted.
    pub targets: Vec<Target>,
    /// What `CUBUILD_PTXAS` can assemble, if it is set.
    pub other_ptxas_targets: Option<Vec<Target>>,
    /// The folder above `bin`.
    pub root: PathBuf,
    /// The folders of its programs.
    pub bin: Vec<PathBuf>,
    /// The folders of its headers.
    pub include: Vec<PathBuf>,
    /// The folders of its libraries for the program's processor.
    pub lib: Vec<PathBuf>,
    /// The folder under `targets` that nvcc must be told to use, in a cross build whose own is
    /// missing. The headers are the same for every processor, and modules need no more.
    #[cfg_attr(feature = "cli", serde(default))]
    pub borrowed_target: Option<String>,
    /// The host compiler to use with it, or why there is none.
    pub host: Result<HostCompiler>,
    /// What Cargo must watch to see it upgraded or swapped.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub watch: Vec<PathBuf>,
    /// The libraries that the crate links, and that were found outside it.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub externals: Vec<External>,
}

impl Toolkit {
    /// nvcc's release.
    pub fn version(&self) -> Version {
        self.nvcc.version
    }

    /// Whether its release is in a range. A third number is compared with nvcc's build.
    pub fn is_in(&self, range: &semver::VersionReq) -> bool {
        let build = self.nvcc.build.split('.').nth(2).and_then(|number| number.parse().ok());
        self.version().is_in(range, build.unwrap_or(0))
    }

    /// The external library that `link(name)` means.
    pub fn external(&self, name: &str) -> Option<&External> {
        let component = Component::external_with_file(name)?;
        self.externals.iter().find(|found| found.component == component)
    }

    /// The folder with `bin/nvcc` and the headers. Debian spreads its toolkit over `/usr`.
    pub fn public_root(&self) -> &Path {
        if self.root.ends_with("usr/lib/nvidia-cuda-toolkit") {
            "/usr".as_ref()
        } else {
            &self.root
        }
    }

    /// The release whose PTX it writes: the driver must be as new to compile that.
    pub fn ptx_version(&self) -> Version {
        self.front_end.as_ref().unwrap_or(&self.nvcc).version
    }

    /// The host compiler, unless the toolkit refuses it and `flags` do not allow that.
    pub fn host_for(&self, flags: &Flags) -> Result<&HostCompiler> {
        let host = self.host.as_ref().map_err(Error::clone)?;
        let insists = flags.has(Role::AnyCompiler);
        host.unsupported.clone().filter(|_| !insists).map_or(Ok(host), Err)
    }

    /// Whether nvcc and the ptxas in use both know `target`.
    pub fn builds(&self, target: Target) -> bool {
        let assembles = self.other_ptxas_targets.as_ref().is_none_or(|list| list.contains(&target));
        assembles && self.targets.contains(&target)
    }

    /// The release whose machine code it writes.
    pub fn ptxas_version(&self) -> Version {
        self.ptxas.as_ref().unwrap_or(&self.nvcc).version
    }
}

pub(super) fn examine(
    reader: &Reader<'_>,
    found: &Path,
    cargo: &CargoFacts,
    variables: &Variables,
    compilers: &host::Search<'_>,
) -> Result<Toolkit> {
    let nvcc = stage(reader, &resolve(reader, found), "nvcc")?;
    let help = ask(reader, &nvcc.path, &["--help"]).unwrap_or_default();
    let mut targets = targets_in(&help, "--gpu-code");
    if targets.is_empty() {
        targets = targets_in(&ask(reader, &nvcc.path, &["--list-gpu-code"])?, "");
    }
    if targets.is_empty() {
        return Err(Error::new(format!(
            "`{}` names no GPU that it can build for",
            found.display()
        )));
    }
    let profile = Profile::ask(reader, &nvcc.path, compilers);
    let here = profile.folder("_HERE_").or_else(|| nvcc.path.parent().map(Path::to_owned));
    let here = here.unwrap_or_default();
    let root = here.parent().unwrap_or(&here).to_owned();
    let layout = Layout { reader, root: &root, processor: cargo.processor() };

    let mut bin = profile.own_path(reader);
    bin.extend(profile.folder("CICC_PATH"));
    bin.extend([here.clone(), root.join("nvvm/bin"), root.join("lib/nvidia-cuda-toolkit/bin")]);
    // Debian keeps ptxas in `/usr/bin`, beside the script that starts nvcc.
    let is_debian = root.ends_with("lib/nvidia-cuda-toolkit");
    bin.extend(root.ancestors().nth(2).filter(|_| is_debian).map(|usr| usr.join("bin")));
    let bin = layout.existing(bin);
    let tool = |name: &str| bin.iter().find_map(|folder| reader.program_in(folder, name));
    let front_end = tool("cicc").and_then(|cicc| front_end(reader, &cicc, targets[0]));
    let (ptxas, other_ptxas_targets) = match &variables.ptxas {
        Some(given) => other_ptxas(reader, given).map(|(stage, list)| (Some(stage), Some(list)))?,
        None => (tool("ptxas").and_then(|ptxas| stage(reader, &ptxas, "ptxas").ok()), None),
    };

    let mut include = profile.paths(reader, "INCLUDES", "-I");
    let borrowed_target = layout.borrowed_target(cargo.host_processor());
    include
        .extend(borrowed_target.iter().map(|name| root.join("targets").join(name).join("include")));
    let include = layout.include(include);
    let host = compilers.choose(nvcc.version, &include);
    // Package managers keep old time stamps, so an upgrade shows only in the folders. `found` may
    // be a script among unrelated programs.
    let mut watch = vec![reader.current_dir().join(found), here];
    for stage in [&front_end, &ptxas].into_iter().flatten() {
        watch.push(stage.path.clone());
        watch
            .extend(reader.real_path(&stage.path).and_then(|real| Some(real.parent()?.to_owned())));
    }
    watch.extend(host.iter().flat_map(|host| host.installation(reader)));
    watch.extend(include.iter().cloned());
    Ok(Toolkit {
        externals: Vec::new(),
        lib: layout.lib(profile.paths(reader, "LIBRARIES", "-L"), cargo.is_cross()),
        nvcc,
        front_end,
        ptxas,
        targets,
        other_ptxas_targets,
        root,
        bin,
        include,
        borrowed_target,
        host,
        watch,
    })
}

/// Follows a link to nvcc, which looks for its tools beside the path that it was started by.
/// A link named `nvcc` to ccache stays: ccache finds the compiler by that name.
fn resolve(reader: &Reader<'_>, found: &Path) -> PathBuf {
    let is_nvcc = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("nvcc"))
    };
    reader.real_path(found).filter(is_nvcc).unwrap_or_else(|| found.to_owned())
}

fn ask(reader: &Reader<'_>, program: &Path, args: &[&str]) -> Result<String> {
    let output = reader.run(&Probe::new(program, args))?;
    if output.success {
        return Ok(output.stdout);
    }
    let message = format!("`{} {}` failed", program.display(), args.join(" "));
    Err(Error::new(message).output(output.text()))
}

fn stage(reader: &Reader<'_>, program: &Path, name: &str) -> Result<Stage> {
    if reader.file_type(program) != Some(FileType::Program) {
        return Err(Error::new(format!("there is no {name} at `{}`", program.display())));
    }
    let text = ask(reader, program, &["--version"])?;
    let other_tool = ["nvcc", "ptxas"].iter().any(|tool| *tool != name && text.starts_with(tool));
    release_in(&text, program).filter(|_| !other_tool).ok_or_else(|| {
        Error::new(format!("`{}` is not NVIDIA's {name}", program.display())).output(&text)
    })
}

/// Reads `Cuda compilation tools, release 13.0, V13.0.88`.
pub(super) fn release_in(text: &str, program: &Path) -> Option<Stage> {
    let line = text.split_once(", release ")?.1.lines().next()?;
    let (release, build) = line.split_once(", V").unwrap_or((line, line));
    let build = build.split_whitespace().next()?.to_owned();
    Some(Stage { path: program.to_owned(), version: release.parse().ok()?, build })
}

/// The `sm_` names in the help of `option`. `--list-gpu-code` omits every suffix.
pub(super) fn targets_in(help: &str, option: &str) -> Vec<Target> {
    let section = help.split_once(&format!("\n{option} ")).map_or(help, |(_, rest)| rest);
    let values = section.split_once("Allowed values").map_or(section, |(_, rest)| rest);
    let values = values.split("\n-").next().unwrap_or(values);
    let words = values.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut targets: Vec<Target> =
        words.filter_map(|word| Target::parse(word.strip_prefix("sm_")?)).collect_vec();
    sort::all(&mut targets);
    targets.dedup();
    targets
}

/// cicc has no `--version`, but names its release in the PTX that it writes.
fn front_end(reader: &Reader<'_>, cicc: &Path, target: Target) -> Option<Stage> {
    let arch = format!("compute_{}", target.with(Suffix::Plain));
    let args = ["-arch", &arch, "-m64", "empty.ii", "-o", "empty.ptx"];
    let output =
        reader.run(&Probe { writes: Some("empty.ptx"), ..Probe::new(cicc, &args) }).ok()?;
    release_in(&output.stdout, cicc)
}

/// A ptxas that stands alone, and what it can assemble.
pub fn examine_ptxas(reader: &Reader<'_>, given: &Path) -> Result<(Stage, Vec<Target>)> {
    let program = reader.which(given).unwrap_or_else(|| given.to_owned());
    let stage = stage(reader, &program, "ptxas")?;
    Ok((stage, targets_in(&ask(reader, &program, &["--help"])?, "--gpu-name")))
}

fn other_ptxas(reader: &Reader<'_>, given: &Path) -> Result<(Stage, Vec<Target>)> {
    examine_ptxas(reader, given).map_err(|error| {
        error.detail("named by", "CUBUILD_PTXAS").hint("set CUBUILD_PTXAS to a ptxas, or unset it")
    })
}

/// The values from `nvcc.profile` that a dry run prints. They are right even behind a wrapper script.
struct Profile(String);

impl Profile {
    fn ask(reader: &Reader<'_>, nvcc: &Path, compilers: &host::Search<'_>) -> Self {
        let compiler = compilers.preferred();
        let program = compiler.map(|compiler| compiler.program.to_string_lossy());
        let mut args = vec!["--dryrun", "-E", "cubuild.cu"];
        args.extend(program.iter().flat_map(|program| ["-ccbin", program]));
        let env = compiler.map_or(&[][..], |compiler| &compiler.env);
        let output = reader.run(&Probe { env, ..Probe::new(nvcc, &args) });
        Self(output.unwrap_or_default().text())
    }

    fn value(&self, name: &str) -> Option<&str> {
        let prefix = format!("#$ {name}=");
        self.0.lines().rev().find_map(|line| line.strip_prefix(&prefix)).map(str::trim)
    }

    fn folder(&self, name: &str) -> Option<PathBuf> {
        self.value(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// The folders that nvcc puts ahead of the user's PATH.
    fn own_path(&self, reader: &Reader<'_>) -> Vec<PathBuf> {
        let mut folders = reader.split_path_list(self.value("PATH").unwrap_or_default());
        folders.truncate(folders.len().saturating_sub(reader.search_path().len()));
        folders
    }

    fn paths(&self, reader: &Reader<'_>, name: &str, option: &str) -> Vec<PathBuf> {
        let words = words::split_typed(self.value(name).unwrap_or_default(), reader.is_windows());
        let path = |word: &String| {
            word.strip_prefix(option).or_else(|| word.strip_prefix("/LIBPATH:")).map(PathBuf::from)
        };
        words.unwrap_or_default().iter().filter_map(path).collect_vec()
    }
}

/// Where installers, distributions, conda and wheels put a toolkit's parts.
struct Layout<'a> {
    reader: &'a Reader<'a>,
    root: &'a Path,
    processor: &'a str,
}

impl Layout<'_> {
    fn target_folders(&self, part: &str) -> Vec<PathBuf> {
        let own = format!("{}-linux", self.processor);
        let server = (self.processor == "aarch64").then_some("sbsa-linux");
        let names = [own.as_str()].into_iter().chain(server);
        names.map(|name| self.root.join("targets").join(name).join(part)).collect_vec()
    }

    fn borrowed_target(&self, host_processor: &str) -> Option<String> {
        let present = |layout: &Layout<'_>| {
            layout.target_folders("include").into_iter().find(|path| self.reader.is_folder(path))
        };
        let of_host = present(&Layout { processor: host_processor, ..*self });
        let include = of_host.filter(|_| present(self).is_none())?;
        Some(include.parent()?.file_name()?.to_str()?.to_owned())
    }

    fn include(&self, mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let has_runtime = |folder: &PathBuf| self.reader.is_file(&folder.join("cuda_runtime.h"));
        if !folders.iter().any(has_runtime) {
            let mut guesses = self.target_folders("include");
            guesses.extend([self.root.join("include"), PathBuf::from("/usr/include")]);
            folders.extend(guesses.into_iter().find(has_runtime));
        }
        let cccl: Vec<PathBuf> = folders.iter().map(|folder| folder.join("cccl")).collect_vec();
        self.existing([folders, cccl].concat())
    }

    fn lib(&self, from_profile: Vec<PathBuf>, cross: bool) -> Vec<PathBuf> {
        let mut folders = self.target_folders("lib");
        if !cross {
            folders.extend(from_profile.into_iter().filter(|folder| !folder.ends_with("stubs")));
            folders.extend(["lib64", "lib/x64", "lib"].map(|name| self.root.join(name)));
        }
        if self.root.starts_with("/usr") && !self.root.starts_with("/usr/local") {
            folders.push(format!("/usr/lib/{}-linux-gnu", self.processor).into());
        }
        self.existing(folders)
    }

    fn existing(&self, folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut real: Vec<PathBuf> = Vec::new();
        for folder in folders.iter().filter_map(|folder| self.reader.real_path(folder)) {
            if self.reader.is_folder(&folder) && !real.contains(&folder) {
                real.push(folder);
            }
        }
        real
    }
}
