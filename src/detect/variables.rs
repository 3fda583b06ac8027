//! The variables that steer a build.

use std::fmt;
use std::path::PathBuf;

use super::machine::Machine;
use super::reader::Reader;
use crate::arch::{Capability, Version};
use crate::error::{Error, Result};
use crate::util::text::{truncate, unwrapped};
use crate::util::words;

/// The variables that hold architecture lists, strongest first.
const LISTS: [&str; 5] = [
    "CUBUILD_ARCHS",
    "CUDAARCHS",
    "CMAKE_CUDA_ARCHITECTURES",
    "CUDA_COMPUTE_CAP",
    "TORCH_CUDA_ARCH_LIST",
];

/// Variables that nvcc or the host compiler reads by itself.
const COMPILER_ENV: [&str; 18] = [
    "NVVM_FLAGS",
    "OCG_FLAGS",
    "NVLINK_FLAGS",
    "NV_NVVM_VERSION",
    "PTXAS_FLAGS",
    "CUDAFE_FLAGS",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "SOURCE_DATE_EPOCH",
    "CCC_OVERRIDE_OPTIONS",
    "NIX_CFLAGS_COMPILE",
    "CL",
    "_CL_",
];

/// Set for the tools that cubuild runs, one of which may be cubuild again.
pub const IN_STEP_VARIABLE: &str = "CUBUILD_IN_STEP";

const DEFAULT_CACHE_BYTES: u64 = 5 << 30;

/// A variable that is set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(serde::Serialize, serde::Deserialize))]
pub struct Variable {
    /// Its name, or the option that stands in for it.
    pub name: String,
    /// Its value.
    pub value: String,
}

impl Variable {
    /// Whether cl.exe takes flags from it.
    pub fn is_of_cl(&self) -> bool {
        matches!(&*self.name, "CL" | "_CL_")
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joint = if self.name.starts_with('-') { ' ' } else { '=' };
        write!(f, "{}{joint}\"{}\"", self.name, truncate(&self.value))
    }
}

/// Values that the caller supplies instead of detection.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The GPUs. With these, the real driver is not asked either.
    pub gpus: Option<Vec<Capability>>,
    /// The newest CUDA release that the driver supports.
    pub driver: Option<Version>,
    /// The host compiler that a `-ccbin` flag names.
    pub host_compiler: Option<String>,
}

/// What the environment asks for.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// The architecture lists that are set, strongest first.
    pub lists: Vec<Variable>,
    /// The words of `NVCC_PREPEND_FLAGS`.
    pub prepend_flags: Vec<String>,
    /// The words of `NVCC_APPEND_FLAGS`.
    pub append_flags: Vec<String>,
    /// Inputs that are not on the command line: variables that nvcc or the host compiler reads.
    pub compiler_env: Vec<Variable>,
    /// `CUBUILD_PTXAS`.
    pub ptxas: Option<PathBuf>,
    /// `CUBUILD_HOME`, or its default.
    pub home: Option<PathBuf>,
    /// Whether `CUBUILD_CACHE` leaves the shared cache on.
    pub cache: bool,
    /// `CUBUILD_CACHE_SIZE`, in bytes.
    pub cache_size: u64,
    /// Whether `CUBUILD_STEPS` lets cubuild run nvcc's steps itself.
    pub steps: bool,
    /// `CUBUILD_MEMORY`, in bytes.
    pub memory: Option<u64>,
    /// `CUBUILD_JOBS`.
    pub jobs: Option<usize>,
    /// Whether this process is a step of another cubuild's.
    pub is_in_step: bool,
    /// `CUBUILD_FAST`.
    pub fast: bool,
    /// `CUBUILD_SHARE_PTX`.
    pub share_ptx: bool,
    /// The words of `CUBUILD_LAUNCHER`: a program such as sccache, to put in front of nvcc.
    pub compiler_launcher: Vec<String>,
    /// `CUBUILD_CHECK`, as typed.
    pub check: Option<String>,
    /// `CUBUILD_PREBUILT`, as typed.
    pub prebuilt: Option<String>,
    /// `CUBUILD_UPDATE`.
    pub update: bool,
    /// `CUBUILD_RESOURCE_USAGE`.
    pub resource_usage: bool,
    /// The folders of `CUDA_LIBRARY_PATH`. Only a crate that uses cust tracks it.
    pub cust_roots: Vec<PathBuf>,
    /// The folders of `LIBRARY_PATH`. Only a device link with libraries tracks it.
    pub library_path: Vec<PathBuf>,
    /// The variable that asks for no CUDA to be compiled.
    pub skip: Option<&'static str>,
}

impl Variables {
    pub(super) fn read(reader: &Reader<'_>) -> Result<Self> {
        let skip = switch(reader, "CUBUILD_SKIP")?.unwrap_or(false).then_some("CUBUILD_SKIP");
        let docs = reader.text("DOCS_RS")?.map(|_| "DOCS_RS");
        // The caps change no output, so Cargo is not to rerun a script for them.
        let untracked = &Reader::new(&**reader);
        Ok(Self {
            memory: size(untracked, "CUBUILD_MEMORY")?.filter(|bytes| *bytes > 0),
            jobs: count(untracked, "CUBUILD_JOBS")?.filter(|jobs| *jobs > 0),
            is_in_step: reader.untracked(IN_STEP_VARIABLE).is_some(),
            fast: switch(reader, "CUBUILD_FAST")?.unwrap_or(false),
            lists: set_among(reader, &LISTS)?,
            prepend_flags: nvcc_flags(reader, "NVCC_PREPEND_FLAGS")?,
            append_flags: nvcc_flags(reader, "NVCC_APPEND_FLAGS")?,
            compiler_env: set_among(reader, &COMPILER_ENV)?,
            ptxas: reader.path("CUBUILD_PTXAS")?,
            home: home_of(reader)?,
            cache: switch(reader, "CUBUILD_CACHE")?.unwrap_or(true),
            cache_size: size(reader, "CUBUILD_CACHE_SIZE")?.unwrap_or(DEFAULT_CACHE_BYTES),
            steps: switch(reader, "CUBUILD_STEPS")?.unwrap_or(true),
            share_ptx: switch(reader, "CUBUILD_SHARE_PTX")?.unwrap_or(false),
            compiler_launcher: command(reader, "CUBUILD_LAUNCHER")?,
            check: reader.text("CUBUILD_CHECK")?,
            prebuilt: reader.text("CUBUILD_PREBUILT")?,
            update: switch(reader, "CUBUILD_UPDATE")?.unwrap_or(false),
            cust_roots: reader
                .untracked("CUDA_LIBRARY_PATH")
                .map(|list| reader.split_path_list(&list))
                .unwrap_or_default(),
            library_path: reader
                .untracked("LIBRARY_PATH")
                .map(|list| reader.split_path_list(&list))
                .unwrap_or_default(),
            resource_usage: switch(reader, "CUBUILD_RESOURCE_USAGE")?.unwrap_or(false),
            skip: skip.or(docs),
        })
    }

    /// A crate's own variable for the list stands behind cubuild's, and before other tools'.
    pub(super) fn add_list(&mut self, reader: &Reader<'_>, name: &str) -> Result<()> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Error::new(format!("`{}` cannot name a variable", truncate(name)))
                .hint("give `archs_variable` the name alone, like `CUDA_ARCH`"));
        }
        let is_ours = |list: &&Variable| list.name == LISTS[0] || list.name == "--archs";
        let place = self.lists.iter().take_while(is_ours).count();
        self.lists.splice(place..place, set_among(reader, &[name])?);
        Ok(())
    }
}

/// What the environment says of one git dependency.
#[derive(Clone, Debug)]
pub struct GitVariables {
    /// The variable that can name a local copy.
    pub name: String,
    pub local_copy: Option<PathBuf>,
    /// Whether `CARGO_NET_OFFLINE` forbids the network.
    pub offline: bool,
}

impl GitVariables {
    /// `repository` is the last part of its URL.
    pub fn read(machine: &dyn Machine, repository: &str) -> Result<Self> {
        let reader = Reader::new(machine);
        let word =
            repository.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let name = format!("CUBUILD_GIT_{word}");
        Ok(Self {
            local_copy: reader.path(&name)?.map(|path| reader.current_dir().join(path)),
            offline: reader.untracked("CARGO_NET_OFFLINE").is_some_and(|value| value == "true"),
            name,
        })
    }
}

/// The folder for installed toolkits and the cache.
pub fn home(machine: &dyn Machine) -> Result<PathBuf> {
    home_of(&Reader::new(machine))?.ok_or_else(|| {
        Error::new("this user has no home folder").hint("set CUBUILD_HOME to a folder of your own")
    })
}

fn home_of(reader: &Reader<'_>) -> Result<Option<PathBuf>> {
    let given = reader.path("CUBUILD_HOME")?.map(|home| reader.current_dir().join(home));
    Ok(given.or_else(|| Some(reader.user_folder()?.join(".cubuild"))))
}

fn set_among(reader: &Reader<'_>, names: &[&str]) -> Result<Vec<Variable>> {
    let variable = |name: &&str| {
        let value = reader.text(name).transpose()?;
        Some(value.map(|value| Variable { name: (*name).to_owned(), value }))
    };
    names.iter().filter_map(variable).collect()
}

fn bad_value(name: &str, value: &str, hint: &str) -> Error {
    Error::new(format!("{name}=\"{}\" is not understood", truncate(value))).hint(hint)
}

fn switch(reader: &Reader<'_>, name: &str) -> Result<Option<bool>> {
    let Some(value) = reader.text(name)? else { return Ok(None) };
    match unwrapped(&value).to_ascii_lowercase().as_str() {
        "1" | "on" | "true" | "yes" => Ok(Some(true)),
        "0" | "off" | "false" | "no" => Ok(Some(false)),
        _ => Err(bad_value(name, &value, "set it to `1` or `on`, or to `0` or `off`")),
    }
}

fn count(reader: &Reader<'_>, name: &str) -> Result<Option<usize>> {
    let Some(value) = reader.text(name)? else { return Ok(None) };
    unwrapped(&value)
        .parse()
        .map(Some)
        .map_err(|_| bad_value(name, &value, "write a number like `4`"))
}

fn size(reader: &Reader<'_>, name: &str) -> Result<Option<u64>> {
    let Some(value) = reader.text(name)? else { return Ok(None) };
    let text = unwrapped(&value).to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit {
        // A small bare number is meant in some other unit.
        "" if number.len() < 5 && number != "0" => None,
        "" | "b" => Some(0),
        "k" | "kb" | "kib" | "ki" => Some(10),
        "m" | "mb" | "mib" | "mi" => Some(20),
        "g" | "gb" | "gib" | "gi" => Some(30),
        "t" | "tb" | "tib" | "ti" => Some(40),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 => Ok(Some((number * 2f64.powi(shift)) as u64)),
        _ => Err(bad_value(name, &value, "write a size like `500M` or `10G`")),
    }
}

/// A variable's words, split as a shell would.
pub(super) fn word_list(reader: &Reader<'_>, name: &str) -> Result<Vec<String>> {
    let Some(value) = reader.text(name)? else { return Ok(Vec::new()) };
    words::split_typed(&value, reader.is_windows())
        .ok_or_else(|| bad_value(name, &value, "a quote in it is not closed"))
}

/// As [`word_list`], but `-DNAME="x"` defines a string, as it does for nvcc.
fn nvcc_flags(reader: &Reader<'_>, name: &str) -> Result<Vec<String>> {
    let mut flags = word_list(reader, name)?;
    let typed = words::split_keeping_quotes(&reader.text(name)?.unwrap_or_default());
    for (flag, typed) in flags.iter_mut().zip(typed) {
        if typed.starts_with("-D") && typed.replace('"', "") == *flag {
            *flag = typed;
        }
    }
    Ok(flags)
}

/// A program and its arguments. A path with spaces needs no quotes.
pub(super) fn command(reader: &Reader<'_>, name: &str) -> Result<Vec<String>> {
    match reader.path(name)? {
        Some(path) if reader.exists(&path) => {
            Ok(vec![reader.current_dir().join(path).to_string_lossy().into_owned()])
        }
        _ => word_list(reader, name),
    }
}
