//! The host compiler: the one that is asked for, or an installed one that the toolkit supports.

use std::fmt;
use std::path::{Path, PathBuf};

use super::cargo::CargoFacts;
use super::machine::Probe;
use super::reader::Reader;
use super::variables::{Given, Variables, command};
use crate::arch::Version;
use crate::error::{Error, Result};
use crate::nvcc::Flags;
use crate::util::collect::CollectVec;
use crate::util::paths;
use crate::util::text::{join, number_after};

/// Programs that `CXX` may put in front of the compiler. nvcc takes one program only.
const WRAPPERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "cachepot", "buildcache"];

/// A kind of compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "cli", serde(rename_all = "snake_case"))]
pub enum Family {
    /// GCC.
    Gcc,
    /// Clang.
    Clang,
    /// Visual C++.
    Msvc,
}

/// A C++ compiler that runs.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct HostCompiler {
    /// The program.
    pub program: PathBuf,
    /// Its kind.
    pub family: Family,
    /// Its major version, or `_MSC_VER`.
    pub version: u32,
    /// What chose it.
    pub origin: String,
    /// Why it is not the one that would be expected.
    pub note: Option<String>,
    /// The words after the program in `CXX`.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub flags: Vec<String>,
    /// Variables that it needs.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub env: Vec<(String, String)>,
    /// What it prints of its version and built-in macros, for cache keys.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub description: String,
    /// The program that makes static libraries.
    #[cfg_attr(feature = "cli", serde(skip))]
    pub archiver: Vec<String>,
    /// Why the toolkit refuses it. Only `-allow-unsupported-compiler` gets past that.
    pub unsupported: Option<Error>,
}

impl HostCompiler {
    /// The list of cl.exe's own include folders, if it is known.
    pub(crate) fn include_list(&self) -> Option<&str> {
        self.env.iter().find(|(name, _)| name == "INCLUDE").map(|(_, list)| list.as_str())
    }

    /// The program, and the folder that an upgrade changes and unrelated programs leave alone.
    /// The compiler is asked for that, since the program may be a script.
    pub(super) fn installation(&self, reader: &Reader<'_>) -> Vec<PathBuf> {
        let ask = |option: &str| {
            let args = [option];
            let answer = reader.run(&Probe { env: &self.env, ..Probe::new(&self.program, &args) });
            let path = PathBuf::from(answer.ok()?.stdout.trim());
            reader.real_path(&path).filter(|_| path.is_absolute())
        };
        let private = match self.family {
            // In `gcc/TARGET/VERSION/cc1plus`, a new major release arrives beside the old one.
            Family::Gcc => ask("-print-prog-name=cc1plus").and_then(|cc1plus| {
                let is_usual = cc1plus
                    .ancestors()
                    .nth(3)
                    .is_some_and(|up| up.ends_with("gcc") || up.ends_with("gcc-cross"));
                cc1plus.ancestors().nth(if is_usual { 2 } else { 1 }).map(Path::to_owned)
            }),
            Family::Clang => ask("-print-resource-dir"),
            Family::Msvc => None,
        };
        let beside = || Some(reader.real_path(&self.program)?.parent()?.to_owned());
        [self.program.clone()].into_iter().chain(private.or_else(beside)).collect_vec()
    }
}

impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (`{}`)", self.family, self.version, self.program.display())
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
            Self::Msvc => "MSVC",
        })
    }
}

/// The preferred compiler, found once for every toolkit.
pub(super) struct Search<'a> {
    reader: &'a Reader<'a>,
    preferred: Result<HostCompiler>,
    /// Whether it was named for nvcc in particular. Then no older one may replace it.
    is_final: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        cargo: &CargoFacts,
        variables: &Variables,
        given: &Given,
    ) -> Result<Self> {
        let in_flags = |origin: &'static str, words: &[String]| {
            Flags::parse(words)
                .ok()?
                .host_compiler
                .map(|program| (origin.to_owned(), vec![program]))
        };
        let mut named = in_flags("NVCC_APPEND_FLAGS", &variables.append_flags);
        named = named.or(first_command(reader, &["NVCC_CCBIN", "CUDAHOSTCXX"].map(String::from))?);
        named = named.or(given.host_compiler.clone().map(|name| ("-ccbin".to_owned(), vec![name])));
        named = named.or(in_flags("NVCC_PREPEND_FLAGS", &variables.prepend_flags));
        let is_final = named.is_some();
        let preferred = match named.or(first_command(reader, &cargo.names_of("CXX"))?) {
            Some((origin, words)) => from_words(reader, cargo, &origin, &words),
            None => default(reader, cargo),
        };
        let mut preferred = preferred.and_then(|compiler| check_processor(compiler, cargo));
        let archiver = first_command(reader, &cargo.names_of("AR"))?;
        if let Ok(compiler) = &mut preferred {
            compiler.archiver = match archiver {
                Some((_, words)) => words,
                None => vec![default_archiver(reader, compiler, cargo)],
            };
        }
        Ok(Self { reader, preferred, is_final })
    }

    pub fn preferred(&self) -> Option<&HostCompiler> {
        self.preferred.as_ref().ok()
    }

    /// The compiler for a toolkit with these headers.
    pub fn choose(&self, cuda: Version, include: &[PathBuf]) -> Result<HostCompiler> {
        let mut compiler = self.preferred.clone()?;
        let read = |folder: &PathBuf| self.reader.read(&folder.join("crt/host_config.h"));
        let config = include.iter().find_map(read).unwrap_or_default();
        let family = compiler.family;
        let Some(newest) = newest_supported(&config, family).filter(|n| compiler.version > *n)
        else {
            return Ok(compiler);
        };
        let limit = format!("CUDA {cuda} supports {family} up to {newest}");
        let older = self.older(&compiler, newest);
        if let Some(older) = older.as_ref().filter(|_| !self.is_final) {
            return Ok(HostCompiler {
                note: Some(format!("{limit}, so {older} is used instead of {compiler}")),
                flags: compiler.flags,
                archiver: compiler.archiver,
                ..older.clone()
            });
        }
        let variable = if compiler.origin == "CUDAHOSTCXX" { "CUDAHOSTCXX" } else { "NVCC_CCBIN" };
        let fix = match (older, family) {
            (Some(older), _) => format!("set {variable}={}", older.program.display()),
            (None, Family::Gcc) => {
                format!("install `g++-{newest}` or older, and set {variable} to it")
            }
            (None, Family::Msvc) if newest / 10 == 194 => {
                format!("install Visual Studio 2022, and set {variable} to its `cl.exe`")
            }
            (None, _) => format!("install {family} {newest} or older, and set {variable} to it"),
        };
        compiler.unsupported = Some(
            Error::new(format!("{limit}, and the host compiler is {compiler}"))
                .detail("chosen by", &compiler.origin)
                .hint(fix)
                .hint("or try it anyway: set NVCC_APPEND_FLAGS=-allow-unsupported-compiler"),
        );
        Ok(compiler)
    }

    /// The newest installed sibling, such as `g++-13`, up to version `newest`.
    fn older(&self, compiler: &HostCompiler, newest: u32) -> Option<HostCompiler> {
        let name = compiler.program.file_name()?.to_str()?;
        let (prefix, driver) = match compiler.family {
            Family::Gcc => (name.split_once("g++").map_or("", |(prefix, _)| prefix), "g++"),
            Family::Clang => ("", "clang++"),
            Family::Msvc => return None,
        };
        let names = (5..=newest.min(99)).rev().flat_map(|version| {
            [
                format!("{prefix}{driver}-{version}"),
                format!("/opt/rh/gcc-toolset-{version}/root/usr/bin/{prefix}{driver}"),
            ]
        });
        names
            .chain([format!("{prefix}{driver}")])
            .filter_map(|name| self.reader.which(name))
            .filter_map(|program| {
                identify(self.reader, program, Vec::new(), "the toolkit's limit").ok()
            })
            .find(|other| other.family == compiler.family && other.version <= newest)
    }
}

/// The first of these variables that is set, and its words.
fn first_command(reader: &Reader<'_>, names: &[String]) -> Result<Option<(String, Vec<String>)>> {
    for name in names {
        let words = command(reader, name)?;
        if !words.is_empty() {
            return Ok(Some((name.clone(), words)));
        }
    }
    Ok(None)
}

fn from_words(
    reader: &Reader<'_>,
    cargo: &CargoFacts,
    origin: &str,
    words: &[String],
) -> Result<HostCompiler> {
    let is_wrapper = |word: &&String| {
        Path::new(word).file_stem().is_some_and(|stem| WRAPPERS.iter().any(|name| stem == *name))
    };
    let mut words = words.iter().skip_while(is_wrapper);
    let name = Path::new(words.next().map_or("g++", String::as_str));
    // `-ccbin` also takes the folder that holds the compiler.
    let in_folder = || ["g++", "cl", "clang++"].iter().find_map(|n| reader.program_in(name, n));
    let program = reader.which(name).or_else(in_folder).ok_or_else(|| {
        Error::new(format!("the host compiler `{}` does not exist", name.display()))
            .detail("named by", origin)
            .hint(format!("set {origin} to a C++ compiler, or unset it"))
    })?;
    let env = environment_for(reader, cargo, &program);
    Ok(HostCompiler {
        flags: words.cloned().collect_vec(),
        ..identify(reader, program, env, origin)?
    })
}

/// Visual Studio's variables suit only its own `cl.exe`. Another gets those that nvcc would set up,
/// and comes first on PATH, or nvcc would stop.
fn environment_for(
    reader: &Reader<'_>,
    cargo: &CargoFacts,
    program: &Path,
) -> Vec<(String, String)> {
    let is_same = |own: PathBuf| paths::is_in(&own.to_string_lossy(), &program.to_string_lossy());
    match reader.msvc(&cargo.target) {
        Some((own, env)) if reader.which(&own).is_some_and(is_same) => {
            with_headers(reader, program, env)
        }
        None if !reader.is_windows() => Vec::new(),
        _ => {
            let folders =
                program.parent().map(Path::to_owned).into_iter().chain(reader.search_path());
            let path = join(folders.map(|folder| folder.display().to_string()), ";");
            let include = headers_of_script(reader, program).map(|it| ("INCLUDE".to_owned(), it));
            [("PATH".to_owned(), path)].into_iter().chain(include).collect_vec()
        }
    }
}

/// `env` with the folders of cl.exe's headers. A developer prompt has them set already.
fn with_headers(
    reader: &Reader<'_>,
    program: &Path,
    mut env: Vec<(String, String)>,
) -> Vec<(String, String)> {
    if env.iter().all(|(name, _)| name != "INCLUDE") {
        let include = reader.untracked("INCLUDE").or_else(|| headers_of_script(reader, program));
        env.extend(include.map(|folders| ("INCLUDE".to_owned(), folders)));
    }
    env
}

/// The INCLUDE that the `vcvars64.bat` of this cl.exe sets. nvcc runs it, but not in a dry run.
fn headers_of_script(reader: &Reader<'_>, program: &Path) -> Option<String> {
    let scripts = program.ancestors().map(|up| up.join(r"Auxiliary\Build\vcvars64.bat"));
    let script = scripts.into_iter().find(|script| reader.is_file(script))?;
    let args = ["/d", "/c", "call", script.to_str()?, "&&", "set", "INCLUDE"];
    let said = reader.run(&Probe::new("cmd.exe".as_ref(), &args)).ok()?.stdout;
    said.lines().find_map(|line| line.strip_prefix("INCLUDE=")).map(str::to_owned)
}

fn default(reader: &Reader<'_>, cargo: &CargoFacts) -> Result<HostCompiler> {
    if cargo.target.contains("windows") {
        let (program, env) = reader.msvc(&cargo.target).ok_or_else(|| {
            Error::new("nvcc needs Visual C++ on Windows, and `cl.exe` was not found")
                .hint("install Visual Studio's \"Desktop development with C++\" workload")
                .hint("build for a `-pc-windows-msvc` target")
        })?;
        let env = with_headers(reader, &program, env);
        return identify(reader, program, env, "Visual Studio");
    }
    let cross = format!("{}-linux-gnu-g++", cargo.processor());
    let names = if cargo.is_cross() { vec![cross.as_str()] } else { vec!["g++", "c++", "clang++"] };
    let program = names.iter().find_map(|name| reader.which(name)).ok_or_else(|| {
        let package = match cargo.is_cross() {
            true => format!("g++-{}-linux-gnu", cargo.processor().replace('_', "-")),
            false => "g++".to_owned(),
        };
        Error::new(format!("nvcc needs a C++ compiler, and `{}` is not on PATH", names[0]))
            .hint(format!("install it (on Debian and Ubuntu: `apt install {package}`)"))
            .hint("or set NVCC_CCBIN to one")
    })?;
    identify(reader, program, Vec::new(), "PATH")
}

/// nvcc asks the compiler for its processor without our flags, and device code takes the sign of
/// `char` from the answer. So `--target` is not enough, and a native compiler gives wrong code.
fn check_processor(compiler: HostCompiler, cargo: &CargoFacts) -> Result<HostCompiler> {
    let processor = cargo.processor();
    let is_known = matches!(processor, "aarch64" | "x86_64") && compiler.family != Family::Msvc;
    let builds_for_it = compiler.description.contains(&format!("#define __{processor}__ "));
    if !cargo.is_cross() || !is_known || builds_for_it {
        return Ok(compiler);
    }
    let variable = match compiler.origin.as_str() {
        name @ ("NVCC_CCBIN" | "CUDAHOSTCXX") => name.to_owned(),
        _ => format!("CXX_{}", cargo.target.replace(['-', '.'], "_")),
    };
    Err(Error::new(format!("the build is for {processor}, and the host compiler {compiler} is not"))
        .detail("chosen by", &compiler.origin)
        .hint(format!("set {variable}={processor}-linux-gnu-g++"))
        .hint(format!(
            "for clang, name a link to it called `{processor}-linux-gnu-clang++`: nvcc does not see `--target`"
        )))
}

fn default_archiver(reader: &Reader<'_>, compiler: &HostCompiler, cargo: &CargoFacts) -> String {
    let beside = compiler.program.parent().unwrap_or(Path::new(""));
    let own = match compiler.family {
        Family::Msvc => reader.program_in(beside, "lib"),
        _ if cargo.is_cross() => reader.which(format!("{}-linux-gnu-ar", cargo.processor())),
        _ => reader.which("ar").or_else(|| reader.which("llvm-ar")),
    };
    own.map_or_else(|| "ar".to_owned(), |path| path.to_string_lossy().into_owned())
}

fn identify(
    reader: &Reader<'_>,
    program: PathBuf,
    env: Vec<(String, String)>,
    origin: &str,
) -> Result<HostCompiler> {
    const INSTALL: &str = "install g++ or clang++, and set NVCC_CCBIN to it";
    let ask = |args: &[&str]| {
        let probe = Probe { env: &env, ..Probe::new(&program, args) };
        let output =
            reader.run(&probe).map_err(|error| error.detail("chosen by", origin).hint(INSTALL));
        output.map(|output| output.text())
    };
    let is_cl = program.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("cl"));
    let description = match is_cl {
        true => ask(&[])?,
        false => ask(&["--version"])? + &ask(&["-E", "-dM", "-x", "c++", "/dev/null"])?,
    };
    let (family, version) = family_and_version(&description, is_cl).ok_or_else(|| {
        Error::new(format!("`{}` does not work as a C++ compiler", program.display()))
            .detail("chosen by", origin)
            .output(&description)
            .hint(INSTALL)
    })?;
    Ok(HostCompiler {
        program,
        family,
        version,
        origin: origin.to_owned(),
        note: None,
        flags: Vec::new(),
        env,
        description,
        archiver: Vec::new(),
        unsupported: None,
    })
}

pub(super) fn family_and_version(description: &str, is_cl: bool) -> Option<(Family, u32)> {
    if is_cl {
        // The banner is translated, but `19.44.35207` is the same in every language.
        let version = description.split_whitespace().find_map(|word| {
            let (major, rest) = word.split_once('.')?;
            format!("{major}{}", rest.split_once('.')?.0).parse().ok()
        });
        return Some((Family::Msvc, version?));
    }
    let value = |name: &str| number_after(description, &format!("#define {name} "));
    let clang = value("__clang_major__").map(|major| (Family::Clang, major));
    clang.or_else(|| Some((Family::Gcc, value("__GNUC__")?)))
}

/// The newest version that `crt/host_config.h` lets through.
pub(super) fn newest_supported(config: &str, family: Family) -> Option<u32> {
    let name = match family {
        Family::Gcc => "__GNUC__",
        Family::Clang => "__clang_major__",
        Family::Msvc => "_MSC_VER",
    };
    let lines: Vec<&str> =
        config.lines().map(str::trim).filter(|line| !line.is_empty()).collect_vec();
    lines.windows(2).find_map(|pair| {
        // Grace's own clang has another range.
        let is_limit = pair[0].starts_with("#if") && pair[1].starts_with("#error");
        let test = Some(pair[0]).filter(|test| is_limit && !test.contains("GRCO"))?;
        let first_refused = number_after(test, &format!("{name} >= "));
        number_after(test, &format!("{name} > ")).or_else(|| first_refused?.checked_sub(1))
    })
}
