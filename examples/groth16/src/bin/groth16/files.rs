//! Input files, and output files that appear whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use cubuild_groth16::{Error, ErrorKind, Result};
use memmap2::Mmap;
use tempfile::NamedTempFile;

/// The most that is read from a pipe or device, which may never end.
const MOST_PIPED_BYTES: u64 = 256 << 20;

/// A file's bytes, and its name for errors.
pub struct Input<'a> {
    path: &'a Path,
    bytes: Bytes,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let load = || -> Result<Bytes> {
            let file = File::open(path)?;
            if file.metadata()?.is_file() {
                // SAFETY: as with any mapped file, nothing may rewrite it while it is being read.
                return Ok(Bytes::from_owner(unsafe { Mmap::map(&file)? }));
            }
            let mut bytes = Vec::new();
            if file.take(MOST_PIPED_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_PIPED_BYTES {
                return Err(Error::input(format_args!(
                    "a pipe may carry at most {} MiB",
                    MOST_PIPED_BYTES >> 20
                ))
                .hint("save it as a file first"));
            }
            Ok(bytes.into())
        };
        Ok(Self { path, bytes: load().map_err(|error| error.in_file(path))? })
    }

    pub fn read<T>(&self, reader: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        self.read_in_place(|bytes| reader(bytes))
    }

    /// For a reader whose result keeps the file mapped.
    pub fn read_in_place<T>(&self, reader: impl FnOnce(&Bytes) -> Result<T>) -> Result<T> {
        reader(&self.bytes).map_err(|error| error.in_file(self.path))
    }
}

fn unwritable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format_args!("cannot be written: {cause}")).in_file(path)
}

/// Where `path` leads, whether or not the file exists yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match (path.canonicalize(), path.file_name()) {
        _ if path.is_dir() || path.to_string_lossy().ends_with('/') => {
            Err(unwritable(path, &"it is a folder"))
        }
        (Ok(existing), _) => Ok(existing),
        (_, Some(name)) if folder.is_dir() => {
            Ok(folder.canonicalize().map_err(|error| unwritable(path, &error))?.join(name))
        }
        _ => Err(unwritable(path, &"its folder does not exist")),
    }
}

/// It may be redirected to a file, which is not this program's to replace.
fn is_stdout(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name))
}

/// What the file at `path` is, if it is a key or a witness.
fn precious_kind(path: &Path) -> Option<&'static str> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(4096).read_to_end(&mut start).ok()?;
    match start.get(..4)? {
        b"wtns" => Some("a witness"),
        b"zkey" => Some("a proving key"),
        _ => String::from_utf8_lossy(&start).contains("vk_alpha_1").then_some("a verification key"),
    }
}

/// A device or a pipe, which is written in place.
fn is_stream(path: &Path) -> bool {
    is_stdout(path) || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Refuses, before any work is done, outputs that cannot be written or that would destroy an input or each other.
pub fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let mut taken: HashSet<_> =
        inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
    let mut tried = HashSet::new();
    for output in outputs.iter().filter(|output| !is_stream(output)) {
        let place = resolve(output)?;
        if tried.insert(place.with_file_name("")) {
            beside(&place, |path| File::create_new(path))
                .map_err(|error| unwritable(output, &error.kind()))?;
        }
        if !taken.insert(place) {
            return Err(Error::input("this output would overwrite another of the command's files")
                .in_file(output));
        }
        if let Some(kind) = precious_kind(output) {
            return Err(Error::input(format_args!("this output would overwrite {kind}"))
                .in_file(output)
                .hint("`prove` takes one witness, and `batch` many"));
        }
    }
    Ok(())
}

pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

pub fn text(text: &str) -> impl Fn(&mut dyn Write) -> Result<()> {
    |out| Ok(out.write_all(text.as_bytes())?)
}

/// Writes every file beside its place, and only then moves them all there.
pub fn write_together(files: &[(&Path, Contents<'_>)]) -> Result<()> {
    let mut staged = Vec::new();
    for &(path, contents) in files {
        staged.extend(stage(path, contents).map_err(|error| error.in_file(path))?);
    }
    let mut moved: Vec<(PathBuf, Option<NamedTempFile<()>>)> = Vec::new();
    for (file, place) in staged {
        let earlier = beside(&place, |path| fs::hard_link(&place, path)).ok();
        if let Err(failure) = file.persist(&place) {
            // A new proof beside old public values would be worse than neither.
            for (place, earlier) in moved {
                if earlier.is_none_or(|earlier| earlier.persist(&place).is_err()) {
                    let _ = fs::remove_file(place);
                }
            }
            return Err(Error::from(failure.error).in_file(&place));
        }
        moved.push((place, earlier));
    }
    Ok(())
}

/// A temporary file in the folder of `place`.
fn beside<F>(
    place: &Path,
    make: impl FnMut(&Path) -> std::io::Result<F>,
) -> std::io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".groth16-").make_in(place.with_file_name(""), make)
}

fn stage(path: &Path, contents: Contents<'_>) -> Result<Option<(NamedTempFile, PathBuf)>> {
    let fill = |file: &File| -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        contents(&mut out)?;
        Ok(out.flush()?)
    };
    if is_stdout(path) {
        let mut out = std::io::stdout().lock();
        return contents(&mut out).and_then(|()| Ok(out.flush()?)).map(|()| None);
    }
    if is_stream(path) {
        return fill(&File::options().write(true).open(path)?).map(|()| None);
    }
    let place = resolve(path)?;
    // Made as any new file is, so that it gets the usual permissions, or those of the file it replaces.
    let file = beside(&place, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(&place) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    fill(file.as_file())?;
    Ok(Some((file, place)))
}

pub fn create_folder(path: &Path) -> Result<()> {
    if path.is_file() {
        return Err(Error::input("it is a file, not a folder").in_file(path));
    }
    fs::create_dir_all(path).map_err(|error| Error::from(error).in_file(path))
}

/// Writes data to stdout.
pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
