//! The headers of a fatbin. NVIDIA does not document them, so tests hold this against cuobjdump.
//!
//! ```text
//! header   0 magic and version   6 header size (2)   8 size of the entries (8)
//! entry    0 kind (2)   4 header size (4)   8 payload size (8)   16 compressed size (4)
//!         24 minor, major version (2 each)   28 capability (4)   40 flags (8)   56 full size (8)
//!         20 place of the options' place and size (4)   32 place and size of the name (4 each)
//! ```

use crate::arch::{Capability, Image, Suffix, Target};
use crate::util::bytes::number;

/// How every fatbin starts.
pub const MAGIC: [u8; 6] = [0x50, 0xed, 0x55, 0xba, 1, 0];
/// The kind of an entry that holds PTX.
pub const PTX: u16 = 1;
/// The kind of one that holds machine code.
pub const CUBIN: u16 = 2;

const SPECIFIC: u64 = 1 << 20;
const FAMILY: u64 = 1 << 21;

/// An entry's header. Old toolkits write shorter ones, without the last fields.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a>(pub &'a [u8]);

impl Header<'_> {
    /// The number at `offset`, or 0 beyond the end.
    pub fn field(self, offset: usize, width: usize) -> u64 {
        number(self.0, offset, width).unwrap_or(0)
    }

    /// What the entry holds.
    pub fn kind(self) -> u16 {
        self.field(0, 2) as u16
    }

    /// `None` for a GPU that cannot exist.
    pub fn target(self) -> Option<Target> {
        let (capability, flags) = (self.field(28, 4) as u32, self.field(40, 8));
        let suffix = match (flags & SPECIFIC, flags & FAMILY) {
            (0, 0) => Suffix::Plain,
            (0, _) => Suffix::Family,
            _ => Suffix::Specific,
        };
        Some(Target { capability: Capability::from_number(capability)?, suffix })
    }

    /// `None` unless the entry is one image that a driver loads.
    pub fn image(self) -> Option<Image> {
        match self.kind() {
            PTX => self.target().map(Image::ptx),
            CUBIN => self.target().map(Image::machine),
            _ => None,
        }
    }
}
