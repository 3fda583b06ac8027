//! All the flags of one output, each parsed once: the crate's, each source's, and the variables'.

use std::path::PathBuf;

use super::source::Source;
use crate::detect::Facts;
use crate::error::{Error, Result};
use crate::nvcc::command_line::{self, Arg};
use crate::nvcc::options::{Role, Tool};
use crate::nvcc::options_file::OptionsFiles;
use crate::nvcc::{Flags, check_forwarded};
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::paths::without_verbatim;

/// Variables whose words nvcc hands to a tool, each with the option that does the same.
const TOOL_VARIABLES: [(&str, &str); 5] = [
    ("PTXAS_FLAGS", "-Xptxas"),
    ("OCG_FLAGS", "-Xptxas"),
    ("CUDAFE_FLAGS", "-Xcudafe"),
    ("NVVM_FLAGS", "-Xcicc"),
    ("NVLINK_FLAGS", "-Xnvlink"),
];

/// Each file of flags has given way to its words.
#[derive(Debug, Default)]
pub(super) struct AllFlags {
    /// `NVCC_PREPEND_FLAGS`, and then the crate's.
    before: Vec<Arg>,
    of_sources: Vec<Vec<Arg>>,
    /// `NVCC_APPEND_FLAGS`.
    after: Vec<Arg>,
    /// For the host compiler: the crate's, `CXXFLAGS` and `CFLAGS`.
    pub host: Vec<String>,
    pub cxx: Vec<String>,
    pub c: Vec<String>,
    /// The files of flags that were read.
    pub files: Vec<PathBuf>,
}

impl AllFlags {
    pub fn read<'a>(
        flags: &[String],
        host_flags: &[String],
        sources: impl Iterator<Item = &'a Source>,
        facts: &Facts,
    ) -> Result<Self> {
        let (variables, cargo) = (&facts.variables, &facts.cargo);
        let read = |path: &str| {
            let bytes = files::read(&cargo.current_dir.join(path));
            let bytes =
                bytes.map_err(|error| error.hint("a flag names it as a file of further flags"))?;
            String::from_utf8(bytes).map_err(|_| {
                Error::new(format!("the file of flags `{path}` is not UTF-8"))
                    .hint("save it as UTF-8")
            })
        };
        let mut files = OptionsFiles::new(&read);
        let mut parse = |texts: &[String], origin: &str| {
            let texts: Vec<String> = texts.iter().map(|text| without_verbatim(text)).collect_vec();
            let args = command_line::parse(&texts, &mut files);
            // Whether `-code` has its `-arch` shows only when the lists are joined.
            let judged = |args: Vec<Arg>| {
                let alone: Vec<Arg> =
                    args.iter().filter(|arg| arg.role != Role::Code).cloned().collect_vec();
                Flags::new(&alone).map(|_| args)
            };
            args.and_then(judged).map_err(|error| error.detail("given by", origin))
        };
        let own = parse(flags, "the build's flags")?;
        let mut all = Self {
            before: [parse(&variables.prepend_flags, "NVCC_PREPEND_FLAGS")?, own].concat(),
            after: parse(&variables.append_flags, "NVCC_APPEND_FLAGS")?,
            ..Self::default()
        };
        for source in sources {
            all.of_sources.push(parse(&source.flags, &source.path.to_string_lossy())?);
        }
        for variable in &variables.compiler_env {
            let Some((_, option)) = TOOL_VARIABLES.iter().find(|(name, _)| *name == variable.name)
            else {
                continue;
            };
            // nvcc reads the variable itself, so this adds no word: only what the tool will read.
            let args =
                parse(&[(*option).to_owned(), variable.value.replace(',', r"\,")], &variable.name)?;
            all.after.extend(args.into_iter().map(|arg| Arg { words: vec![], ..arg }));
        }
        let mut expand = |flags: &[String], origin: &str| {
            let flags: Vec<String> =
                flags.iter().map(|flag| without_verbatim(flag.trim())).collect_vec();
            let mut flags =
                files.expand_host(&flags).map_err(|error| error.detail("given by", origin))?;
            flags.retain(|flag| !flag.is_empty());
            check_forwarded(Tool::Host, &flags, origin).map(|()| flags)
        };
        all.host = expand(host_flags, "host_flag")?;
        all.cxx = expand(&cargo.cxx_flags, "CXXFLAGS")?;
        all.c = expand(&cargo.c_flags, "CFLAGS")?;
        all.files = files.paths.iter().map(|path| cargo.current_dir.join(path)).collect_vec();
        Ok(all)
    }

    /// Those that every source gets.
    pub fn common(&self) -> Result<Flags> {
        self.around(&[])
    }

    /// Those of one source alone.
    pub fn own(&self, index: usize) -> Result<Flags> {
        Flags::new(&self.of_sources[index])
    }

    /// All that one source gets.
    pub fn of_source(&self, index: usize) -> Result<Flags> {
        self.around(&self.of_sources[index])
    }

    /// The common ones, and the device libraries that any source names.
    pub fn for_link(&self) -> Result<Flags> {
        let roles =
            [Role::Library, Role::LibraryFolder, Role::LinkInput, Role::Forward(Tool::Nvlink)];
        let mut own: Vec<Arg> = Vec::new();
        for arg in self.of_sources.iter().flatten().filter(|arg| roles.contains(&arg.role)) {
            if !own.contains(arg) {
                own.push(arg.clone());
            }
        }
        self.around(&own)
    }

    /// In nvcc's own order: `NVCC_PREPEND_FLAGS` loses to the crate, and `NVCC_APPEND_FLAGS` wins.
    fn around(&self, own: &[Arg]) -> Result<Flags> {
        Flags::new(&[&self.before, own, &self.after].concat())
    }
}
