//! On Windows the passes are in Microsoft's dialect. `abi` reads and writes GNU's.

use crate::util::markers::each_marker;
use crate::util::{paths, text};

const SPACES: [(&str, &str); 3] = [
    ("__declspec(__global__)", "__attribute__((global))"),
    ("__declspec(__device__)", "__attribute__((device))"),
    ("__declspec(__host__)", "__attribute__((host))"),
];

/// A file that a tool wrote, with the files of `checkout` named from there.
pub fn for_reading(bytes: Vec<u8>, checkout: &str) -> String {
    if !cfg!(windows) {
        return text::from_bytes(bytes);
    }
    let (mut kept, mut copied) = (Vec::with_capacity(bytes.len()), 0);
    each_marker(&bytes, |marker| {
        kept.extend_from_slice(&bytes[copied..marker.start]);
        kept.extend_from_slice(
            one_spelling(&marker.path(), checkout).replace('"', "\\\"").as_bytes(),
        );
        copied = marker.start + marker.escaped_path().len();
    });
    kept.extend_from_slice(&bytes[copied..]);
    let text = text::from_bytes(kept).replace("\r\n", "\n");
    SPACES.iter().fold(text, |text, (microsofts, gnus)| text.replace(microsofts, gnus))
}

/// A tool's errors, with files named as [`for_reading`] names them.
pub fn errors(output: &str, checkout: &str) -> String {
    let line = |line: &str| match line.split_once("): error").and_then(|it| it.0.rfind('(')) {
        Some(end) if cfg!(windows) => one_spelling(&line[..end], checkout) + &line[end..],
        _ => line.to_owned(),
    };
    output.split_inclusive('\n').map(line).collect()
}

fn one_spelling(path: &str, checkout: &str) -> String {
    let own = paths::strip_folder(path, checkout).map(|rest| rest.trim_start_matches(['/', '\\']));
    own.unwrap_or(path).replace('\\', "/")
}

/// Text for the device front end.
pub fn for_front_end(text: &str) -> std::borrow::Cow<'_, str> {
    if !cfg!(windows) {
        return text.into();
    }
    // There are no 128-bit integers.
    let lines = text.split_inclusive('\n').filter(|line| !line.contains("__int128> { enum"));
    let swap = |text: String, (microsofts, gnus): &(&str, &str)| text.replace(gnus, microsofts);
    SPACES.iter().fold(lines.collect(), swap).into()
}
