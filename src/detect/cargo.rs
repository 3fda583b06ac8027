//! What Cargo tells a build script, and the defaults for a build outside Cargo.

use std::path::PathBuf;

use super::reader::Reader;
use super::variables::word_list;
use crate::error::Result;
use crate::util::paths;
use crate::util::words::split_typed;

/// The build's platform, profile and folders.
#[derive(Clone, Debug, Default)]
pub struct CargoFacts {
    /// The Rust target of the program.
    pub target: String,
    /// The Rust target of this machine.
    pub host: String,
    /// `OPT_LEVEL`. Outside Cargo, host code is optimised.
    pub opt_level: String,
    /// `DEBUG`.
    pub debug: bool,
    /// Whether the C runtime is linked statically.
    pub static_crt: bool,
    /// How many compilers may run at once.
    pub jobs: usize,
    /// The words of `CXXFLAGS` and its per-target forms.
    pub cxx_flags: Vec<String>,
    /// The same for `CFLAGS`.
    pub c_flags: Vec<String>,
    /// `CXXSTDLIB` or a per-target form: the C++ library to link. Empty means none.
    pub cxx_library: Option<String>,
    /// `CXXSTDLIB_STATIC`, or a per-target form.
    pub static_cxx_library: bool,
    /// The compiler that links the program, in a build script.
    pub linker: Option<PathBuf>,
    /// `OUT_DIR`.
    pub out_dir: Option<PathBuf>,
    /// The path of the package's `Cargo.toml`.
    pub manifest: Option<PathBuf>,
    /// The package's name and version.
    pub package: String,
    /// The package's `links` key.
    pub links: Option<String>,
    /// The folder that relative paths start from.
    pub current_dir: PathBuf,
    /// A folder for temporary files whose path nvcc can handle.
    pub temp_dir: PathBuf,
}

impl CargoFacts {
    /// Whether the program is for another processor or system than this one.
    pub fn is_cross(&self) -> bool {
        let platform = |triple: &str| (processor(triple).to_owned(), triple.contains("windows"));
        platform(&self.target) != platform(&self.host)
    }

    /// The program's processor, such as `aarch64`.
    pub fn processor(&self) -> &str {
        processor(&self.target)
    }

    /// This machine's processor.
    pub fn host_processor(&self) -> &str {
        processor(&self.host)
    }

    /// A tool variable's names, strongest first, as the crate `cc` reads them.
    pub(super) fn names_of(&self, variable: &str) -> [String; 4] {
        let side = if self.target == self.host { "HOST" } else { "TARGET" };
        [
            format!("{variable}_{}", self.target),
            format!("{variable}_{}", self.target.replace(['-', '.'], "_")),
            format!("{side}_{variable}"),
            variable.to_owned(),
        ]
    }

    pub(super) fn read(reader: &Reader<'_>) -> Result<Self> {
        // Names as plain as TARGET and DEBUG mean something else outside a build script.
        let in_script = ["OUT_DIR", "OPT_LEVEL"].iter().all(|name| reader.var(name).is_some());
        let told = |name: &str| reader.untracked(name).filter(|_| in_script);
        let host = told("HOST").unwrap_or_else(|| reader.triple());
        let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(told);
        let jobs = told("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let manifest_dir = reader.var("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let mut facts = Self {
            target: told("TARGET").unwrap_or_else(|| host.clone()),
            host,
            opt_level: told("OPT_LEVEL").unwrap_or_else(|| "3".to_owned()),
            debug: told("DEBUG").is_some_and(|debug| !matches!(&*debug, "false" | "0" | "none")),
            static_crt: told("CARGO_CFG_TARGET_FEATURE").is_some_and(|f| f.contains("crt-static")),
            jobs: jobs.unwrap_or_else(|| reader.cores()).max(1),
            out_dir: reader
                .var("OUT_DIR")
                .filter(|dir| !dir.is_empty())
                .map(|dir| paths::plain(dir.into())),
            manifest: manifest_dir.map(|folder| folder.join("Cargo.toml")),
            package: package.map(Option::unwrap_or_default).join("-"),
            links: told("CARGO_MANIFEST_LINKS"),
            current_dir: reader.current_dir(),
            temp_dir: reader.temp_dir(),
            ..Self::default()
        };
        facts.cxx_flags = facts.flags_in(reader, "CXXFLAGS")?;
        facts.c_flags = facts.flags_in(reader, "CFLAGS")?;
        facts.cxx_library = facts.strongest(reader, "CXXSTDLIB")?;
        facts.static_cxx_library = is_true(facts.strongest(reader, "CXXSTDLIB_STATIC")?);
        let in_flags = told("CARGO_ENCODED_RUSTFLAGS").and_then(|flags| {
            let values = flags.split('\x1f').map(|flag| flag.trim_start_matches("-C"));
            values.filter_map(|value| value.strip_prefix("linker=")).next_back().map(str::to_owned)
        });
        let usual = (in_script && !facts.is_cross()).then(|| "cc".to_owned());
        let linker = in_flags.or_else(|| told("RUSTC_LINKER")).or(usual);
        facts.linker = linker.and_then(|name| reader.which(name));
        Ok(facts)
    }

    /// The value of the strongest form that is set, even if it is empty.
    fn strongest(&self, reader: &Reader<'_>, variable: &str) -> Result<Option<String>> {
        for name in self.names_of(variable) {
            let value = reader.text(&name)?;
            if reader.var(&name).is_some() {
                return Ok(Some(value.unwrap_or_default().trim().to_owned()));
            }
        }
        Ok(None)
    }

    /// The flags of every form. The strongest come last, so that they win.
    fn flags_in(&self, reader: &Reader<'_>, variable: &str) -> Result<Vec<String>> {
        let as_shell = is_true(reader.text("CC_SHELL_ESCAPED_FLAGS")?);
        let mut flags = Vec::new();
        for name in self.names_of(variable).iter().rev() {
            flags.extend(match as_shell {
                true => word_list(reader, name)?,
                false => split_flags(&reader.text(name)?.unwrap_or_default(), reader.is_windows()),
            });
        }
        Ok(flags)
    }
}

/// A switch, as the crate `cc` reads one.
fn is_true(value: Option<String>) -> bool {
    !matches!(value.as_deref(), None | Some("" | "0" | "no" | "false"))
}

/// Splits at white space and keeps quotes and backslashes, as the crate `cc` does, so that
/// `-DNAME="x"` defines a string. Only quotes around white space group, and go: `-I"/my files"`.
fn split_flags(line: &str, windows: bool) -> Vec<String> {
    let mut flags = vec![String::new()];
    let mut rest = line.trim_start_matches('\u{feff}');
    while let Some(first) = rest.chars().next() {
        let quoted = quoted_start(rest, windows);
        let piece = quoted.unwrap_or(&rest[..first.len_utf8()]);
        rest = &rest[piece.len()..];
        if first.is_ascii_whitespace() {
            flags.push(String::new());
        } else if let Some(flag) = flags.last_mut() {
            let groups = piece.contains(|c: char| c.is_ascii_whitespace());
            let unquoted = if groups { split_typed(piece, windows) } else { None };
            *flag += &unquoted.map_or_else(|| piece.to_owned(), |words| words.concat());
        }
    }
    flags.retain(|flag| !flag.is_empty());
    flags
}

/// The quoted text that `text` starts with, quotes included.
fn quoted_start(text: &str, windows: bool) -> Option<&str> {
    let quote = text.bytes().next().filter(|first| matches!(first, b'"' | b'\''))?;
    let mut end = 1;
    loop {
        match *text.as_bytes().get(end)? {
            byte if byte == quote => break,
            b'\\' if quote == b'"' && !windows => end += 2,
            _ => end += 1,
        }
    }
    let (quoted, after) = text.split_at(end + 1);
    // `-DA=1'000 -DB=2'000` quotes nothing.
    (!after.starts_with(char::is_alphanumeric)).then_some(quoted)
}

fn processor(triple: &str) -> &str {
    triple.split('-').next().unwrap_or(triple)
}
