//! What each source is called in files, Rust and C++.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Component, Path};

use crate::abi::identifiers::{CXX_KEYWORDS, RUST_KEYWORDS, RUST_PRIMITIVES, is_listed};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;

/// The constants that every generated module has.
pub const OWN_CONSTANTS: [&str; 4] = ["IMAGES", "TOOLKIT", "ORIGIN", "SKIPPED"];

/// Further words that cannot name a module or a namespace, or would hide something that generated code uses.
const RESERVED: &str = "bool char core std alloc cudarc cust half alignas alignof and asm auto bitand bitor case \
    compl concept constexpr decltype default double float goto inline int long noexcept not nullptr or register \
    requires short signed sizeof switch typedef union unsigned void volatile xor linux unix errno stdin stdout stderr \
    size_t images toolkit origin skipped min_arch max_arch cuda_version compiled_arch_for lg2 ceil_div kib mib gib";

/// One source's names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// The start of its products' file names.
    pub stem: String,
    /// Its Rust module and C++ namespace. In capitals, its Rust constant and its macros.
    pub word: String,
}

impl Name {
    pub fn new(stem: &str) -> Self {
        let mut word = String::new();
        for c in stem.chars() {
            match c {
                _ if c.is_ascii_alphanumeric() => word.push(c.to_ascii_lowercase()),
                _ if c.is_alphanumeric() => _ = write!(word, "u{:04x}", c as u32),
                _ if word.is_empty() || word.ends_with('_') => {}
                _ => word.push('_'),
            }
        }
        word.truncate(word.trim_end_matches('_').len());
        if word.is_empty() || word.starts_with(|c: char| c.is_ascii_digit()) {
            word.insert_str(0, "cu_");
        }
        if is_listed(&[RUST_KEYWORDS, RUST_PRIMITIVES, CXX_KEYWORDS, RESERVED], &word) {
            word.push_str("_cu");
        }
        // These files pass through nvcc, `ar` and `include_bytes!`.
        let is_plain = stem.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
            && !stem.starts_with(['-', '.']);
        Self {
            stem: if is_plain && !stem.is_empty() { stem.to_owned() } else { word.clone() },
            word,
        }
    }

    pub fn capitals(&self) -> String {
        self.word.to_ascii_uppercase()
    }
}

/// Names each source by its stem. Where stems clash, folders are put in front, then the extension
/// behind. A source may come with a name of its own.
pub fn assign(sources: &[(&Path, Option<&str>)]) -> Result<Vec<Name>> {
    let choices: Vec<Vec<String>> =
        sources.iter().map(|(path, own)| choices(path, *own)).collect_vec();
    let mut levels = vec![0; sources.len()];
    let mut names: Vec<Name> = choices.iter().map(|stems| Name::new(&stems[0])).collect_vec();
    loop {
        let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
        names
            .iter()
            .enumerate()
            .for_each(|(index, name)| holders.entry(&name.word).or_default().push(index));
        let mut clashes: Vec<Vec<usize>> =
            holders.into_values().filter(|holders| holders.len() > 1).collect_vec();
        sort::all(&mut clashes);
        if clashes.is_empty() {
            return Ok(names);
        }
        for clash in clashes {
            let beside_each_other = clash
                .iter()
                .all(|index| sources[*index].0.parent() == sources[clash[0]].0.parent());
            let movable: Vec<usize> = clash
                .iter()
                .copied()
                .filter(|index| levels[*index] + 1 < choices[*index].len())
                .collect_vec();
            if movable.is_empty() {
                let [first, second] = [0, 1].map(|place| sources[clash[place]].0.display());
                return Err(Error::new(format!(
                    "`{first}` and `{second}` would get the same name"
                ))
                .hint("give one another name: `Source::new(path).name(\"other\")`"));
            }
            for index in movable {
                levels[index] =
                    if beside_each_other { choices[index].len() - 1 } else { levels[index] + 1 };
                names[index] = Name::new(&choices[index][levels[index]]);
            }
        }
    }
}

fn choices(path: &Path, own: Option<&str>) -> Vec<String> {
    if let Some(own) = own {
        return vec![own.to_owned()];
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut stems = vec![stem.clone()];
    for folder in path.components().rev().skip(1) {
        if let Component::Normal(folder) = folder {
            stems.push(format!("{}_{}", folder.to_string_lossy(), stems[stems.len() - 1]));
        }
    }
    let has_twin_extension = path.extension().is_some_and(|extension| extension != "cu");
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    stems.push(if has_twin_extension { format!("{stem}_{extension}") } else { stem });
    stems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(paths: &[&str]) -> Result<Vec<String>> {
        let sources: Vec<(&Path, Option<&str>)> =
            paths.iter().map(|path| (Path::new(path), None)).collect();
        Ok(assign(&sources)?.into_iter().map(|name| name.word).collect())
    }

    #[test]
    fn clashing_stems_take_their_folders() {
        assert_eq!(
            words(&["k/a/kernel.cu", "k/b/kernel.cu", "k/c.cu"]).unwrap(),
            ["a_kernel", "b_kernel", "c"]
        );
        assert_eq!(words(&["x/k/a.cu", "y/k/A.cu", "a.cu"]).unwrap(), ["x_k_a", "y_k_a", "a"]);
        assert_eq!(words(&["k/api.cu", "k/api.cpp"]).unwrap(), ["api", "api_cpp"]);
        assert!(words(&["k/a-b.cu", "k/a_b.cu"]).unwrap_err().message().contains("same name"));
    }

    #[test]
    fn any_stem_becomes_an_identifier() {
        let stems = ["2d.cu", "const.cu", "my kernel (1).cu", "größe.cu", "images.cu", "$.cu"];
        assert_eq!(
            words(&stems).unwrap(),
            ["cu_2d", "const_cu", "my_kernel_1", "gru00f6u00dfe", "images_cu", "cu_"]
        );
    }
}
