//! Learns what a job read, and where a new file would have changed its result.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::content::{digest, read};
use super::inputs::{Inputs, endings, headers_below};
use super::reproducible::Copies;
use super::roots::{Roots, preprocessor_flags};
use super::system_headers::SystemHeaders;
use crate::builder::pipeline::Pipeline;
use crate::cache::Includes;
use crate::compile::{Compilation, Job, Observer};
use crate::detect::Family;
use crate::error::{Error, Result};
use crate::nvcc::dryrun::Phase;
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::options::Role;
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::memo::lock;
use crate::util::sort;

/// It looks at the files while the job still runs, so that a save meanwhile starts the job again.
pub struct Surveyor<'a> {
    inner: &'a dyn Observer,
    roots: &'a Roots,
    /// The include folders that flags add.
    further: Vec<String>,
    /// The user's files that each finished source read.
    read: Mutex<Vec<Vec<String>>>,
    inputs: Mutex<Inputs>,
}

impl<'a> Surveyor<'a> {
    pub fn new(inner: &'a dyn Observer, pipeline: &Pipeline<'_>, roots: &'a Roots) -> Result<Self> {
        let mut further = Vec::new();
        for index in 0..pipeline.sources.len() {
            further.extend(host::values(&preprocessor_flags(pipeline, index)?, HostRole::Folder));
        }
        Ok(Self { inner, roots, further, read: Mutex::default(), inputs: Mutex::default() })
    }

    /// What a job that succeeded showed.
    pub fn take_inputs(&self, copies: &Copies) -> Inputs {
        let mut inputs: Inputs = std::mem::take(&mut lock(&self.inputs));
        for (copy, source) in copies {
            let digest = inputs.read.remove(&self.roots.spell(copy));
            inputs.read.extend(digest.map(|digest| (self.roots.spell(source), digest)));
        }
        inputs
    }
}

impl Observer for Surveyor<'_> {
    fn begin(&self) {
        lock(&self.read).clear();
        self.inner.begin();
    }

    fn built(&self, index: usize, source: &Compilation<'_>) -> Result<()> {
        self.inner.built(index, source)?;
        let (context, mut read) = (source.dir.context, lock(&self.read));
        read.push([source.dir.inputs.user_files(), vec![source.dir.unit.source.clone()]].concat());
        if read.len() == context.job.units.len() {
            let searches = context.searches();
            let is_system = |path: &str| searches.iter().any(|search| search.is_system(path));
            let mut users = read.concat();
            sort::all(&mut users);
            users.dedup();
            *lock(&self.inputs) =
                survey(context.job, self.roots, &self.further, &users, &is_system)?;
        }
        Ok(())
    }

    fn failed(
        &self,
        source: &Compilation<'_>,
        phase: Option<Phase>,
        output: &str,
        error: Error,
    ) -> Error {
        self.inner.failed(source, phase, output, error)
    }
}

fn survey(
    job: &Job<'_>,
    roots: &Roots,
    further: &[String],
    users: &[String],
    is_system: &dyn Fn(&str) -> bool,
) -> Result<Inputs> {
    let base = job.checkout();
    let mut texts: Vec<(&Path, Vec<u8>)> = Vec::new();
    for path in users.iter().map(Path::new) {
        texts.push((path, read(&base.join(path))?));
    }
    let flags: Vec<String> = job.units.iter().flat_map(|unit| unit.all_host_flags()).collect_vec();
    let defines = job.units.iter().flat_map(|unit| unit.defines.clone());
    let defines = defines.chain(host::values(&flags, HostRole::Macro));
    let defines: String = defines.map(|define| format!("#define {define}\n")).collect();
    let all_texts = || texts.iter().map(|(_, text)| &text[..]).chain([defines.as_bytes()]);
    let mentions = |word: &str| all_texts().any(|text| contains(text, word.as_bytes()));

    let probes = mentions("has_include") || mentions("HAS_INCLUDE");
    let is_msvc = job.host.family == Family::Msvc;
    let mut lookups = Lookups {
        base,
        roots,
        is_ordered: further.is_empty() && !is_msvc && !mentions("include_next"),
        folders: job
            .includes
            .iter()
            .chain(further)
            .filter(|it| !is_system(it))
            .map(PathBuf::from)
            .collect_vec(),
        digests: BTreeMap::new(),
        inputs: Inputs::default(),
    };
    for (path, text) in &texts {
        lookups.digests.extend(real_path(&base.join(path)).map(|real| (real, digest(text))));
        lookups.inputs.read.insert(roots.spell(path), digest(text));
    }

    let watched = lock(job.watched).iter().filter(|it| is_system(it)).cloned().collect_vec();
    let system = SystemHeaders::new(watched);
    let all_read: HashSet<String> = users.iter().flat_map(|path| endings(path)).collect();
    let folder_of = |path: &Path| path.parent().unwrap_or(path).to_owned();
    let (mut spelled, mut computing) = (BTreeSet::new(), Vec::new());
    let of_defines = (Path::new(""), defines.as_bytes());
    for (path, text) in texts.iter().map(|(path, text)| (*path, &**text)).chain([of_defines]) {
        let (includes, probed) = (Includes::scan(text), names_outside_includes(text));
        // cl.exe also looks beside every file that is still open.
        let beside: Vec<PathBuf> = match is_msvc {
            true => texts.iter().map(|(path, _)| folder_of(path)).collect_vec(),
            false => vec![folder_of(path)],
        };
        let skips_own = contains(text, b"include_next");
        let in_folders =
            includes.bracketed.iter().chain(includes.quoted.iter().filter(|_| skips_own));
        let quoted = includes.quoted.iter().map(|name| (name, &beside[..]));
        for (name, beside) in quoted.chain(in_folders.map(|name| (name, &[][..]))) {
            // An `#include` that led to no file that was read is in a branch that was not taken.
            let is_probed = probed.contains(name) && (probes || !Path::new(name).has_root());
            if is_probed
                || lookups.may_have_read(name, beside)
                || system.may_hold(name)
                || all_read.contains(name)
            {
                lookups.look(name, beside, is_probed);
            }
        }
        if includes.embeds {
            let message =
                format!("`{}` uses `#embed`, whose file is not tracked", roots.show(path));
            return Err(
                Error::new(message).hint("put the data in a header, or leave out `prebuilt`")
            );
        }
        if includes.untraceable && lookups.inputs.closed.is_empty() {
            // Any file may use the macro, and a name in quotes is looked for beside that file.
            let beside = texts.iter().map(|(path, _)| folder_of(path));
            beside.chain(lookups.folders.clone()).for_each(|folder| lookups.close(&folder));
        }
        if (includes.computed || includes.untraceable) && !computing.contains(&folder_of(path)) {
            computing.push(folder_of(path));
        }
        spelled.extend(includes.quoted.into_iter().chain(includes.bracketed));
    }
    // A macro may have carried any name there, or have made that of any file that was read.
    let mut made = spelled.clone();
    if !lookups.inputs.closed.is_empty() {
        made.extend(all_texts().flat_map(far_paths));
    }
    for folder in computing.iter().chain(&lookups.folders) {
        let names = texts.iter().filter_map(|(path, _)| path.strip_prefix(folder).ok()?.to_str());
        made.extend(names.map(str::to_owned));
    }
    for name in host::values(&flags, HostRole::Forced).into_iter().chain(["cuda_runtime.h".into()])
    {
        lookups.look(&name, &[PathBuf::new()], true);
        spelled.insert(name);
    }
    let (asked, unspelled) = system.names(users, &spelled);
    asked.iter().chain(&unspelled).for_each(|name| lookups.look(name, &[], true));
    for folder in &computing {
        for name in made.iter().chain(&unspelled) {
            lookups.look(name, std::slice::from_ref(folder), probes);
            lookups.look(name, &[], probes);
        }
    }

    let mut named = job.link_flags.values(Role::LinkInput);
    named.extend(job.units.iter().flat_map(|unit| unit.flags.possible_inputs()));
    named.extend(host::values(&flags, HostRole::Input));
    for path in job.existing(named) {
        lookups.inputs.read.insert(roots.spell(path.as_ref()), digest(&read(&base.join(&path))?));
    }
    let Lookups { mut inputs, folders, .. } = lookups;
    inputs.folders.extend(folders.iter().map(|folder| roots.spell(folder)));
    inputs.present.retain(|path| !inputs.read.contains_key(path));
    Ok(inputs)
}

fn real_path(path: &Path) -> Option<String> {
    Some(path.canonicalize().ok()?.to_string_lossy().into_owned())
}

/// The names in conditions and macros, which a `__has_include` may ask for.
fn names_outside_includes(text: &[u8]) -> Vec<String> {
    let is_include = |line: &[u8]| {
        let directive = line.trim_ascii_start().strip_prefix(b"#");
        directive.is_some_and(|directive| directive.trim_ascii_start().starts_with(b"include"))
    };
    let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| !is_include(line));
    let Includes { quoted, bracketed, .. } = Includes::scan(&lines.collect_vec().concat());
    [quoted, bracketed].concat()
}

/// What could be a path from which a macro makes a name, if it leaves the folders that are closed.
fn far_paths(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
    let is_far =
        |word: &&str| word.starts_with("../") || word.starts_with('/') && word.contains('.');
    words.filter(is_far).map(str::to_owned).collect_vec()
}

struct Lookups<'a> {
    base: &'a Path,
    roots: &'a Roots,
    /// The user's include folders.
    folders: Vec<PathBuf>,
    /// Whether every search goes through them in that order, and ends at the first file.
    is_ordered: bool,
    /// The files that were read, by their real paths.
    digests: BTreeMap<String, String>,
    inputs: Inputs,
}

impl Lookups<'_> {
    /// That of the file at `place`, if it was read.
    fn digest_at(&self, place: &Path) -> Option<&String> {
        self.digests.get(&real_path(&self.base.join(place))?)
    }

    fn may_have_read(&self, name: &str, beside: &[PathBuf]) -> bool {
        beside.iter().chain(&self.folders).any(|it| self.digest_at(&it.join(name)).is_some())
    }

    /// Follows a search for `name`. A file that is found and was not read is named in a branch that
    /// was not taken, so it counts only where the search `may_be_probe`.
    fn look(&mut self, name: &str, beside: &[PathBuf], may_be_probe: bool) {
        if name.contains(char::is_control) {
            return;
        }
        if Path::new(name).has_root() {
            let Inputs { present, absent, .. } = &mut self.inputs;
            let places = if Path::new(name).is_file() { present } else { absent };
            return places.extend(may_be_probe.then(|| name.to_owned()));
        }
        let holds = |folder: &PathBuf| self.base.join(folder).join(name).is_file();
        let in_some_folder = self.folders.iter().any(holds);
        let folders = beside.iter().chain(self.folders.iter().filter(|_| in_some_folder));
        for (index, folder) in folders.enumerate() {
            let place = self.roots.spell(&folder.join(name));
            if !holds(folder) {
                self.inputs.absent.insert(place);
                continue;
            }
            match self.digest_at(&folder.join(name)).cloned() {
                Some(digest) => _ = self.inputs.read.insert(place, digest),
                None => self.inputs.present.extend(may_be_probe.then_some(place)),
            }
            if self.is_ordered || index == 0 && beside.len() == 1 {
                return;
            }
        }
        if !in_some_folder {
            self.inputs.names.insert(name.to_owned());
        }
    }

    /// For a `__has_include` that could ask for any header in `folder`.
    fn close(&mut self, folder: &Path) {
        if self.inputs.closed.insert(self.roots.spell(folder)) {
            let headers = headers_below(self.base, folder);
            self.inputs.present.extend(headers.iter().map(|path| self.roots.spell(path)));
        }
    }
}
