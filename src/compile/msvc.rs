//! What cl.exe needs otherwise than gcc. A step's arguments name its output after `-o` for both.

use std::path::Path;

use crate::nvcc::Language;
use crate::util::collect::CollectVec;
use crate::util::{files, words};

/// Windows starts no command of 32,767 letters or more.
pub const LONG_COMMAND: usize = 24_000;

/// The arguments as cl.exe takes them. Many go into a file in `folder`.
pub fn arguments(mut args: Vec<String>, folder: &Path) -> Vec<String> {
    if let Some(place) = args.iter().rposition(|arg| arg == "-o").filter(|it| it + 1 < args.len()) {
        let output = args.drain(place..place + 2).next_back().unwrap_or_default();
        // nvcc has a shell send `-E` to the file.
        let to_file = args.iter_mut().find(|arg| *arg == "-E").map(|arg| *arg = "-P".to_owned());
        args.insert(0, format!("-F{}{output}", if to_file.is_some() { 'i' } else { 'o' }));
    }
    if args.iter().map(|arg| arg.len() + 3).sum::<usize>() < LONG_COMMAND {
        return args;
    }
    // An option's value must be on its line. In UTF-16, the file can hold any path.
    let word = |arg: &String| {
        let start = if arg.starts_with(['-', '/']) { "\r\n" } else { " " };
        format!("{start}{}", words::windows_word(arg))
    };
    let text = format!("\u{feff}{}", args.iter().map(word).collect::<String>());
    let file = folder.join(files::unique_name());
    match files::write(&file, text.encode_utf16().flat_map(u16::to_le_bytes).collect_vec()) {
        Ok(()) => vec![format!("@{}", file.display())],
        Err(_) => args,
    }
}

/// `output` without the lines in which cl.exe and nvcc name each file that they start on.
pub fn without_echo(output: &str, source: &str) -> String {
    let is_echo = |line: &str| {
        let is_input = Language::of(line.as_ref()).is_some()
            || ".o .obj .lib .stub .ii .fatbin .cubin".split(' ').any(|end| line.ends_with(end));
        is_input && !line.starts_with(' ') && !line.contains([':', '/', '\\'])
            || Path::new(source).file_name().is_some_and(|name| name == line)
    };
    output.split_inclusive('\n').filter(|line| !is_echo(line.trim_end())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_files_are_dropped() {
        let kept = "a.cu(3): warning: in b.cu\n  #include x.cu\n1 error in \"a.cu\".\n";
        assert_eq!(without_echo(&format!("my a.cu\n{kept}link.stub\nk.cuh\n"), "x/k.cuh"), kept);
    }
}
