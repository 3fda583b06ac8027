//! One plain call of nvcc, with the user's paths and text in forms that survive it: nvcc cuts
//! values at commas, and hands them to a shell.

use std::path::{Path, PathBuf};

use super::workdir::Workdir;
use super::{assembler, command, msvc, msvc_headers};
use crate::error::Result;
use crate::generate::target_header::TARGET_HEADER;
use crate::nvcc::command_line::for_host;
use crate::nvcc::options::Role;
use crate::nvcc::{Language, depfile, intermediates};
use crate::plan::Output;
use crate::util::process::Failure;
use crate::util::{files, paths, text};

pub const LABEL: &str = "nvcc";

pub struct Call<'a> {
    dir: &'a Workdir<'a>,
    /// The folder of nvcc's intermediate files.
    pub kept: PathBuf,
    args: Vec<String>,
    /// The links that stand for the user's paths, each with that path.
    aliases: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Call<'a> {
    pub fn new(dir: &'a Workdir<'a>) -> Result<Self> {
        let mut call =
            Self { dir, kept: dir.folder.join("kept"), args: Vec::new(), aliases: Vec::new() };
        files::create_folder(&call.kept)?;
        call.add_paths()?;
        call.add_defines()?;
        call.shorten()?;
        call.add_host_flags();
        call.args.extend(dir.unit.flags.words(&[Role::Keep, Role::KeepFolder, Role::LinkInput]));
        Ok(call)
    }

    /// Returns the messages, and the files that were read.
    pub fn run(&self) -> Result<(String, Vec<String>)> {
        let (dir, job, unit) = (self.dir, self.dir.context.job, self.dir.unit);
        let run = |flags: Vec<String>, output: &str, more: &[&Path]| {
            let mut nvcc = command::nvcc(job);
            nvcc.args(flags).args(more).arg("-o").arg(dir.folder.join(output)).args(&self.args);
            if job.output == Output::Library {
                nvcc.args(assembler::flags(dir).iter().flat_map(|flag| for_host(flag)));
            }
            let ran = dir.run(LABEL, &[], &mut nvcc).map(|messages| self.without_aliases(messages));
            ran.map_err(|failure| {
                dir.fail(
                    LABEL,
                    &Failure { output: self.without_aliases(failure.output), ..failure },
                )
            })
        };
        let rule = dir.folder.join("unit.d");
        let mut more = vec!["--keep".as_ref(), "--keep-dir".as_ref(), &*self.kept];
        if unit.language != Language::Ptx {
            more.extend(["-MD".as_ref(), "-MF".as_ref(), &*rule]);
        }
        let messages =
            run(command::unit_flags(job, unit, &unit.pairs), command::product(job), &more)?;
        for pair in unit.pairs.iter().filter(|_| matches!(job.output, Output::Cubin | Output::Ptx))
        {
            if unit.language == Language::Cuda || !pair.image.is_ptx() {
                let mut flags = command::unit_flags(job, unit, &[*pair]);
                flags[0] = if pair.image.is_ptx() { "-ptx" } else { "-cubin" }.to_owned();
                run(flags, &intermediates::image(pair.image), &[])?;
            }
        }
        let mut read = vec![unit.source.clone()];
        if unit.language != Language::Ptx {
            let listed = depfile::prerequisites(&text::from_tool(files::read(&rule)?));
            if cfg!(windows) {
                let mut read = msvc_headers::files_read(dir, listed);
                read.retain(|path| !paths::is_in(path, &dir.folder.to_string_lossy()));
                return Ok((messages, read));
            }
            read.extend(listed.into_iter().filter_map(|path| self.as_the_user_spells(path)));
        }
        Ok((messages, read))
    }

    fn without_aliases(&self, text: String) -> String {
        // `source.cu` starts with `source`, and comes later.
        self.aliases.iter().rev().fold(text, |text, (link, original)| {
            text.replace(&*link.to_string_lossy(), &shown_as(original))
        })
    }

    /// `None` for what is no file of the user's or the system's.
    fn as_the_user_spells(&self, listed: String) -> Option<String> {
        let (path, text) =
            (Path::new(&listed), |path: PathBuf| path.to_string_lossy().into_owned());
        for (link, original) in &self.aliases {
            if let Ok(rest) = path.strip_prefix(link) {
                return Some(text(original.iter().chain(rest).collect()));
            }
        }
        // nvcc also lists the names in `#line` directives, such as the target header's.
        let is_own = listed == TARGET_HEADER || path.starts_with(&self.dir.folder);
        let real = listed.contains("/bin/../").then(|| path.canonicalize().ok()).flatten();
        (!is_own).then(|| real.map_or(listed.clone(), text))
    }

    /// The include folders and the source.
    fn add_paths(&mut self) -> Result<()> {
        let (job, unit) = (self.dir.context.job, self.dir.unit);
        let windows = cfg!(windows);
        let short = |path: &str| {
            let (full, is_ascii) = (job.checkout().join(path), path.is_ascii());
            if is_ascii {
                path.to_owned()
            } else {
                paths::for_tools(&full).to_string_lossy().into_owned()
            }
        };
        self.args.push(format!("-I{}", self.dir.context.header_folder(unit.header).display()));
        let (source, mut safe_source) = (Path::new(&unit.source), unit.source.clone());
        if windows {
            safe_source = short(&unit.source);
        } else if !survives(source) {
            let folder = self.alias(source.parent().unwrap_or(source), "source")?;
            let name = source.file_name().map(Path::new).filter(|name| survives(name));
            safe_source = match name {
                Some(name) => format!("{folder}/{}", name.display()),
                None => self.alias(source, &format!("source.{}", unit.language.extension()))?,
            };
            self.args.extend(name.is_none().then(|| format!("-I{folder}")));
        }
        for (index, folder) in job.includes.iter().enumerate() {
            let safe = match (windows, survives(folder.as_ref())) {
                (true, _) if folder.contains(',') => {
                    format!("\"{}\"", short(folder).replace('\\', "/"))
                }
                (true, _) => short(folder),
                (false, false) => self.alias(folder.as_ref(), &format!("include-{index}"))?,
                _ => folder.clone(),
            };
            self.args.push(format!("-I{safe}"));
        }
        match unit.language {
            Language::Cuda => self.args.push("-x=cu".to_owned()),
            Language::Cxx => self.args.push("-x=c++".to_owned()),
            Language::C => self.args.push("-x=c".to_owned()),
            Language::Ptx => {}
        }
        self.args.push(safe_source);
        Ok(())
    }

    /// Moves the include folders and defines into a file, if Windows could not start so long a command.
    fn shorten(&mut self) -> Result<()> {
        let length: usize = self.args.iter().map(|arg| arg.len() + 3).sum();
        if cfg!(windows) && length >= msvc::LONG_COMMAND {
            let moved =
                self.args.extract_if(.., |arg| arg.starts_with("-I") || arg.starts_with("-D"));
            let line = |arg: String| match arg.split_at(2) {
                ("-I", folder) => format!("-I\"{}\"\n", folder.replace('"', "").replace('\\', "/")),
                _ => arg + "\n",
            };
            let file = self.dir.folder.join("options.txt");
            files::write(&file, moved.map(line).collect::<String>())?;
            self.args.push(format!("--options-file={}", file.display()));
        }
        Ok(())
    }

    /// A link to `path` with a name that nvcc can handle.
    fn alias(&mut self, path: &Path, name: &str) -> Result<String> {
        let link = self.dir.folder.join(name);
        // A second call for this source finds the first one's.
        if link.symlink_metadata().is_err() {
            files::link(&self.dir.context.job.checkout().join(path), &link)?;
        }
        self.aliases.push((link.clone(), path.to_owned()));
        Ok(link.to_string_lossy().into_owned())
    }

    fn add_defines(&mut self) -> Result<()> {
        let unit = self.dir.unit;
        let is_plain = |define: &&String| {
            define.chars().all(|c| c.is_ascii_alphanumeric() || "_=.+-".contains(c))
        };
        let (plain, odd): (Vec<&String>, Vec<&String>) = unit.defines.iter().partition(is_plain);
        self.args.extend(plain.iter().map(|define| format!("-D{define}")));
        let line = |define: &&String| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {value} /**/\n")
        };
        let mut text: String = odd.iter().map(line).collect();
        text.extend(self.dir.hidden_macros().iter().map(|name| format!("#undef {name}\n")));
        if !text.is_empty() {
            let header = self.dir.folder.join("defines.h");
            files::write(&header, text)?;
            self.args.extend(["-include".to_owned(), header.to_string_lossy().into_owned()]);
        }
        Ok(())
    }

    fn add_host_flags(&mut self) {
        let (dir, job) = (self.dir, self.dir.context.job);
        let (mut flags, windows) = (Vec::new(), cfg!(windows));
        if job.output == Output::Library {
            flags.extend(
                job.facts.cargo.debug.then(|| if windows { "/Z7" } else { "-g" }.to_owned()),
            );
            flags.extend(
                (!windows)
                    .then(|| format!("-fdebug-prefix-map={}=.", dir.context.scratch.display())),
            );
        }
        let map = |(link, original): &(PathBuf, PathBuf)| {
            format!("-ffile-prefix-map={}={}", link.display(), shown_as(original))
        };
        flags.extend(self.aliases.iter().map(map));
        self.args.extend(flags.iter().chain(&dir.unit.host_flags).flat_map(|flag| for_host(flag)));
    }
}

/// nvcc quotes the paths of sources and include folders, so these may hold spaces too.
fn survives(path: &Path) -> bool {
    files::is_plain_path(path.to_string_lossy().replace([' ', '(', ')'], "").as_ref())
}

fn shown_as(original: &Path) -> String {
    if original.as_os_str().is_empty() {
        ".".to_owned()
    } else {
        original.to_string_lossy().into_owned()
    }
}
