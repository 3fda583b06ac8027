//! Builds a source by running nvcc itself: on Windows, for PTX sources, and for a toolkit whose
//! steps are not understood.

use std::fs;
use std::path::{Path, PathBuf};

use super::bytes::digest_of;
use super::cache::Part;
use super::job::Language;
use super::manifest::{Manifest, Run};
use super::roots::Tie;
use super::search::Search;
use super::unit::{State, UnitBuild, Work};
use super::{artifact, depfile, nvcc, process, recipe};
use crate::arch::{Gencode, Image};
use crate::error::{Error, Result};
use crate::generate::target_header::TARGET_HEADER;
use crate::plan::Output;
use crate::util::files;

const LABEL: &str = "nvcc";

impl UnitBuild<'_> {
    pub(super) fn run_whole(&self) -> Result<()> {
        let (context, job) = (self.context, self.context.job);
        if job.toolkit.other_ptxas_targets.is_some() {
            let message =
                format!("CUBUILD_PTXAS cannot be used for `{}`: nvcc runs whole", self.unit.source);
            return Err(
                Error::new(message).hint("unset CUBUILD_PTXAS, and use a toolkit with that ptxas")
            );
        }
        let text = |folder: &PathBuf| folder.to_string_lossy().into_owned();
        let mut system: Vec<String> = job.toolkit.include.iter().map(text).collect();
        let folders = [&job.includes[..], &system].concat();
        let visual_studios = job.host.env.iter().filter(|(name, _)| name == "INCLUDE");
        system.extend(
            visual_studios.flat_map(|(_, list)| list.split_terminator(';')).map(str::to_owned),
        );
        system.extend(["/usr/include/", "/usr/lib/"].map(String::from));
        let search = Search::new(&job.facts.cargo.current_dir, folders, system, context.scratch);
        let settings = format!(
            "{:?} {:?} {:?}",
            self.unit,
            job.includes,
            (job.output, job.rdc, job.lto, job.facts.cargo.debug)
        );
        let causes = [
            ("the toolkit", context.toolkit_identity()),
            ("the host compiler", context.host_identity().to_owned()),
            ("the environment", context.compiler_env()),
            ("a setting", digest_of([settings]).to_string()),
        ];
        let causes: Vec<_> = causes.map(|(name, text)| (name.to_owned(), text)).into();
        let key = digest_of(causes.iter().flat_map(|(name, text)| [name, text]));
        let manifest = Manifest { build: self, key, search: &search, list: "", forced: Vec::new() };

        match manifest.find().map(|run| (context.cache.get(run.result), run)) {
            Ok((Some(parts), run)) => {
                let outputs: Vec<String> = parts.iter().map(|part| part.name.clone()).collect();
                manifest.track(&run.read);
                self.say(LABEL, run.messages);
                return self.restore(
                    &Work { label: LABEL, causes, inputs: &[], outputs: &outputs },
                    &parts,
                );
            }
            Err(Some(change)) => context.history.explain(&self.unit.source, LABEL, &change),
            _ => context.history.missed(&context.cache, &self.unit.source, LABEL, &causes),
        }
        let (messages, mut read) = self.run_nvcc().inspect_err(|_| manifest.track_failure())?;
        search.add_twins(&mut read);
        let parts = self.collect_outputs()?;
        let result = digest_of(parts.iter().map(|part| format!("{} {}", part.name, part.digest)));
        let run = Run { result, messages, read };
        context.cache.put(result, &parts);
        manifest.add(&run, Tie::CheckoutAndOutDir, false);
        manifest.track(&run.read);
        self.say(LABEL, run.messages);
        Ok(())
    }

    /// Returns the messages, and the files that were read.
    fn run_nvcc(&self) -> Result<(String, Vec<String>)> {
        let (job, unit) = (self.context.job, self.unit);
        let kept = self.folder.join("kept");
        files::create_folder(&kept)?;
        let args = self.nvcc_args()?;
        let run = |flags: Vec<String>, output: &str, more: &[&std::ffi::OsStr]| {
            let mut command = nvcc::command(job);
            command.args(flags).args(&args).args(more).arg("-o").arg(self.folder.join(output));
            process::run(&mut command).map_err(|failure| self.failed(LABEL, &failure))
        };
        let rule = self.folder.join("unit.d");
        let mut more = vec!["--keep".as_ref(), "--keep-dir".as_ref(), kept.as_os_str()];
        if unit.language != Language::Ptx {
            more.extend(["-MD".as_ref(), "-MF".as_ref(), rule.as_os_str()]);
        }
        let messages = run(nvcc::unit_flags(job, unit, &unit.pairs), nvcc::product(job), &more)?;
        for pair in unit.pairs.iter().filter(|_| matches!(job.output, Output::Cubin | Output::Ptx))
        {
            if unit.language == Language::Cuda || !pair.image.is_ptx() {
                let mut flags = nvcc::unit_flags(job, unit, &[*pair]);
                flags[0] = if pair.image.is_ptx() { "-ptx" } else { "-cubin" }.to_owned();
                run(flags, &artifact::image(pair.image), &[])?;
            }
        }
        let mut read = vec![unit.source.clone()];
        if unit.language != Language::Ptx {
            let listed = depfile::prerequisites(&String::from_utf8_lossy(&files::read(&rule)?));
            // Links in this build's folder stand for the user's, and nvcc's own paths hold `..`.
            let real = |path: String| match Path::new(&path).canonicalize() {
                Ok(real)
                    if Path::new(&path).starts_with(&self.folder) || path.contains("/bin/../") =>
                {
                    real.to_string_lossy().into_owned()
                }
                _ => path,
            };
            // The target header's `#line` makes nvcc list it a second time, by a name that is no path.
            let is_own =
                |path: &String| path == TARGET_HEADER || Path::new(path).starts_with(&self.folder);
            read.extend(listed.into_iter().map(real).filter(|path| !is_own(path)));
        }
        Ok((messages, read))
    }

    /// The user's folders, defines, host flags and source, in forms that survive nvcc.
    fn nvcc_args(&self) -> Result<Vec<String>> {
        let (job, unit) = (self.context.job, self.unit);
        let windows = job.facts.cargo.host.contains("windows");
        let own = self.context.header_folder(unit.header).to_string_lossy().into_owned();
        let mut args = vec![format!("-I{own}")];
        let source = Path::new(&unit.source);
        let mut safe_source = unit.source.clone();
        if !windows && !files::is_plain_path(source) {
            let folder = self.alias(source.parent().unwrap_or(source), "source")?;
            let name = source.file_name().map(Path::new).filter(|name| files::is_plain_path(name));
            safe_source = match name {
                Some(name) => format!("{folder}/{}", name.display()),
                None => self.alias(source, &format!("source.{}", unit.language.extension()))?,
            };
            args.extend(name.is_none().then(|| format!("-I{folder}")));
        }
        for (index, folder) in job.includes.iter().enumerate() {
            args.push(match (windows, files::is_plain_path(folder.as_ref())) {
                (_, true) => format!("-I{folder}"),
                (true, false) if folder.contains(',') => format!("-I\"{folder}\""),
                (true, false) => format!("-I{folder}"),
                (false, false) => {
                    format!("-I{}", self.alias(folder.as_ref(), &format!("include-{index}"))?)
                }
            });
        }
        let is_plain = |define: &&String| {
            define.chars().all(|c| c.is_ascii_alphanumeric() || "_=.+-".contains(c))
        };
        let (plain, odd): (Vec<&String>, Vec<&String>) = unit.defines.iter().partition(is_plain);
        args.extend(plain.iter().map(|define| format!("-D{define}")));
        if !odd.is_empty() {
            let line = |define: &&String| {
                let (name, value) = define.split_once('=').unwrap_or((define, "1"));
                format!("#define {name} {value} /**/\n")
            };
            let header = self.folder.join("defines.h");
            files::write(&header, odd.iter().map(line).collect::<String>())?;
            args.extend(["-include".to_owned(), header.to_string_lossy().into_owned()]);
        }
        let debug = (job.facts.cargo.debug && job.output == Output::Library)
            .then_some(if windows { "/Z7" } else { "-g" });
        let host_flags = debug.into_iter().chain(unit.host_flags.iter().map(String::as_str));
        args.extend(host_flags.flat_map(|flag| nvcc::forwarded(flag, windows)));
        if unit.language == Language::Cuda {
            args.extend(["-x".to_owned(), "cu".to_owned()]);
        }
        args.push(safe_source);
        Ok(args)
    }

    /// A link to `path` with a name that nvcc can handle.
    fn alias(&self, path: &Path, name: &str) -> Result<String> {
        let (link, target) =
            (self.folder.join(name), self.context.job.facts.cargo.current_dir.join(path));
        files::link(&target, &link)?;
        Ok(link.to_string_lossy().into_owned())
    }

    /// Gives the kept files their usual names, and has ptxas read the PTX that ships alone.
    fn collect_outputs(&self) -> Result<Vec<Part>> {
        let (job, unit) = (self.context.job, self.unit);
        let kept = fs::read_dir(self.folder.join("kept")).into_iter().flatten().flatten();
        let kept: Vec<PathBuf> = kept.map(|entry| entry.path()).collect();
        let archs = unit.archs();
        let mut names = vec![nvcc::product(job).to_owned()];
        names.extend(unit.pairs.iter().map(|pair| artifact::image(pair.image)));
        let mut endings = vec![(artifact::HOST_PASS.to_owned(), ".cpp4.ii".to_owned())];
        for (arch, extension) in archs
            .iter()
            .flat_map(|arch| ["cpp1.ii", "ptx", "cudafe1.gpu", "cudafe1.stub.c"].map(|e| (arch, e)))
        {
            let ending = if archs.len() == 1 {
                format!(".{extension}")
            } else {
                format!(".compute_{arch}.{extension}")
            };
            endings.push((artifact::of_arch(*arch, extension), ending));
        }
        for (name, ending) in endings {
            let own_ptx = (unit.language == Language::Ptx && name.ends_with(".ptx"))
                .then(|| job.facts.cargo.current_dir.join(&unit.source));
            let found = own_ptx
                .as_ref()
                .or(kept.iter().find(|path| path.to_string_lossy().ends_with(&ending)));
            if let Some(found) = found.filter(|_| !self.folder.join(&name).exists()) {
                files::write(&self.folder.join(&name), files::read(found)?)?;
            }
            names.push(name);
        }
        names.sort();
        names.dedup();
        let mut parts = Vec::new();
        for name in names.iter().filter(|name| self.folder.join(name).exists()) {
            let part = Part::new(name, self.portable(name, &files::read(&self.folder.join(name))?));
            self.set(name, part.digest, State::OnDisk);
            parts.push(part);
        }
        for arch in archs.into_iter().filter(|_| !job.lto) {
            if !unit.pairs.contains(&Gencode::of(Image::machine(arch))) {
                self.run_step(&recipe::validation(job, arch), || Ok(Tie::Nothing))?;
            }
        }
        Ok(parts)
    }
}
