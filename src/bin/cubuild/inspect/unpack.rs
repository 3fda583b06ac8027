//! Unpacks a compressed image.

use std::borrow::Cow;
use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use super::module::{Compression, Damage, Depth};

/// An image with no code is smaller than this, so larger ones tell the verdict nothing.
pub const SMALL_BYTES: u64 = 4096;
const MAX_BYTES: u64 = 1 << 31;
const MIN_WINDOW_BYTES: u64 = 1 << 23;
/// No byte of LZ4 stands for more.
const MAX_LZ4_RATIO: u64 = 255;

/// The image itself, if it is at hand, small, or needed at this depth.
pub fn unpack(
    stored: &[u8],
    how: Option<Compression>,
    depth: Depth,
) -> Result<Option<Cow<'_, [u8]>>, Damage> {
    let Some(Compression { method, full_size, .. }) = how else {
        return Ok(Some(stored.into()));
    };
    if full_size > SMALL_BYTES && depth == Depth::Images {
        return Ok(None);
    }
    let bytes = match method {
        "zlib" => return Ok(None),
        _ if full_size > MAX_BYTES => None,
        "lz4" => lz4(stored, full_size),
        _ => zstd(stored, full_size),
    };
    let whole = bytes.filter(|bytes| bytes.len() as u64 == full_size);
    Ok(Some(whole.ok_or("a compressed image does not unpack")?.into()))
}

fn lz4(stored: &[u8], full_size: u64) -> Option<Vec<u8>> {
    let room = full_size.min(stored.len() as u64 * MAX_LZ4_RATIO);
    lz4_flex::block::decompress(stored, room as usize).ok()
}

fn zstd(stored: &[u8], full_size: u64) -> Option<Vec<u8>> {
    let window = full_size.max(MIN_WINDOW_BYTES);
    let decoder = StreamingDecoder::new_with_max_window_size(stored, window).ok()?;
    let mut bytes = Vec::new();
    decoder.take(full_size).read_to_end(&mut bytes).ok().map(|_| bytes)
}
