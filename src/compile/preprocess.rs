//! The host compiler's `-E`, which runs only when a file changed or a later step needs its text.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::job::PassText;
use super::workdir::Workdir;
use super::{header_search, msvc_headers, runtime_headers};
use crate::cache::{Cause, Digest, Manifest, Run, Search, digest_of};
use crate::error::{Error, Result};
use crate::nvcc::dryrun::{Phase, Step};
use crate::nvcc::host::{self, HostRole};
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::markers::each_marker;
use crate::util::memo::lock;

const LIST: &str = "-D__CUDA_ARCH_LIST__=";

/// The digest of the output of `step`, if direct mode knows it.
pub fn look_up(dir: &Workdir<'_>, step: &Step) -> Result<Option<Digest>> {
    let pass = Pass::new(dir, step)?;
    let (history, source, label) = (&dir.context.history, &dir.unit.source, &pass.label);
    match dir.inputs.untracked().map_or_else(|| pass.manifest().find(), |why| Err(Some(why))) {
        Ok(run) => {
            dir.context.meter.hit(source, label);
            return pass.accept(run).map(Some);
        }
        Err(Some(change)) => history.explain(source, label, &change),
        Err(None) => history.missed(&dir.context.cache, source, label, &pass.causes),
    }
    Ok(None)
}

/// Writes the output of `step`, and returns its digest.
pub fn run(dir: &Workdir<'_>, step: &Step) -> Result<Digest> {
    let (context, pass) = (dir.context, Pass::new(dir, step)?);
    files::create_folder(&dir.folder)?;
    let messages =
        dir.run(&pass.label, &[], &mut dir.command(step, &pass.args)).or_else(|failure| {
            runtime_headers::check(dir, &dir.inputs.track_reachable(&pass.search))?;
            Err(dir.fail(&pass.label, &failure))
        })?;
    let text = files::read(&dir.folder.join(&step.outputs[0]))?;
    let (mut read, mut seen) = (vec![dir.unit.source.clone()], HashSet::new());
    let mut has_markers = false;
    each_marker(&text, |marker| {
        has_markers = true;
        read.extend(marker.opened_file().filter(|file| seen.insert(file.clone())))
    });
    if !has_markers {
        let message = format!(
            "the preprocessor named no header of `{}`, so none could be tracked",
            dir.unit.source
        );
        return Err(Error::new(message).hint("remove `-P` from CXXFLAGS and the host flags"));
    }
    if cfg!(windows) {
        read = msvc_headers::files_read(dir, msvc_headers::files_in_markers(&text));
    }
    pass.search.add_twins(&mut read);
    let mut normalized = dir.paths.normalize_markers(&text);
    let facts = PassText { text: &normalized, args: &pass.args, read: &read, paths: &dir.paths };
    if context.job.wrapped.is_some_and(|wrapped| (wrapped.can_hide_file_names)(&facts)) {
        // Its memory is then used again, and fresh pages are slow.
        drop(normalized);
        normalized = dir.paths.normalize_text(&text);
        dir.inputs.hides_file_names.fetch_or(step.phase == Phase::Preprocess(None), Relaxed);
    }
    // These built-ins read the line markers, so the folders there can decide the code.
    if contains(&text, b"__builtin_FILE") || contains(&text, b"__builtin_source_location") {
        let folders = dir.paths.spell(dir.paths.dependence_of(&text));
        normalized.to_mut().extend(folders.bytes());
    }
    let run = Run { result: blake3::hash(&normalized), messages, read };
    if context.cache.is_on() && dir.inputs.untracked().is_none() && !context.named_file_changed() {
        let mut dependence = dir.paths.dependence_of(&normalized);
        if cfg!(windows) {
            dependence =
                dependence.max(msvc_headers::dependence(dir, &pass.search, &pass.args, &run.read));
        }
        pass.manifest().add(&run, dependence, pass.reads_list(&run.read), context.started);
    }
    pass.accept(run)
}

/// One preprocessing command, ready to be looked up or run.
struct Pass<'a> {
    dir: &'a Workdir<'a>,
    label: String,
    args: Vec<String>,
    search: Arc<Search>,
    causes: Vec<Cause>,
}

impl<'a> Pass<'a> {
    fn new(dir: &'a Workdir<'a>, step: &Step) -> Result<Self> {
        let args = dir.args_of(step);
        let (search, setup) = header_search::of_step(dir, step, &args)?;
        let mut host_setup = lock(&dir.inputs.host_setup);
        if host_setup.is_empty() {
            *host_setup = setup.to_string();
        }
        drop(host_setup);
        let keyed: Vec<String> =
            args.iter().filter(|arg| !arg.starts_with(LIST)).cloned().collect_vec();
        let causes = [
            ("the host compiler", dir.context.host_identity().to_owned()),
            ("its include folders or built-in macros", setup.to_string()),
            ("the environment", dir.context.compiler_env()),
            ("the flags", dir.normalized_args(&keyed)),
        ];
        let mut causes = causes.map(|(name, text)| (name.to_owned(), text)).to_vec();
        causes.extend(dir.inputs.named_by_host_flags());
        Ok(Self { dir, label: step.phase.to_string(), args, search, causes })
    }

    fn manifest(&self) -> Manifest<'_> {
        Manifest {
            cache: &self.dir.context.cache,
            paths: &self.dir.paths,
            key: digest_of(self.causes.iter().flat_map(|(name, text)| [name, text])),
            search: &self.search,
            list: self.args.iter().find_map(|arg| arg.strip_prefix(LIST)).unwrap_or_default(),
            forced: host::values(&self.args, HostRole::Forced),
        }
    }

    /// Whether the pass could expand `__CUDA_ARCH_LIST__`.
    fn reads_list(&self, read: &[String]) -> bool {
        let context = self.dir.context;
        let names_list = |text: &[u8]| contains(text, b"ARCH_LIST__");
        let in_file = |path: &String| {
            let text = || fs::read(context.job.checkout().join(path));
            context.names_list.get(path, || text().map_or(true, |text| names_list(&text)))
        };
        self.args.iter().any(|arg| !arg.starts_with(LIST) && names_list(arg.as_bytes()))
            || read.iter().any(in_file)
    }

    fn accept(&self, run: Run) -> Result<Digest> {
        self.dir.inputs.track(&self.search, &run.read);
        runtime_headers::check(self.dir, &run.read)?;
        self.dir.say(&self.label, run.messages);
        if self.dir.context.job.wrapped.is_some() {
            lock(&self.dir.inputs.read).push((self.label.clone(), run.read));
        }
        Ok(run.result)
    }
}
