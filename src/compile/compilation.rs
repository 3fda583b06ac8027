//! One source while it builds: its intermediate files, and their way through the cache.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use super::preprocess;
use super::workdir::Workdir;
use crate::cache::{Cause, Digest, Part, PathDependence, digest_of};
use crate::error::{Error, Result};
use crate::nvcc::dryrun::Step;
use crate::nvcc::intermediates;
use crate::util::memo::lock;
use crate::util::{files, text};

/// Changes whenever cubuild's own source does, and with it what cubuild derives from a pass.
const OWN_SOURCE: &str = env!("CUBUILD_SOURCE_DIGEST");

#[derive(Clone, Copy, Debug)]
enum State {
    OnDisk,
    /// On disk, with stand-ins for the folders in its line markers.
    Normalized,
    /// Known to the cache by its digest alone. This preprocessing step makes it.
    Unmade(usize),
}

/// An intermediate file. Its lock is held while it is made.
type Intermediate = Arc<Mutex<(Digest, State)>>;

pub struct Compilation<'a> {
    pub dir: Workdir<'a>,
    /// For each step, the step whose output it takes.
    pub(super) twins: OnceLock<Vec<usize>>,
    finished: Mutex<Vec<usize>>,
    files: Mutex<HashMap<String, Intermediate>>,
}

/// Work whose result the cache can hold.
pub(super) struct Work<'a> {
    /// What to call it.
    pub label: &'a str,
    /// All that decides its result, but for the inputs.
    pub causes: Vec<Cause>,
    pub inputs: &'a [String],
    pub outputs: &'a [String],
    /// Whether it opens the user's files itself, so that they could be newer than its key.
    pub reads_sources: bool,
}

/// What doing the work gave, beside its outputs.
#[derive(Debug)]
pub(super) struct Done {
    pub messages: String,
    /// The folders that the result depends on, though its bytes need not hold their paths.
    pub dependence: PathDependence,
    /// Whether the key covers all that the work read.
    pub is_cacheable: bool,
}

impl<'a> Compilation<'a> {
    pub(super) fn new(dir: Workdir<'a>) -> Self {
        let (twins, finished, files) = Default::default();
        Self { dir, twins, finished, files }
    }

    pub(super) fn finish(&self, step: usize) {
        lock(&self.finished).push(step);
    }

    pub(super) fn is_finished(&self, step: usize) -> bool {
        lock(&self.finished).contains(&step)
    }

    /// Whether a step has made this intermediate file, or knows its digest.
    pub fn has(&self, name: &str) -> bool {
        lock(&self.files).contains_key(name)
    }

    fn set(&self, name: &str, digest: Digest, state: State) {
        lock(&self.files).insert(name.to_owned(), Arc::new(Mutex::new((digest, state))));
    }

    /// Adds an intermediate file that cubuild makes itself.
    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        files::write(&self.dir.folder.join(name), bytes)?;
        self.set(name, blake3::hash(&self.normalized(name, bytes)), State::OnDisk);
        Ok(())
    }

    fn step(&self, place: usize) -> Result<&Step> {
        let step = self.dir.dryrun().and_then(|dryrun| dryrun.steps.get(place));
        step.ok_or_else(|| Error::new("a preprocessing step is missing"))
    }

    /// Learns the digest of what the preprocessing step at `place` writes.
    pub(super) fn preprocess(&self, place: usize) -> Result<()> {
        let step = self.step(place)?;
        let (digest, state) = match preprocess::look_up(&self.dir, step)? {
            Some(digest) => (digest, State::Unmade(place)),
            None => (preprocess::run(&self.dir, step)?, State::OnDisk),
        };
        step.outputs.iter().for_each(|name| self.set(name, digest, state));
        Ok(())
    }

    /// Takes in a file that a tool wrote, and returns it as the cache is to hold it.
    pub(super) fn collect(&self, name: &str) -> Result<Part> {
        let part =
            Part::new(name, self.normalized(name, &files::read(&self.dir.folder.join(name))?));
        self.set(name, part.digest, State::OnDisk);
        Ok(part)
    }

    fn intermediate(&self, name: &str) -> Result<Intermediate> {
        let known = lock(&self.files).get(name).cloned();
        known.ok_or_else(|| {
            Error::new(format!("nvcc left no `{name}` for `{}`", self.dir.unit.source))
        })
    }

    pub fn digest(&self, name: &str) -> Result<Digest> {
        let intermediate = self.intermediate(name)?;
        Ok(lock(&intermediate).0)
    }

    /// The path of an intermediate file, which is made now if the cache had spared that.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let (path, intermediate) = (self.dir.folder.join(name), self.intermediate(name)?);
        let mut intermediate = lock(&intermediate);
        match intermediate.1 {
            State::OnDisk => {}
            State::Normalized if self.dir.context.job.wrapped.is_some() => {
                files::write(&path, self.dir.paths.restore_text(&files::read(&path)?))?
            }
            State::Normalized => {
                files::write(&path, self.dir.paths.restore_markers(&files::read(&path)?))?
            }
            State::Unmade(step) => intermediate.0 = preprocess::run(&self.dir, self.step(step)?)?,
        }
        intermediate.1 = State::OnDisk;
        Ok(path)
    }

    /// The text of an intermediate file.
    pub fn text(&self, name: &str) -> Result<String> {
        files::read(&self.file(name)?).map(text::from_bytes)
    }

    fn normalized<'b>(&self, name: &str, bytes: &'b [u8]) -> std::borrow::Cow<'b, [u8]> {
        if name.ends_with(".cudafe1.cpp") && self.dir.inputs.hides_file_names.load(Relaxed) {
            self.dir.paths.normalize_text(bytes)
        } else if intermediates::has_line_markers(name) {
            self.dir.paths.normalize_markers(bytes)
        } else {
            bytes.into()
        }
    }

    /// Text that cubuild derives from the intermediate files `inputs` and from `settings`.
    /// It is cached like a step, so a hit reads none of them. `label` is unique in this source.
    pub fn derive(
        &self,
        label: &str,
        settings: &str,
        inputs: &[String],
        derive: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let name = format!("derived-{}", &digest_of([label]).to_hex()[..16]);
        let causes = [("cubuild", OWN_SOURCE), ("a setting", settings)];
        let causes = causes.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        self.cached(
            &Work {
                label,
                causes,
                inputs,
                outputs: std::slice::from_ref(&name),
                reads_sources: inputs.is_empty(),
            },
            || {
                files::write(&self.dir.folder.join(&name), self.dir.paths.normalize(&derive()?))?;
                Ok(Done {
                    messages: String::new(),
                    dependence: PathDependence::None,
                    is_cacheable: true,
                })
            },
        )?;
        Ok(self.dir.paths.restore(&self.text(&name)?))
    }

    /// Takes the work's outputs from the cache, or does it and stores them.
    pub(super) fn cached(&self, work: &Work<'_>, run: impl FnOnce() -> Result<Done>) -> Result<()> {
        let (context, causes) = (self.dir.context, self.causes(work)?);
        let (cache, keys) =
            (&context.cache, PathDependence::ALL.map(|it| self.key(work, &causes, it)));
        let find = || keys.iter().find_map(|key| cache.get(*key));
        let mut found = find();
        // Whoever does the same work meanwhile is waited for.
        let hold = (found.is_none() && context.shares_results())
            .then(|| context.meter.gate.hold(&keys[0].to_hex()));
        if hold.is_some() {
            found = find();
        }
        if let Some(parts) = found {
            context.meter.hit(&self.dir.unit.source, work.label);
            return self.unpack(work.label, work.outputs, &parts);
        }
        files::create_folder(&self.dir.folder)?;
        for input in work.inputs {
            self.file(input)?;
        }
        // Making an input may have found that its source changed since the cache was asked.
        let causes = self.causes(work)?;
        self.dir.context.history.missed(cache, &self.dir.unit.source, work.label, &causes);
        let Done { messages, mut dependence, is_cacheable } = run()?;

        let mut parts = vec![Part::new("", self.dir.paths.normalize(&messages))];
        for name in work.outputs.iter().filter(|name| self.dir.folder.join(name).exists()) {
            let part = self.collect(name)?;
            dependence = dependence.max(self.dir.paths.dependence_of(&part.data));
            parts.push(part);
        }
        self.dir.say(work.label, messages);
        if is_cacheable && !(work.reads_sources && self.dir.inputs.were_edited()) {
            cache.put(self.key(work, &causes, dependence), &parts);
        }
        Ok(())
    }

    fn causes(&self, work: &Work<'_>) -> Result<Vec<Cause>> {
        let mut causes = work.causes.clone();
        for name in work.inputs {
            let what = match name.ends_with(".ii") {
                true => format!("the preprocessed source ({})", name.trim_start_matches("unit.")),
                false => format!("its input {}", name.trim_start_matches("unit.")),
            };
            causes.push((what, self.digest(name)?.to_string()));
        }
        Ok(causes)
    }

    fn key(&self, work: &Work<'_>, causes: &[Cause], dependence: PathDependence) -> Digest {
        let causes = causes.iter().flat_map(|(name, text)| [name, text]);
        digest_of(causes.chain(work.outputs).chain([&self.dir.paths.spell(dependence)]))
    }

    /// Writes the `outputs` among a cache entry's parts, and repeats its messages.
    pub(super) fn unpack(&self, label: &str, outputs: &[String], parts: &[Part]) -> Result<()> {
        for part in parts {
            if part.name.is_empty() {
                self.dir.say(label, self.dir.paths.restore(&part.text()));
            } else if outputs.contains(&part.name) {
                files::write(&self.dir.folder.join(&part.name), &part.data)?;
                let has_markers = intermediates::has_line_markers(&part.name);
                self.set(
                    &part.name,
                    part.digest,
                    if has_markers { State::Normalized } else { State::OnDisk },
                );
            }
        }
        Ok(())
    }
}
