//! Reads the make rule that `nvcc -MD` or the assembler writes.

use crate::util::collect::CollectVec;

/// The files that the rule's target depends on.
pub fn prerequisites(rule: &str) -> Vec<String> {
    let list =
        rule.split_once(" : ").or_else(|| rule.split_once(": ")).map_or("", |(_, list)| list);
    // Any other backslash is part of a Windows path.
    let list = list.replace("\\\r\n", " ").replace("\\\n", " ").replace("\\ ", "\0");
    list.split_ascii_whitespace()
        .map(|file| file.replace('\0', " ").replace("$$", "$"))
        .collect_vec()
}

#[cfg(test)]
mod tests {
    #[test]
    fn spaces_and_drives_survive() {
        let rule = "C:/out/unit.o : a\\ b.cu \\\r\n    C:/Program\\ Files/x.h \\\n    /usr/y.h\n";
        assert_eq!(super::prerequisites(rule), ["a b.cu", "C:/Program Files/x.h", "/usr/y.h"]);
    }
}
