//! Architecture lists in CMake's, PyTorch's and nvcc's spellings.

use std::fmt;

use super::{Image, Target};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{is_decoration, join, nearest, truncate};

/// The longest list that is read, in bytes. Every target in every form takes under 2,000.
const MAX_BYTES: usize = 16 * 1024;

/// What a bare `8.6` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Machine code and PTX.
    CMake,
    /// Machine code; PTX needs `+PTX`.
    Torch,
}

/// Which images of a target are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Machine code alone.
    Real,
    /// PTX alone.
    Virtual,
    /// Both.
    Both,
}

impl Code {
    /// Those images of `target`.
    pub fn images(self, target: Target) -> impl Iterator<Item = Image> {
        let machine = (self != Self::Virtual).then(|| Image::machine(target));
        let ptx = (self != Self::Real).then(|| Image::ptx(target));
        machine.into_iter().chain(ptx)
    }
}

/// One item of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A target by number.
    Target(Target, Code),
    /// One of PyTorch's generation names, and the list in its dialect that the name stands for.
    Generation(&'static str, &'static str),
    /// The GPUs in this machine.
    Native,
    /// The fewest targets that cover every GPU that the toolkit knows.
    Portable,
    /// Machine code for every chip that the toolkit knows.
    All,
    /// Machine code for the first chip of every major.
    AllMajor,
}

const KEYWORDS: [(&str, Entry); 4] = [
    ("native", Entry::Native),
    ("portable", Entry::Portable),
    ("all", Entry::All),
    ("all-major", Entry::AllMajor),
];

const GENERATIONS: [(&str, &str); 15] = [
    ("Kepler+Tesla", "3.7"),
    ("Kepler", "3.5+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Maxwell", "5.0;5.2+PTX"),
    ("Pascal", "6.0;6.1+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Volta", "7.0+PTX"),
    ("Turing", "7.5+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ampere", "8.0;8.6+PTX"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell+Tegra", "11.0"),
    ("Blackwell", "10.0;10.3;12.0;12.1+PTX"),
    ("Rubin", "10.7+PTX"),
];

/// Reads a list. Every item is understood, or the whole list is refused.
pub fn parse(text: &str, dialect: Dialect) -> Result<Vec<Entry>> {
    if text.len() > MAX_BYTES {
        return Err(Error::new(format!(
            "the architecture list has {} bytes, and the limit is {MAX_BYTES}",
            text.len()
        )));
    }
    let items = items(text);
    if items.is_empty() {
        return Err(Error::new("the architecture list names no architecture").hint(SPELLING));
    }
    let is_number = |item: &str, longest| item.len() <= longest && item.parse::<u8>().is_ok();
    for pair in items.windows(2) {
        let (typed, meant) = (pair.join(","), pair.join("."));
        let is_decimal = is_number(&pair[0], 2) && is_number(&pair[1], 1) && text.contains(&typed);
        if is_decimal && entry(&pair[0], dialect).is_err() && entry(&meant, dialect).is_ok() {
            return Err(Error::new(format!("`{typed}` is not a GPU architecture"))
                .hint(format!("did you mean `{meant}`? A comma separates entries")));
        }
    }
    items.iter().map(|item| entry(item, dialect)).collect()
}

/// Whether `text` is one word of letters that means nothing here, such as `RAPIDS` or `OFF`.
pub fn is_foreign_keyword(text: &str) -> bool {
    matches!(items(text).as_slice(), [word]
        if word.chars().all(|c| c.is_ascii_alphabetic()) && entry(word, Dialect::CMake).is_err())
}

/// The list in CMake's spelling that gives exactly `images`.
pub fn spell(images: &[Image]) -> String {
    let mut targets: Vec<Target> = images.iter().map(|image| image.target).collect_vec();
    sort::all(&mut targets);
    targets.dedup();
    let entry = |target: Target| {
        let has = |image: Image| images.contains(&image);
        let code = match (has(Image::machine(target)), has(Image::ptx(target))) {
            (true, true) => Code::Both,
            (true, false) => Code::Real,
            (false, _) => Code::Virtual,
        };
        Entry::Target(target, code)
    };
    join(targets.into_iter().map(entry), ";")
}

const SPELLING: &str =
    "write items like `86`, `8.6`, `90a`, `89-real`, `75-virtual`, `native` or `portable`";

fn items(text: &str) -> Vec<String> {
    let separates = |c: char| c.is_whitespace() || is_decoration(c) || ";,[]".contains(c);
    let mut items: Vec<String> = Vec::new();
    // A CMake command line escapes its semicolons.
    for word in text.replace("\\;", ";").split(separates).filter(|word| !word.is_empty()) {
        match items.last_mut() {
            Some(last) if word.starts_with('+') || last.ends_with('+') => last.push_str(word),
            _ => items.push(word.to_owned()),
        }
    }
    items
}

fn entry(item: &str, dialect: Dialect) -> Result<Entry> {
    let lower = item.to_ascii_lowercase();
    if let Some((_, keyword)) = KEYWORDS.iter().find(|(word, _)| *word == lower) {
        return Ok(*keyword);
    }
    let generation = lower.strip_suffix("+ptx").unwrap_or(&lower);
    if let Some((name, list)) =
        GENERATIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(generation))
    {
        return Ok(Entry::Generation(name, list));
    }
    let (target, code) = numbered(&lower, dialect).ok_or_else(|| not_understood(item))?;
    if !target.suffix_exists() {
        return Err(Error::new(format!("there is no architecture `{target}`"))
            .hint("the suffix `a` starts at 90, and `f` at 100")
            .hint(format!("ask for `{}`", target.capability.number())));
    }
    Ok(Entry::Target(target, code))
}

fn numbered(item: &str, dialect: Dialect) -> Option<(Target, Code)> {
    let endings = [("-real", Code::Real), ("-virtual", Code::Virtual), ("+ptx", Code::Both)];
    let (name, ending) = endings
        .iter()
        .find_map(|(ending, code)| Some((item.strip_suffix(ending)?, Some(*code))))
        .unwrap_or((item, None));
    let after = |prefix: &str| {
        let rest = name.strip_prefix(prefix)?;
        Some(rest.strip_prefix(['_', '-']).unwrap_or(rest))
    };
    if let Some(number) = after("compute") {
        let agrees = matches!(ending, None | Some(Code::Virtual));
        return Target::parse(number).filter(|_| agrees).map(|target| (target, Code::Virtual));
    }
    let bare = if dialect == Dialect::Torch { Code::Real } else { Code::Both };
    Some((Target::parse(after("sm").unwrap_or(name))?, ending.unwrap_or(bare)))
}

fn not_understood(item: &str) -> Error {
    let error = Error::new(format!("`{}` is not a GPU architecture", truncate(item)));
    let words = KEYWORDS.iter().map(|pair| pair.0).chain(GENERATIONS.iter().map(|pair| pair.0));
    let meant = match item.parse::<u32>() {
        Ok(major @ 2..20) => Some((major * 10).to_string()),
        Ok(macro_value @ 500..5000) if macro_value % 10 == 0 => {
            Some((macro_value / 10).to_string())
        }
        _ => nearest(item, words).filter(|word| word.len() > 3).map(str::to_owned),
    };
    match meant {
        Some(meant) => error.hint(format!("did you mean `{meant}`?")),
        None => error,
    }
    .hint(SPELLING)
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(target, Code::Both) => write!(f, "{target}"),
            Self::Target(target, Code::Real) => write!(f, "{target}-real"),
            Self::Target(target, Code::Virtual) => write!(f, "{target}-virtual"),
            Self::Generation(name, _) => f.write_str(name),
            keyword => {
                let found = KEYWORDS.iter().find(|(_, entry)| entry == keyword);
                f.write_str(found.map_or("", |(word, _)| word))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(text: &str, dialect: Dialect) -> String {
        join(parse(text, dialect).unwrap(), ";")
    }

    #[test]
    fn a_decimal_comma_is_pointed_out() {
        let hint = |text| parse(text, Dialect::CMake).unwrap_err().hints()[0].clone();
        assert!(hint("7.5;8,6").starts_with("did you mean `8.6`?"));
        assert_eq!(hint("8;6"), "did you mean `80`?");
        assert_eq!(hint("75,8"), "did you mean `80`?");
    }

    #[test]
    fn lists_read_as_people_type_them() {
        for text in [
            "80;90a",
            "8.0 9.0A",
            "SM_80,\tsm90a,",
            "\u{feff}\"80\"; '90a'\r\n",
            "[\u{201c}8.0\u{201d},\u{a0}9.0a + PTX]",
            r"80\;90a",
        ] {
            assert_eq!(respelled(text, Dialect::CMake), "80;90a", "{text}");
        }
    }

    #[test]
    fn the_dialect_decides_what_a_bare_number_means() {
        let text = "8.0 8.6+PTX compute_75 89-real hopper ALL-MAJOR";
        let rest = "86;75-virtual;89-real;Hopper;all-major";
        assert_eq!(respelled(text, Dialect::CMake), format!("80;{rest}"));
        assert_eq!(respelled(text, Dialect::Torch), format!("80-real;{rest}"));
    }

    #[test]
    fn pytorchs_newest_name_is_known() {
        let entries = parse("Hopper;rubin", Dialect::Torch).unwrap();
        assert_eq!(entries[1], Entry::Generation("Rubin", "10.7+PTX"));
    }

    #[test]
    fn a_bad_item_is_named() {
        for (text, word) in [
            ("80;banana", "`banana`"),
            ("80a", "`80a`"),
            ("90f", "`90f`"),
            ("8,6", "`8.6`"),
            ("12", "`120`"),
            ("860", "`86`"),
            ("natve", "`native`"),
            ("compute_80-real", "`compute_80-real`"),
            (";;", "names no architecture"),
            (&"80;".repeat(9000), "limit"),
        ] {
            let error = parse(text, Dialect::CMake).unwrap_err().to_string();
            assert!(error.contains(word), "{error}");
        }
    }

    #[test]
    fn only_a_lone_unknown_word_is_foreign() {
        assert!(is_foreign_keyword("RAPIDS") && is_foreign_keyword(" off\n"));
        for text in ["native", "Ampere", "80;RAPIDS", "RAPIDS2", "a b"] {
            assert!(!is_foreign_keyword(text), "{text}");
        }
    }
}
