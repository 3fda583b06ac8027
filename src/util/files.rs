//! Writing files so that none is ever seen half written.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::{Error, Result};

/// A file's bytes.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io("read", path, &cause))
}

/// The digest of a file's bytes, if it can be read.
pub fn digest(path: &Path) -> Option<blake3::Hash> {
    Some(blake3::Hasher::new().update_reader(fs::File::open(path).ok()?).ok()?.finalize())
}

/// The names in a folder. One that cannot be read has none.
pub fn file_names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// Creates a folder and those above it.
pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause))
}

/// Writes a file that nothing else reads yet.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), create_folder)?;
    fs::write(path, bytes).map_err(|cause| Error::io("write", path, &cause))
}

/// Fails if the disk that holds `folder` has no room for this many bytes.
pub fn check_room(folder: &Path, bytes: usize) -> Result<()> {
    let trial = folder.join(unique_name());
    let written = fs::write(&trial, vec![1; bytes]);
    let _ = fs::remove_file(&trial);
    let full = [io::ErrorKind::StorageFull, io::ErrorKind::QuotaExceeded];
    match written {
        Err(cause) if full.contains(&cause.kind()) => Err(Error::io("write in", folder, &cause)),
        _ => Ok(()),
    }
}

/// Replaces a file in one step, and only if its bytes change.
pub fn publish(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let bytes = bytes.as_ref();
    let same_size = fs::metadata(path).is_ok_and(|old| old.len() == bytes.len() as u64);
    if same_size && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_folder)?;
    replace(path, bytes).map_err(|cause| Error::io("write", path, &cause))
}

/// Replaces a file in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_file_name(format!(".{}.partial", unique_name()));
    fs::write(&partial, bytes).and_then(|()| rename(&partial, path)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })
}

/// Windows can refuse while another program reads either file, as a virus scanner does.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for pause in (0..9).filter(|_| cfg!(windows)) {
        match fs::rename(from, to) {
            Err(cause) if matches!(cause.raw_os_error(), Some(5 | 32)) => {
                std::thread::sleep(std::time::Duration::from_millis(1 << pause));
            }
            renamed => return renamed,
        }
    }
    fs::rename(from, to)
}

/// Makes a symbolic link. Windows reserves those for administrators, so there a file gets a second
/// name, or on another volume a copy.
pub fn link(target: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    let made = fs::hard_link(target, link).or_else(|_| fs::copy(target, link).map(drop));
    made.map_err(|cause| Error::io("create", link, &cause))
}

/// Creates a folder that only this user can enter.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(folder)
}

/// Makes sure that the folder exists and that no other user can read it or plant code in it.
/// `mine` is any file of this user's.
pub fn claim_private_folder(folder: &Path, mine: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    match create_private_folder(folder) {
        Err(cause) if !folder.is_dir() => return Err(cause),
        _ => {}
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let metadata = fs::metadata(folder)?;
        if metadata.uid() != fs::metadata(mine)?.uid() {
            return Err(io::Error::other("it belongs to another user"));
        }
        if metadata.mode() & 0o077 != 0 {
            fs::set_permissions(folder, fs::Permissions::from_mode(metadata.mode() & 0o700))?;
        }
    }
    #[cfg(not(unix))]
    let _ = mine;
    Ok(())
}

/// Whether `path` survives nvcc, which splits at commas and hands the rest to a shell.
pub fn is_plain_path(path: &Path) -> bool {
    let plain = |c: char| match cfg!(windows) {
        true => c.is_ascii_alphanumeric() || r"/\._-~:".contains(c),
        false => c.is_alphanumeric() || "/._-+@~:".contains(c),
    };
    path.to_str().is_some_and(|text| text.chars().all(plain))
}

/// A file name that no other process, and no other call, has.
pub fn unique_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let nanos = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.subsec_nanos());
    format!("cubuild-{}-{nanos:08x}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}
