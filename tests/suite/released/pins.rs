//! The files that the release wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::{REPOSITORY, Sandbox};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/fixtures/released").join(name)
}

/// Whether the code under test is the release itself, and is to write `name`.
pub fn is_to_record(name: &str) -> bool {
    env::var_os("RECORD_RELEASE").is_some() && !fixture(name).exists()
}

pub fn record(name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(fixture(name).parent().unwrap()).unwrap();
    fs::write(fixture(name), bytes).unwrap();
}

/// Asserts that `now` has every line of the release's list.
#[track_caller]
pub fn assert_keeps(list: &str, now: &BTreeSet<String>) {
    let name = format!("lists/{list}.txt");
    if is_to_record(&name) {
        record(&name, now.iter().flat_map(|line| [line, "\n"]).collect::<String>());
    }
    let released = fs::read_to_string(fixture(&name)).unwrap();
    assert!(!released.is_empty(), "{name} is empty");
    let lost: Vec<&str> = released.lines().filter(|line| !now.contains(*line)).collect();
    let new: Vec<&String> =
        now.iter().filter(|line| !released.lines().any(|old| old == *line)).collect();
    assert!(lost.is_empty(), "lost from {name}: {lost:#?}\nnew: {new:#?}");
}

/// A folder with the inputs, and with what the release stored in the home and beside them.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("cp").arg("-R").arg(fixture(".")).arg(".").ok();
    fs::rename(sandbox.path("stored/home"), sandbox.home()).unwrap();
    fs::rename(sandbox.path("stored/signatures.txt"), sandbox.path("signatures.txt")).unwrap();
    sandbox
}
