//! How a fatbin's images are compressed, and which drivers can unpack them.

use super::command_line::Arg;
use super::flags::Flags;
use super::options::{Role, Tool};
use crate::arch::Version;
use crate::util::collect::CollectVec;

/// From the largest result to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compression {
    /// Not even PTX is compressed.
    None,
    /// Every image, in the way that all drivers know.
    Lz4,
    /// Every image, with zstd at its highest level.
    Zstd,
    /// As `Zstd`, with the machine code for all chips in one stream.
    Concat,
}

impl Compression {
    /// For messages and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Concat => "concat",
        }
    }

    /// The first release whose nvcc is known to write it.
    pub fn first_toolkit(self) -> Version {
        match self {
            Self::None | Self::Lz4 => Version::new(0, 0),
            Self::Zstd => Version::new(12, 8),
            Self::Concat => Version::new(13, 4),
        }
    }

    /// The first driver that is known to load it.
    pub fn first_driver(self) -> Version {
        if self == Self::Zstd { Version::new(12, 4) } else { self.first_toolkit() }
    }

    /// What `flags` choose themselves, and the flag that does.
    pub fn of(flags: &Flags) -> Option<(Self, &'static str)> {
        let mut chosen = None;
        let options = options(flags);
        for (index, option) in options.iter().enumerate() {
            let value = options.get(index + 1).map(String::as_str);
            match (option.as_str(), value) {
                ("concat", _) => return Some((Self::Concat, "--concat")),
                ("no-compress", _) | ("compress", Some("false")) => {
                    chosen = Some((Self::None, "--no-compress"));
                }
                ("compress-mode", Some(mode)) => {
                    let how = match mode {
                        "none" => Self::None,
                        "size" | "balance" => Self::Zstd,
                        // Or the toolkit's default, which all drivers of its major load.
                        _ => Self::Lz4,
                    };
                    chosen = Some((how, "--compress-mode"));
                }
                _ => {}
            }
        }
        chosen
    }

    /// Adds the flags that ask for it. A mode that `flags` choose themselves stays.
    pub fn add_to(self, flags: &mut Flags) {
        let typed = Self::of(flags).map(|(how, _)| how);
        // Without this, most modes leave machine code as it is.
        let wants_all = self != Self::None && typed != Some(Self::None);
        if wants_all && !options(flags).iter().any(|option| option == "compress-all") {
            let role = Role::Forward(Tool::Fatbinary);
            flags.passed.push(Arg::own(role, "-Xfatbin", Some("-compress-all")));
        }
        let size = || Arg::own(Role::Compression, "--compress-mode", Some("size"));
        flags.passed.extend(match self {
            _ if typed.is_some() => vec![],
            Self::None => vec![Arg::own(Role::Plain, "--no-compress", None)],
            // Only CUDA 12 gets here, where it is the default.
            Self::Lz4 => vec![],
            Self::Zstd => vec![size()],
            Self::Concat => vec![size(), Arg::own(Role::Plain, "--concat", None)],
        });
    }
}

/// The names and values of the options that may reach fatbinary, without their dashes.
fn options(flags: &Flags) -> Vec<String> {
    let words = flags.passed.iter().flat_map(|arg| match arg.role {
        Role::Forward(Tool::Fatbinary) => arg.values.clone(),
        Role::Compression => vec![arg.option().to_owned(), arg.value().to_owned()],
        Role::Plain => vec![arg.option().to_owned()],
        _ => Vec::new(),
    });
    let words: Vec<String> = words.collect_vec();
    let parts = words.iter().flat_map(|word| word.split('='));
    parts.map(|part| part.trim_start_matches('-').to_owned()).collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(how: Compression, typed: &str) -> String {
        let mut flags = Flags::parse(&[typed.to_owned()]).unwrap();
        how.add_to(&mut flags);
        flags.words(&[]).join(" ").replacen(typed, "", 1).trim().to_owned()
    }

    #[test]
    fn a_mode_that_the_flags_choose_stays() {
        let all = "-Xfatbin=-compress-all";
        assert_eq!(with(Compression::Zstd, "-g"), format!("{all} --compress-mode=size"));
        assert_eq!(with(Compression::Zstd, "-Xfatbin -compress-all"), "--compress-mode=size");
        assert_eq!(with(Compression::None, "-g"), "--no-compress");
        for typed in ["-compress-mode speed", "-Xfatbin --compress-mode,balance", "-concat"] {
            assert_eq!(with(Compression::Zstd, typed), all, "{typed}");
            assert_eq!(with(Compression::None, typed), "", "{typed}");
        }
        for typed in ["--no-compress", "--compress-mode=none", "-Xfatbin=-compress=false"] {
            assert_eq!(with(Compression::Concat, typed), "", "{typed}");
        }
    }
}
