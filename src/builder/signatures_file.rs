//! Reading and writing the signatures file.

use std::path::Path;
use std::{fs, io};

use crate::abi::signature::Store;
use crate::error::{Error, Result};
use crate::util::files;

/// `update` says whether [`close`] may write the file.
pub fn open(path: &Path, update: bool) -> Result<Store> {
    let text = match fs::read(path) {
        Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(Error::io("read the signatures file", path, &cause)),
    };
    // CUBUILD_UPDATE must not change a dependency's file.
    let update = update && crate::util::packaged::root_of(path).is_none();
    Store::new(path.display().to_string(), text.as_deref(), update)
}

/// Writes the file if it is being updated, and returns warnings.
pub fn close(path: &Path, store: Store) -> Result<Vec<String>> {
    let (text, warnings) = store.finish()?;
    text.map_or(Ok(()), |text| files::publish(path, text))?;
    Ok(warnings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_writes_the_file_unless_it_is_a_dependencys() {
        for (mark, is_written) in [("README", true), (".cargo-ok", false)] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(mark), "").unwrap();
            let path = folder.path().join("new/signatures.txt");
            let mut store = open(&path, true).unwrap();
            store.settle("library/a", Some(Default::default()), &[]);
            assert_eq!(close(&path, store).unwrap().is_empty(), is_written);
            assert_eq!(path.exists(), is_written);
        }
    }
}
