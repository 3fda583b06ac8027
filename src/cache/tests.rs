//! The store and direct mode on real files, with no compiler.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::util::files;

struct World {
    folder: tempfile::TempDir,
}

impl World {
    /// `a.cu` includes `<sub/v.h>`, which is in the second of two folders, and probes for `maybe.h`.
    fn new() -> Self {
        let world = Self { folder: tempfile::tempdir().unwrap() };
        for checkout in ["one", "two"] {
            world.write(
                &format!("{checkout}/a.cu"),
                "#include <sub/v.h>\n#if __has_include(\"maybe.h\")\n#endif",
            );
            world.write(&format!("{checkout}/last/sub/v.h"), "1");
        }
        world
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn write(&self, relative: &str, text: &str) {
        files::write(&self.path(relative), text).unwrap();
    }

    fn cache(&self, limit: u64) -> Cache {
        Cache::open(Some((&self.path("home"), limit)), None, self.folder.path())
    }

    fn search(&self, checkout: &str) -> Search {
        let folders = vec!["first".to_owned(), "last".to_owned()];
        Search::new(&self.path(checkout), folders, Vec::new(), &self.path("scratch"))
    }

    /// Does `work` as a new build in `checkout` would, for the architectures in `list`.
    fn with<T>(&self, checkout: &str, list: &str, work: impl Fn(&Manifest<'_>) -> T) -> T {
        let paths = PathMap::default().with(
            "checkout",
            Some(&self.path(checkout)),
            PathDependence::Checkout,
        );
        let (cache, search) = (self.cache(u64::MAX), self.search(checkout));
        let key = digest_of(["command"]);
        work(&Manifest {
            cache: &cache,
            paths: &paths,
            key,
            search: &search,
            list,
            forced: Vec::new(),
        })
    }

    fn record(&self, result: &str, dependence: PathDependence, reads_list: bool) {
        let read = vec!["a.cu".to_owned(), "last/sub/v.h".to_owned()];
        let run = Run { result: digest_of([result]), messages: String::new(), read };
        self.with("one", "800", |manifest| {
            manifest.add(&run, dependence, reads_list, Stamp::LATEST)
        });
    }

    fn find(&self, checkout: &str, list: &str) -> Result<Digest, Option<String>> {
        self.with(checkout, list, |manifest| manifest.find().map(|run| run.result))
    }
}

#[test]
fn a_run_holds_until_a_file_that_it_read_or_looked_for_changes() {
    let world = World::new();
    assert_eq!(world.find("one", "800"), Err(None));
    world.record("first", PathDependence::None, false);
    assert_eq!(world.find("two", "900"), Ok(digest_of(["first"])));
    for new in ["one/first/sub/v.h", "one/maybe.h", "one/last/maybe.h"] {
        world.write(new, "");
        assert!(world.find("one", "800").unwrap_err().unwrap().contains("a.cu"), "{new}");
        fs::remove_file(world.path(new)).unwrap();
        assert_eq!(world.find("one", "800"), Ok(digest_of(["first"])));
    }
    world.write("one/last/sub/v.h", "2");
    assert!(world.find("one", "800").unwrap_err().unwrap().contains("v.h"));
    world.record("second", PathDependence::None, false);
    assert_eq!(
        ["one", "two"].map(|it| world.find(it, "800")),
        ["second", "first"].map(|it| Ok(digest_of([it])))
    );
}

#[test]
fn a_run_that_reads_the_list_or_its_path_holds_for_those_alone() {
    let world = World::new();
    world.record("result", PathDependence::Checkout, true);
    assert!(world.find("one", "800").is_ok());
    assert!(world.find("one", "900").is_err() && world.find("two", "800").is_err());
}

#[test]
fn a_run_that_could_read_the_time_is_not_recorded() {
    let world = World::new();
    world.write("one/last/sub/v.h", "char now[] = __TIME__;");
    world.record("result", PathDependence::None, false);
    assert_eq!(world.find("one", "800"), Err(None));
}

#[test]
fn a_header_that_appears_during_a_build_is_among_the_missed_places() {
    let world = World::new();
    let search = world.search("one");
    search.state("a.cu").unwrap();
    assert!(!search.missed().iter().any(|place| place.is_file()));
    world.write("one/first/sub/v.h", "");
    assert!(search.missed().contains(&world.path("one/first/sub/v.h")));
}

#[test]
fn the_store_keeps_to_its_limit_and_drops_what_was_used_least() {
    let world = World::new();
    let (cache, parts) = (world.cache(2500), [Part::new("", vec![0; 1000])]);
    let keys = ["old", "used", "new"].map(|name| digest_of([name]));
    keys.iter().for_each(|key| cache.put(*key, &parts));
    let path =
        |key: Digest| world.path("home/cache/v1").join(&key.to_hex()[..2]).join(&key.to_hex()[2..]);
    let age = |path: &Path| {
        fs::File::options().write(true).open(path)?.set_modified(std::time::UNIX_EPOCH)
    };
    keys[..2].iter().for_each(|key| age(&path(*key)).unwrap());
    assert_eq!(cache.get(keys[1]).unwrap(), parts);
    assert_eq!(cache.close(true), None);
    assert_eq!(keys.map(|key| cache.get(key).is_some()), [false, true, true]);
}

#[test]
fn a_miss_names_the_part_of_the_key_that_changed() {
    let world = World::new();
    let cache = world.cache(u64::MAX);
    for flags in ["-O2\n", "-O3\n"] {
        let history = History::new("package", "kernels");
        history.missed(&cache, "a.cu", "a step", &[("the flags".to_owned(), flags.to_owned())]);
        history.save(&cache);
    }
    assert!(
        recent_misses(&world.path("home"))
            .ends_with("a.cu: a step: the flags changed (+`-O3` -`-O2`)\n")
    );
}
