//! One source while it builds: its folder, its intermediate files, and their way through the cache.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::artifact;
use super::bytes::{Digest, digest_of};
use super::cache::{Cause, Part};
use super::context::Context;
use super::dryrun::Dryrun;
use super::job::Unit;
use super::memo::lock;
use super::recipe::Recipe;
use super::roots::{Roots, Tie};
use crate::error::{Error, Result};
use crate::util::{files, text};

/// Changes whenever cubuild's own source does, and with it what cubuild derives from a pass.
const OWN_SOURCE: &str = env!("CUBUILD_SOURCE_DIGEST");

#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    OnDisk,
    /// On disk, with stand-ins for the folders in its line markers.
    Hidden,
    /// Known to the cache by its digest alone. This preprocessing step makes it.
    Unmade(usize),
}

/// An intermediate file. Its lock is held while it is made.
type Artifact = Arc<Mutex<(Digest, State)>>;

pub struct UnitBuild<'a> {
    pub context: &'a Context<'a>,
    pub unit: &'a Unit,
    pub recipe: Arc<Recipe>,
    pub folder: PathBuf,
    pub roots: Roots,
    /// The user's files that any pass read, each with the digest of its state.
    pub user_files: Mutex<BTreeMap<String, Digest>>,
    /// The digest of the host compiler's built-in macros under this source's flags.
    pub(super) host_setup: Mutex<String>,
    /// For each step, the step whose output it takes.
    pub(super) twins: OnceLock<Vec<usize>>,
    finished: Mutex<Vec<usize>>,
    artifacts: Mutex<HashMap<String, Artifact>>,
    /// What each step printed.
    messages: Mutex<BTreeMap<String, String>>,
    slowest: Mutex<Duration>,
}

/// Work whose result the cache can hold.
pub(super) struct Work<'a> {
    /// What to call it.
    pub label: &'a str,
    /// All that decides its result, but for the inputs.
    pub causes: Vec<Cause>,
    pub inputs: &'a [String],
    pub outputs: &'a [String],
}

/// What doing the work gave, beside its outputs.
#[derive(Debug)]
pub(super) struct Done {
    pub messages: String,
    /// What the result depends on without spelling it out.
    pub tie: Tie,
}

impl<'a> UnitBuild<'a> {
    pub(super) fn new(context: &'a Context<'a>, index: usize, recipe: Arc<Recipe>) -> Self {
        let unit = &context.job.units[index];
        let folder = context.scratch.join(format!("unit-{index}"));
        let roots = context.roots().with("work", Some(&folder), Tie::Nothing);
        Self {
            context,
            unit,
            recipe,
            roots: roots.with("include", Some(&context.header_folder(unit.header)), Tie::Nothing),
            folder,
            user_files: Mutex::default(),
            host_setup: Mutex::default(),
            twins: OnceLock::new(),
            finished: Mutex::default(),
            artifacts: Mutex::default(),
            messages: Mutex::default(),
            slowest: Mutex::default(),
        }
    }

    /// nvcc's steps, unless it runs whole.
    pub fn plan(&self) -> Option<&Dryrun> {
        match &*self.recipe {
            Recipe::Steps(plan) => Some(plan),
            Recipe::Whole(_) => None,
        }
    }

    pub(super) fn finish(&self, step: usize) {
        lock(&self.finished).push(step);
    }

    pub(super) fn is_finished(&self, step: usize) -> bool {
        lock(&self.finished).contains(&step)
    }

    /// Whether a step has made this intermediate file, or knows its digest.
    pub fn has(&self, name: &str) -> bool {
        lock(&self.artifacts).contains_key(name)
    }

    pub(super) fn set(&self, name: &str, digest: Digest, state: State) {
        lock(&self.artifacts).insert(name.to_owned(), Arc::new(Mutex::new((digest, state))));
    }

    /// Adds an intermediate file that cubuild makes itself.
    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        files::write(&self.folder.join(name), bytes)?;
        self.set(name, blake3::hash(&self.portable(name, bytes)), State::OnDisk);
        Ok(())
    }

    fn artifact(&self, name: &str) -> Result<Artifact> {
        let known = lock(&self.artifacts).get(name).cloned();
        known.ok_or_else(|| Error::new(format!("nvcc left no `{name}` for `{}`", self.unit.source)))
    }

    pub fn digest(&self, name: &str) -> Result<Digest> {
        let artifact = self.artifact(name)?;
        Ok(lock(&artifact).0)
    }

    /// The path of an intermediate file, which is made now if the cache had spared that.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let (path, artifact) = (self.folder.join(name), self.artifact(name)?);
        let mut artifact = lock(&artifact);
        match artifact.1 {
            State::OnDisk => {}
            State::Hidden => {
                files::write(&path, self.roots.reveal_in_markers(&files::read(&path)?))?
            }
            State::Unmade(step) => artifact.0 = self.preprocess_now(step)?,
        }
        artifact.1 = State::OnDisk;
        Ok(path)
    }

    /// The text of an intermediate file.
    pub fn text(&self, name: &str) -> Result<String> {
        files::read(&self.file(name)?).map(text::from_bytes)
    }

    pub(super) fn portable<'b>(&self, name: &str, bytes: &'b [u8]) -> std::borrow::Cow<'b, [u8]> {
        if artifact::has_line_markers(name) {
            self.roots.hide_in_markers(bytes)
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
        self.cached(&Work { label, causes, inputs, outputs: std::slice::from_ref(&name) }, || {
            files::write(&self.folder.join(&name), self.roots.hide(&derive()?))?;
            Ok(Done { messages: String::new(), tie: Tie::Nothing })
        })?;
        Ok(self.roots.reveal(&self.text(&name)?))
    }

    /// The digest of the user's files, comments and all: a setting for what reads them.
    pub fn user_files_digest(&self) -> String {
        let files = lock(&self.user_files);
        digest_of(files.iter().map(|(path, state)| format!("{} {state}", self.roots.hide(path))))
            .to_string()
    }

    /// Takes the work's outputs from the cache, or does it and stores them.
    pub(super) fn cached(&self, work: &Work<'_>, run: impl FnOnce() -> Result<Done>) -> Result<()> {
        let cache = &self.context.cache;
        let causes = self.causes(work)?;
        if let Some(parts) =
            Tie::ALL.into_iter().find_map(|tie| cache.get(self.key(work, &causes, tie)))
        {
            return self.restore(work, &parts);
        }
        files::create_folder(&self.folder)?;
        for input in work.inputs {
            self.file(input)?;
        }
        // Making an input may have found that its source changed since the cache was asked.
        let causes = self.causes(work)?;
        self.context.history.missed(cache, &self.unit.source, work.label, &causes);
        let start = Instant::now();
        let Done { messages, mut tie } = run()?;
        let mut slowest = lock(&self.slowest);
        *slowest = start.elapsed().max(*slowest);
        drop(slowest);

        let mut parts = vec![Part::new("", self.roots.hide(&messages))];
        for name in work.outputs.iter().filter(|name| self.folder.join(name).exists()) {
            let part = Part::new(name, self.portable(name, &files::read(&self.folder.join(name))?));
            tie = tie.max(self.roots.tie_of(&part.data));
            self.set(name, part.digest, State::OnDisk);
            parts.push(part);
        }
        self.say(work.label, messages);
        // Work without inputs reads the user's files, which may be newer than its key says.
        if !(work.inputs.is_empty() && self.was_edited()) {
            cache.put(self.key(work, &causes, tie), &parts);
        }
        Ok(())
    }

    fn was_edited(&self) -> bool {
        let Context { edits, started, .. } = self.context;
        lock(&self.user_files).keys().any(|file| edits.has_changed(file.as_ref(), *started))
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

    fn key(&self, work: &Work<'_>, causes: &[Cause], tie: Tie) -> Digest {
        let causes = causes.iter().flat_map(|(name, text)| [name, text]);
        digest_of(causes.chain(work.outputs).chain([&self.roots.spell(tie)]))
    }

    pub(super) fn restore(&self, work: &Work<'_>, parts: &[Part]) -> Result<()> {
        for part in parts {
            if part.name.is_empty() {
                self.say(work.label, self.roots.reveal(&part.text()));
            } else if work.outputs.contains(&part.name) {
                files::write(&self.folder.join(&part.name), &part.data)?;
                let hidden = artifact::has_line_markers(&part.name);
                self.set(
                    &part.name,
                    part.digest,
                    if hidden { State::Hidden } else { State::OnDisk },
                );
            }
        }
        Ok(())
    }

    pub(super) fn say(&self, label: &str, messages: String) {
        if !messages.trim().is_empty() {
            lock(&self.messages).insert(label.to_owned(), messages);
        }
    }

    /// What the steps printed. Most warnings come from every pass, and are given once.
    pub(super) fn messages(&self) -> Vec<String> {
        let mut distinct: Vec<String> = Vec::new();
        for text in lock(&self.messages).values() {
            for message in text.split("\n\n").map(|message| message.trim_matches('\n')) {
                if !message.is_empty() && !distinct.iter().any(|earlier| earlier == message) {
                    distinct.push(message.to_owned());
                }
            }
        }
        distinct
    }

    /// How long the slowest step took, if any ran.
    pub(super) fn slowest(&self) -> Option<Duration> {
        Some(*lock(&self.slowest)).filter(|time| !time.is_zero())
    }
}
