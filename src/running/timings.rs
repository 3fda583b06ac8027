//! What the steps of the latest builds cost: a file for each build, and in it a line for each step.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::gate::Cost;
use super::table::age;
use crate::util::collect::CollectVec;
use crate::util::text::one_line;
use crate::util::{files, sort};

/// Under `CUBUILD_HOME`. The number is the format's version.
const FOLDER: &str = "timings/v1";
const BUILDS_KEPT: usize = 16;

/// One step of a build.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Its source.
    pub source: String,
    /// Its label.
    pub step: String,
    /// When it started, and what it took.
    pub cost: Cost,
    /// Whether it came from the cache.
    pub cached: bool,
}

/// The builds' files, latest first.
fn builds(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut aged: Vec<(u64, PathBuf)> =
        entries.map(|it| (age(&it.path()), it.path())).collect_vec();
    sort::all(&mut aged);
    aged.into_iter().map(|(_, path)| path).collect_vec()
}

/// Adds one job's steps to its build's file. `mine` is any file of this user's.
pub fn save(home: &Path, mine: &Path, build: &str, steps: &[Timing]) {
    let folder = home.join(FOLDER);
    if steps.is_empty() || files::claim_private_folder(&folder, mine).is_err() {
        return;
    }
    let path = folder.join(build);
    if !path.exists() {
        builds(&folder).iter().skip(BUILDS_KEPT).for_each(|old| _ = fs::remove_file(old));
    }
    let line = |Timing { source, step, cost: Cost { started, time, peak }, cached }: &Timing| {
        format!("{started}\t{time}\t{peak}\t{cached}\t{step}\t{}\n", one_line(source))
    };
    let text: String = steps.iter().map(line).collect();
    let file = File::options().create(true).append(true).open(path);
    let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
}

/// The steps of the build that was last at work.
pub fn latest(home: &Path) -> Vec<Timing> {
    let text = builds(&home.join(FOLDER)).first().and_then(|path| fs::read_to_string(path).ok());
    let parse = |line: &str| {
        let mut words = line.splitn(6, '\t');
        let mut number = || words.next()?.parse().ok();
        let cost = Cost { started: number()?, time: number()?, peak: number()? };
        let (cached, step) = (words.next()?.parse().ok()?, words.next()?.to_owned());
        Some(Timing { source: words.next()?.to_owned(), step, cost, cached })
    };
    text.unwrap_or_default().lines().filter_map(parse).collect_vec()
}
