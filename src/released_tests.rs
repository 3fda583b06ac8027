//! The cache entries that 0.1.0 wrote can be read. `tests/suite/released` holds the rest of it.

use std::fs;
use std::path::Path;

use crate::cache::Cache;

#[test]
fn every_cache_entry_of_the_first_release_is_read() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released/stored");
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let home = tempfile::tempdir().unwrap();
    let cache = Cache::open(Some((home.path(), 0)), None, home.path());
    let mut texts = String::new();
    for shelf in list(&stored.join("home/cache/v1")) {
        for entry in list(&shelf.path()) {
            let copy = home.path().join("cache/v1").join(shelf.file_name());
            fs::create_dir_all(&copy).unwrap();
            fs::copy(entry.path(), copy.join(entry.file_name())).unwrap();
            let key = format!("{}{}", shelf.file_name().display(), entry.file_name().display());
            let parts = cache.get(key.parse().unwrap()).unwrap_or_else(|| panic!("{key} is lost"));
            texts.extend(parts.iter().map(|part| String::from_utf8_lossy(&part.data)));
        }
    }
    assert!(texts.contains("\x7fELF") && texts.contains(".text._Z4fillPi"));
}
