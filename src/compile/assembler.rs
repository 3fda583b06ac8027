//! The files that `.incbin` and `.include` make the assembler read, as it lists them itself.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use super::workdir::Workdir;
use crate::detect::Family;
use crate::nvcc::depfile;
use crate::util::text;

const DEPFILE: &str = "assembler.d";

/// The host compiler's flags that ask for the list.
pub fn flags(dir: &Workdir<'_>) -> Vec<String> {
    let asks = format!("-Wa,--MD,{}", dir.folder.join(DEPFILE).display());
    match dir.context.job.host.family {
        Family::Gcc => vec![asks],
        // clang's own assembler cannot tell.
        Family::Clang if dir.inputs.may_embed_files() => {
            vec!["-fno-integrated-as".to_owned(), asks]
        }
        Family::Clang | Family::Msvc => Vec::new(),
    }
}

/// Looks for such a directive in `preprocessed`, where macros are expanded but strings are not yet
/// joined. Returns whether that changes [`flags`].
pub fn notice(dir: &Workdir<'_>, preprocessed: &Path) -> bool {
    if dir.context.job.host.family != Family::Clang || dir.inputs.may_embed_files() {
        return false;
    }
    let text = text::from_bytes(fs::read(preprocessed).unwrap_or_default());
    let with_strings = text.lines().filter(|line| !line.starts_with('#') && line.contains('"'));
    let joined = with_strings.collect::<String>().replace([' ', '"'], "").to_ascii_lowercase();
    let embeds = joined.contains(".incbin") || joined.contains(".include\\");
    dir.inputs.embeds_files.fetch_or(embeds, Ordering::Relaxed);
    embeds
}

/// Watches the files on the list. Returns whether there are any, so that the object is not cached.
pub fn track(dir: &Workdir<'_>) -> bool {
    let rule = fs::read(dir.folder.join(DEPFILE)).unwrap_or_default();
    let mut files =
        dir.context.job.existing(depfile::prerequisites(&String::from_utf8_lossy(&rule)));
    // The list has the name in the `.file` directive too.
    let source = Path::new(&dir.unit.source).file_name().unwrap_or_default();
    files.retain(|file| {
        source != file.as_str() && !Path::new(file).starts_with(dir.context.scratch)
    });
    files.iter().for_each(|file| dir.context.watch(file));
    !files.is_empty()
}
