//! What the readers find, and the bounds-checked reading that they share.

use std::fmt;

use cubuild::internals::arch::Target;
pub use cubuild::internals::fatbin::number;
use cubuild::internals::nvcc;
use cubuild::{Image, Version};

/// What is wrong with a file's bytes.
pub type Damage = String;

/// How far a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Mostly headers, which is quick on a library of gigabytes.
    Images,
    /// Every image is unpacked.
    Kernels,
}

/// The images among which the driver picks one: a fatbin, or a lone cubin or PTX text.
#[derive(Debug)]
pub struct Module {
    /// The archive member that holds it.
    pub member: Option<String>,
    /// Where it starts in the file or the member.
    pub offset: usize,
    pub storage: Storage,
    pub entries: Vec<Entry>,
}

impl Module {
    /// The entries that a driver can load.
    pub fn images(&self) -> impl Iterator<Item = Image> {
        self.entries.iter().filter_map(|entry| entry.code.image())
    }
}

/// How a module sits in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// It is the file, or lies in one of nvcc's sections.
    Declared,
    /// The result of a device link whose inputs can be linked again.
    Linked,
    /// Input to a device link. The driver links its PTX anew for a GPU that the result does not fit.
    Relocatable,
    /// A fatbin among the program's data, as `include_bytes!` leaves it.
    Embedded,
    /// A cubin or PTX among the program's data. The program itself chooses between such images.
    Loose,
}

/// One image as it is stored.
#[derive(Debug)]
pub struct Entry {
    pub code: Payload,
    pub size: u64,
    pub compression: Option<Compression>,
    /// The version of the PTX language, written like a release.
    pub isa: Option<Version>,
    /// The oldest driver that loads it, where the image tells.
    pub driver: Option<Version>,
    /// Known to hold no code, like the cubin that nvcc adds to every program it links.
    pub empty: bool,
    /// Unless they were not looked for, or cannot be told.
    pub kernels: Option<Vec<Kernel>>,
}

/// A kernel, or a device function that was compiled apart from its callers.
#[derive(Debug)]
pub struct Kernel {
    pub symbol: String,
    /// Its bytes in the unpacked image.
    pub size: u64,
}

impl Entry {
    pub fn new(code: Payload, size: usize) -> Self {
        Self {
            code,
            size: size as u64,
            compression: None,
            isa: None,
            driver: None,
            empty: false,
            kernels: None,
        }
    }

    pub fn is_concatenated(&self) -> bool {
        self.compression.is_some_and(|how| how.is_shared)
    }

    pub fn with_isa(self, isa: Version) -> Self {
        Self { isa: Some(isa), driver: Some(first_driver_for(isa)), ..self }
    }
}

/// PTX 7.n, 8.n and 9.n came with CUDA 11.n, 12.n and 13.n, but for the slip after 8.5.
fn first_driver_for(isa: Version) -> Version {
    let slip = u16::from(isa.major() == 8 && isa.minor() > 5);
    Version::new(isa.major().saturating_add(4), isa.minor().saturating_add(slip))
}

#[derive(Clone, Copy, Debug)]
pub struct Compression {
    pub method: &'static str,
    pub full_size: u64,
    /// Whether it shares one stream with other images, as `--concat` has it.
    pub is_shared: bool,
}

impl Compression {
    /// The oldest driver that unpacks it, unless all do.
    pub fn first_driver(self) -> Option<Version> {
        match (self.is_shared, self.method) {
            (true, _) => Some(nvcc::Compression::Concat.first_driver()),
            (false, "zstd") => Some(nvcc::Compression::Zstd.first_driver()),
            (false, _) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Payload {
    Loadable(Image),
    /// Input to link-time optimisation, which no driver loads as it is.
    Lto(Target),
    /// A kind of fatbin entry that is newer than this reader.
    Other(u16),
}

impl Payload {
    pub fn image(self) -> Option<Image> {
        match self {
            Self::Loadable(image) => Some(image),
            Self::Lto(_) | Self::Other(_) => None,
        }
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Loadable(image) if image.is_ptx() => "ptx",
            Self::Loadable(_) => "cubin",
            Self::Lto(_) => "lto",
            Self::Other(_) => "other",
        }
    }
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loadable(image) => image.fmt(f),
            Self::Lto(target) => f.pad(&format!("lto_{target}")),
            Self::Other(kind) => f.pad(&format!("kind_{kind}")),
        }
    }
}

/// The `length` bytes at `offset`.
pub fn slice(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?)
}
