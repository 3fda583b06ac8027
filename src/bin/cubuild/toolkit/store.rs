//! The folder of installed toolkits.
//!
//! ```text
//! $CUBUILD_HOME/toolkits/
//!   13.0/                  a toolkit's root
//!     cubuild-toolkit      its record: written last and removed first
//!   .13.0.lock             held by whoever changes 13.0
//!   .13.0.partial/         downloads on their way in
//! ```

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use cubuild::{Error, Result, Version};

use super::release::Release;

const RECORD: &str = "cubuild-toolkit";
const FORMAT: &str = "1";

/// Where a toolkit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Channel {
    /// NVIDIA's wheels, through pip or uv (CUDA 13 and later)
    Wheels,
    /// conda-forge, through micromamba, mamba or conda
    #[value(alias = "conda")]
    CondaForge,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wheels => "wheels",
            Self::CondaForge => "conda-forge",
        })
    }
}

/// What a whole toolkit says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub release: Release,
    pub channel: Channel,
    pub extras: Vec<String>,
}

impl Record {
    fn parse(text: &str) -> Option<Self> {
        let values = |key: &'static str| {
            let pairs = text.lines().filter_map(|line| line.trim().split_once(' '));
            pairs.filter(move |(name, _)| *name == key).map(|(_, value)| value)
        };
        values("format").next().filter(|format| *format == FORMAT)?;
        Some(Self {
            release: values("version").next()?.parse().ok()?,
            channel: Channel::from_str(values("source").next()?, false).ok()?,
            extras: values("with").map(str::to_owned).collect(),
        })
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format {FORMAT}\nversion {}\nsource {}", self.release, self.channel)?;
        self.extras.iter().try_for_each(|extra| writeln!(f, "with {extra}"))
    }
}

/// The place of one release, whether or not anything is there.
pub struct Slot {
    pub version: Version,
    pub root: PathBuf,
}

impl Slot {
    pub fn new(home: &Path, version: Version) -> Self {
        Self { version, root: home.join("toolkits").join(version.to_string()) }
    }

    /// Every slot with a folder, oldest first.
    pub fn all(home: &Path) -> Result<Vec<Self>> {
        let folder = home.join("toolkits");
        let entries = match folder.read_dir() {
            Ok(entries) => entries,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            Err(cause) => return Err(Error::io("read", &folder, &cause)),
        };
        let mut versions: Vec<Version> = entries
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .filter_map(|name| {
                let name = name.strip_suffix(".partial").map_or(&*name, |n| n.trim_matches('.'));
                name.parse().ok().filter(|version: &Version| version.to_string() == name)
            })
            .collect();
        versions.sort();
        versions.dedup();
        Ok(versions.into_iter().map(|version| Self::new(home, version)).collect())
    }

    /// `None` unless a whole toolkit is here.
    pub fn record(&self) -> Result<Option<Record>> {
        let path = self.root.join(RECORD);
        let text = match fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::io("read", &path, &cause)),
        };
        Record::parse(&text).map(Some).ok_or_else(|| {
            Error::new(format!("`{}` is damaged, or a newer cubuild wrote it", path.display()))
                .hint(format!(
                    "run `cubuild toolkit remove {}`, then install it again",
                    self.version
                ))
        })
    }

    pub fn nvcc(&self) -> PathBuf {
        self.root.join("bin").join(if cfg!(windows) { "nvcc.exe" } else { "nvcc" })
    }

    pub fn is_used(&self) -> bool {
        self.root.symlink_metadata().is_ok() || self.beside("partial").exists()
    }

    /// Waits until nobody else is changing this release.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let path = self.beside("lock");
        let open = || {
            fs::create_dir_all(self.root.with_file_name(""))?;
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    eprintln!("Waiting for another process that is changing CUDA {}", self.version);
                    file.lock()?;
                }
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
            Ok(file)
        };
        let file = open().map_err(|cause| {
            Error::io("lock", &path, &cause).hint("set CUBUILD_HOME to a folder you can write to")
        })?;
        Ok(Locked { slot: self, file })
    }

    fn beside(&self, kind: &str) -> PathBuf {
        self.root.with_file_name(format!(".{}.{kind}", self.version))
    }
}

/// The right to change a slot.
pub struct Locked<'a> {
    pub slot: &'a Slot,
    file: File,
}

impl Locked<'_> {
    /// A handle that keeps the lock while it is open. An installer gets one as its standard
    /// input, so one that outlives a killed `cubuild` cannot write into the next attempt.
    pub fn share(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// An empty folder on the toolkit's file system.
    pub fn scratch(&self) -> Result<PathBuf> {
        let folder = self.slot.beside("partial");
        remove_tree(&folder)?;
        fs::create_dir(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
        Ok(folder)
    }

    /// Declares the toolkit whole.
    pub fn commit(&self, record: &Record) -> Result<()> {
        let draft = self.scratch()?.join(RECORD);
        let path = self.slot.root.join(RECORD);
        fs::write(&draft, record.to_string())
            .and_then(|()| File::options().write(true).open(&draft)?.sync_all())
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(|cause| Error::io("write", &path, &cause))
    }

    /// Removes the toolkit. It stops being whole before any of its files go.
    pub fn clear(&self) -> Result<()> {
        let root = &self.slot.root;
        // A link to a toolkit elsewhere goes, and that toolkit stays as it is.
        if !root.is_symlink() {
            let record = root.join(RECORD);
            unless_missing(fs::remove_file(&record), &record)?;
        }
        remove_tree(root)
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is reported by the next `scratch`.
        let _ = remove_tree(&self.slot.beside("partial"));
    }
}

fn remove_tree(folder: &Path) -> Result<()> {
    unless_missing(fs::remove_dir_all(folder), folder)
}

fn unless_missing(removal: io::Result<()>, path: &Path) -> Result<()> {
    match removal {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("remove", path, &cause)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_round_trip_and_other_formats_are_refused() {
        let text = "format 1\nversion 13.0.2\nsource wheels\nwith cublas\nwith nvrtc\n";
        assert_eq!(Record::parse(text).unwrap().to_string(), text);
        assert_eq!(Record::parse(&text.replace('\n', "\r\n")), Record::parse(text));
        assert_eq!(Record::parse(&text.replace("format 1", "format 2")), None);
        assert_eq!(Record::parse("format 1\nversion 13.0\n"), None);
    }
}
