//! One call of nvcc as a build system makes it: what it makes, from which files, and where.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::nvcc::command_line::{self, Arg};
use crate::nvcc::options::{self, Role};
use crate::nvcc::options_file::OptionsFiles;
use crate::nvcc::{Language, intermediates};
use crate::util::files;

/// What a call makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Makes {
    Object,
    Fatbin,
    Cubin,
    Ptx,
    Archive,
    /// Text from one pass, as `-E` and `-M` give.
    Text,
    /// A program, a shared library or a device link.
    Link,
    /// Only an answer, as for `--version` or `--dryrun`.
    Answer,
}

/// The long options that choose it. The first row that a call has counts.
const CHOICES: [(Makes, &str); 8] = [
    (Makes::Answer, "version help dryrun list-gpu-code list-gpu-arch clean-targets"),
    (Makes::Text, "preprocess generate-dependencies generate-nonsystem-dependencies optix-ir"),
    (Makes::Link, "device-link link run"),
    (Makes::Archive, "lib"),
    (Makes::Ptx, "ptx"),
    (Makes::Cubin, "cubin"),
    (Makes::Fatbin, "fatbin"),
    (Makes::Object, "compile device-c device-w"),
];

impl Makes {
    /// nvcc's option for one source's steps, and the name of their result. `None` is left to nvcc.
    pub fn steps(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Object | Self::Archive => Some(("-c", intermediates::OBJECT)),
            Self::Fatbin => Some(("-fatbin", intermediates::FATBIN)),
            Self::Cubin => Some(("-cubin", "unit.cubin")),
            Self::Ptx => Some(("-ptx", "unit.ptx")),
            Self::Text | Self::Link | Self::Answer => None,
        }
    }

    /// Whether nvcc takes only one architecture for it.
    pub fn is_for_one_arch(self) -> bool {
        matches!(self, Self::Cubin | Self::Ptx | Self::Text)
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    /// Each file of flags has given way to its words.
    pub args: Vec<Arg>,
}

/// An option's long name. A value that is attached, as in `-Idir`, leaves it empty.
pub fn long_name(arg: &Arg) -> &'static str {
    options::find(arg.option()).map_or("", |spec| spec.0)
}

impl Call {
    /// Files of flags are read from `folder`.
    pub fn parse(words: &[String], folder: &Path) -> Result<Self> {
        let read = |path: &str| {
            String::from_utf8(files::read(&folder.join(path))?)
                .map_err(|_| Error::new(format!("the file of flags `{path}` is not UTF-8")))
        };
        let mut args = Vec::new();
        for mut arg in command_line::parse_words(words, &mut OptionsFiles::new(&read))? {
            // In `-fPIC a.cu`, the source is no value of the option that nvcc forwards.
            let is_source = |word: &String| Language::of(word.as_ref()).is_some();
            let first = arg.words.iter().skip(1).position(is_source);
            let first = first.filter(|_| arg.role == Role::Unknown);
            let inputs = first.map(|first| arg.words.split_off(first + 1)).unwrap_or_default();
            args.push(arg);
            args.extend(inputs.iter().map(|path| input(path)));
        }
        Ok(Self { args })
    }

    pub fn words(&self) -> Vec<String> {
        self.args.iter().flat_map(|arg| &arg.words).cloned().collect()
    }

    /// Whether it has the option with this long name.
    pub fn has(&self, name: &str) -> bool {
        self.args.iter().any(|arg| long_name(arg) == name)
    }

    /// The last value of the option with this long name.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.args.iter().rfind(|arg| long_name(arg) == name).map(Arg::value)
    }

    /// Whether it is one of the builds by which CMake learns of the compiler.
    pub fn is_cmakes_probe(&self) -> bool {
        let marks = ["CMakeCUDA", "/CMakeScratch/", "/CMakeTmp/", "__cmake_"];
        let mut paths = self.inputs().into_iter().map(|path| path.replace('\\', "/"));
        paths.any(|path| marks.iter().any(|mark| path.contains(mark)))
    }

    /// Whether its device code still needs a device link.
    pub fn is_relocatable(&self) -> bool {
        self.has("device-c")
            || self.has("dlink-time-opt")
            || self.value("relocatable-device-code") == Some("true")
    }

    pub fn makes(&self) -> Makes {
        let mut chosen =
            CHOICES.iter().filter(|(_, names)| names.split(' ').any(|it| self.has(it)));
        chosen.next().map_or(Makes::Link, |(makes, _)| *makes)
    }

    /// The sources, objects and archives.
    pub fn inputs(&self) -> Vec<&str> {
        self.args.iter().filter(|arg| arg.role == Role::LinkInput).map(Arg::value).collect()
    }

    /// The inputs that are compiled.
    pub fn sources(&self) -> Vec<(&str, Language)> {
        let language = |path: &str| match self.value("x") {
            Some("cu") => Some(Language::Cuda),
            Some("c++") => Some(Language::Cxx),
            Some("c") => Some(Language::C),
            // nvcc knows no other case of these.
            _ => Language::of(path.as_ref()).filter(|_| {
                [".cu", ".c", ".cc", ".cpp", ".cxx", ".ptx"].iter().any(|end| path.ends_with(end))
            }),
        };
        self.inputs().into_iter().filter_map(|path| Some((path, language(path)?))).collect()
    }

    /// Where nvcc writes what it makes from `source`.
    pub fn output_of(&self, source: &str, extension: &str) -> PathBuf {
        let named = Path::new(source).with_extension(extension);
        let name = named.file_name().unwrap_or_default();
        let folder = Path::new(self.value("output-directory").unwrap_or_default());
        self.value("output-file").map_or_else(|| folder.join(name), PathBuf::from)
    }
}

/// A source or an object, as an argument.
pub fn input(path: &str) -> Arg {
    let path = vec![path.to_owned()];
    Arg { role: Role::LinkInput, words: path.clone(), values: path, options_files: Vec::new() }
}

#[cfg(test)]
pub fn of(line: &str) -> Call {
    Call::parse(&Vec::from_iter(line.split(' ').map(str::to_owned)), Path::new("")).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_call_makes_is_seen_in_any_spelling() {
        for (line, makes) in [
            ("-c a.cu", Makes::Object),
            ("--device-c a.cu -c", Makes::Object),
            ("--ptx a.cu", Makes::Ptx),
            ("-lib a.cu b.o", Makes::Archive),
            ("-c a.cu -M", Makes::Text),
            ("a.cu -o a", Makes::Link),
            ("-dlink -cubin a.o", Makes::Link),
            ("-c a.cu --dryrun", Makes::Answer),
            ("-Xcompiler -c a.cu", Makes::Link),
        ] {
            assert_eq!(of(line).makes(), makes, "{line}");
        }
    }

    #[test]
    fn a_source_after_a_forwarded_flag_is_a_source() {
        let call = of("-forward-unknown-opts -c -fPIC src/a.cu b.o -odir out");
        assert_eq!(call.inputs(), ["src/a.cu", "b.o"]);
        assert_eq!(call.sources(), [("src/a.cu", Language::Cuda)]);
        assert_eq!(call.output_of("src/a.cu", "o"), Path::new("out/a.o"));
    }
}
