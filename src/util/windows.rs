//! What only Windows itself can tell.

use std::ffi::OsString;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetShortPathNameW(long: *const u16, short: *mut u16, size: u32) -> u32;
    fn MultiByteToWideChar(
        page: u32,
        flags: u32,
        bytes: *const u8,
        length: i32,
        wide: *mut u16,
        size: i32,
    ) -> i32;
}

/// The absolute path in 8.3 names, such as `C:\PROGRA~1`. A volume may keep none, and then the
/// names stay long.
pub fn short_path(path: &Path) -> Option<PathBuf> {
    let (mut short, mut buffer) = (PathBuf::new(), vec![0; 1 << 15]);
    // Name by name, so that no path in a question is too long.
    for part in std::path::absolute(path).ok()?.components() {
        short.push(part);
        if let Component::Normal(_) = part {
            let long: Vec<u16> = short.as_os_str().encode_wide().chain([0]).collect();
            // SAFETY: `long` ends in a NUL, and `buffer` has the size that is given.
            let length = unsafe { GetShortPathNameW(long.as_ptr(), buffer.as_mut_ptr(), 1 << 15) };
            let answer = buffer.get(..length as usize).filter(|answer| !answer.is_empty());
            short = answer.map_or(short, |answer| OsString::from_wide(answer).into());
        }
    }
    Some(short)
}

/// Text in the system's ANSI code page.
pub fn from_code_page(bytes: &[u8]) -> String {
    let (mut wide, size) = (vec![0; bytes.len()], i32::try_from(bytes.len()).unwrap_or(i32::MAX));
    // SAFETY: both buffers have at least `size` items.
    let length =
        unsafe { MultiByteToWideChar(0, 0, bytes.as_ptr(), size, wide.as_mut_ptr(), size) };
    String::from_utf16_lossy(&wide[..length as usize])
}
