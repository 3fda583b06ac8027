//! nvcc flags that users pass, sorted into those that cubuild must know about and the rest.

use crate::arch::{Gencode, Image, Target};
use crate::error::{Error, Result};
use crate::util::text::{truncate, unwrapped};
use crate::util::words;

/// Options whose value may be the next word, and is not itself an nvcc option.
const FORWARDERS: &str = "-Xcompiler --compiler-options -Xptxas --ptxas-options -Xcudafe -Xcicc \
    -Xnvlink --nvlink-options -Xlinker --linker-options -Xfatbin --fatbin-options -Xarchive \
    --archive-options -Xnvprune --nvprune-options -Xtileiras --tileiras-options";

/// Options that choose what nvcc writes and where, without their dashes.
const OUTPUT_OPTIONS: &str = "o output-file odir output-directory ptx cubin fatbin E preprocess lib \
    dlink device-link link run cuda ltoir optix-ir tile-only tilebc tilecubin tilefatbin \
    fdevice-syntax-only keep-dir dryrun M MM MD MMD MF generate-dependencies \
    generate-nonsystem-dependencies generate-dependencies-with-compile \
    generate-nonsystem-dependencies-with-compile dependency-output";

fn is_among(list: &str, option: &str) -> bool {
    list.split(' ').any(|listed| listed == option)
}

/// Refuses flags for any tool that name a file of further flags: no key or plan would see those.
pub fn refuse_files_of_flags(text: &str) -> Result<()> {
    let names_file = |word: &&str| {
        let is_option = word.starts_with('-')
            && is_among("optf options-file apply-controls", word.trim_start_matches('-'));
        is_option || word.starts_with('@')
    };
    let is_define = text.starts_with("-D");
    match text.split([' ', ',', '=']).find(names_file).filter(|_| !is_define) {
        Some(word) => Err(Error::new(format!(
            "`{}` reads flags from a file, whose changes would go unseen",
            truncate(word)
        ))
        .hint("give the flags themselves")),
        None => Ok(()),
    }
}

/// Why cubuild cannot hand `option` to nvcc, if it cannot.
fn refusal(option: &str) -> Option<Error> {
    let hint = match option.strip_prefix('-')?.trim_start_matches('-') {
        "ewp" | "extensible-whole-program" => "to call across sources, set `rdc(true)` or `--rdc`",
        "cudart" => "choose the runtime with `cudart(Cudart::Shared)`",
        name if is_among(OUTPUT_OPTIONS, name) => {
            "remove it: cubuild chooses what nvcc writes, for `fatbin`, `cubin`, `ptx` or `static_lib`"
        }
        _ => return None,
    };
    Some(Error::new(format!("the flag `{option}` cannot be passed to nvcc")).hint(hint))
}

/// A list of flags, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// What nvcc gets as it is.
    pub passed: Vec<String>,
    /// The pairs that `-gencode`, `-arch` and `-code` ask for.
    pub pairs: Vec<Gencode>,
    /// Keywords given to `-arch`: `native`, `all` or `all-major`.
    pub keywords: Vec<String>,
    /// Whether they ask for relocatable device code.
    pub rdc: bool,
    /// Whether they ask for device link-time optimisation.
    pub lto: bool,
    /// Whether `-x cu` makes every source CUDA.
    pub all_cuda: bool,
    /// The value of `-ccbin`.
    pub host_compiler: Option<String>,
}

/// The compiler that `-ccbin` names among `words`.
pub fn host_compiler(words: &[String]) -> Option<String> {
    Flags::sort(words).ok()?.host_compiler
}

impl Flags {
    /// Sorts `words`. A flag that would make the plan untrue is an error.
    pub fn sort(words: &[String]) -> Result<Self> {
        let words = separate(words);
        words.iter().try_for_each(|word| refuse_files_of_flags(word))?;
        let mut flags = Self::default();
        let (mut arch, mut codes) = (None, Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let (option, attached) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (word.as_str(), None),
            };
            let mut value = || {
                attached.or_else(|| words.next().map(String::as_str)).ok_or_else(|| {
                    Error::new(format!("the flag `{}` lacks its value", truncate(option)))
                })
            };
            match option {
                "-gencode" | "--generate-code" => flags.pairs.extend(gencode(value()?)?),
                "-arch" | "--gpu-architecture" => arch = Some(unwrapped(value()?)),
                "-code" | "--gpu-code" => codes.push(value()?),
                "-ccbin" | "--compiler-bindir" => flags.host_compiler = Some(value()?.to_owned()),
                "-rdc" | "--relocatable-device-code" => flags.rdc = value()? == "true",
                "-dc" | "--device-c" => flags.rdc = true,
                "-dlto" | "--dlink-time-opt" | "-lto" | "--lto" => flags.lto = true,
                "-x" | "--x" => flags.all_cuda = value()? == "cu",
                // The job limit and the kept files are cubuild's to manage.
                "-t" | "--threads" => drop(value()?),
                "-c" | "--compile" | "-keep" | "--keep" => {}
                _ if is_among(FORWARDERS, option) => {
                    let value = value()?;
                    let unlinks = value
                        .split([' ', ','])
                        .any(|word| is_among("-c --compile-only -ewp", word));
                    if unlinks && option.contains("ptxas") {
                        return Err(Error::new(format!(
                            "`{option} {}` would leave device code unlinked",
                            truncate(value)
                        ))
                        .hint("set `rdc(true)` or `--rdc` instead"));
                    }
                    flags.passed.extend([option.to_owned(), value.to_owned()]);
                }
                _ => {
                    refusal(option).map_or(Ok(()), Err)?;
                    flags.passed.push(word.clone());
                }
            }
        }
        match (arch, codes.is_empty()) {
            (None, true) => {}
            (Some(word @ ("native" | "all" | "all-major")), true) => {
                flags.keywords.push(word.into())
            }
            (Some(arch), true) => {
                let image: Image = arch.parse()?;
                flags.pairs.extend([image, Image::ptx(image.target)].map(Gencode::of));
            }
            (arch, _) => {
                let arch = arch.ok_or_else(|| Error::new("the flag `-code` needs `-arch`"))?;
                flags.pairs.extend(gencode(&format!("arch={arch},code={}", codes.join(",")))?);
            }
        }
        Ok(flags)
    }

    /// Whether one of `options` is passed to nvcc.
    pub fn has(&self, options: &[&str]) -> bool {
        self.passed.iter().any(|word| options.contains(&word.as_str()))
    }

    /// Whether the fatbin is compressed in the way that came with CUDA 12.4.
    pub fn compresses_with_zstd(&self) -> bool {
        let flags = self.passed.join("=");
        ["-compress-mode=size", "-compress-mode=balance"].iter().any(|mode| flags.contains(mode))
    }
}

/// People write `flag("-Xptxas -v")` as they would on a command line.
fn separate(words: &[String]) -> Vec<String> {
    let mut separated: Vec<String> = Vec::new();
    for word in words {
        let is_value = separated.last().is_some_and(|last| is_among(FORWARDERS, last));
        let word = if is_value { word } else { word.trim() };
        let option = word.split_whitespace().next().unwrap_or_default();
        let holds_value = option.contains('=') || option.starts_with("-I") && option.len() > 2;
        let forwards = is_among(FORWARDERS, option.split('=').next().unwrap_or_default());
        let next_is_flag = word.split_whitespace().nth(1).is_some_and(|next| {
            next.strip_prefix('-')
                .is_some_and(|name| name.starts_with(|c: char| c == '-' || c.is_alphabetic()))
        });
        let is_one_flag = holds_value && (forwards || !next_is_flag);
        let splits = word.starts_with('-') && word != option && !is_one_flag && !is_value;
        match words::split(word).filter(|_| splits) {
            Some(parts) => separated.extend(parts),
            None if word.is_empty() => {}
            None => separated.push(word.to_owned()),
        }
    }
    separated
}

/// Reads `arch=compute_80,code=[sm_80,compute_80]`.
fn gencode(spec: &str) -> Result<Vec<Gencode>> {
    let refuse = |why: &str| {
        Error::new(format!("`-gencode {}` {why}", truncate(spec)))
            .hint("write it like `-gencode arch=compute_90a,code=sm_90a`, or leave it to `archs`")
    };
    let bare = spec.replace(['[', ']', '"', '\'', '\\', ' '], "");
    let code_first =
        || bare.strip_prefix("code=")?.split_once(",arch=compute_").map(|(a, b)| (b, a));
    let parts = bare.strip_prefix("arch=compute_").and_then(|rest| rest.split_once(",code="));
    let parts = parts.or_else(code_first);
    let (arch, codes) = parts.ok_or_else(|| refuse("is not understood"))?;
    let arch = Target::parse(arch).ok_or_else(|| refuse("names no virtual architecture"))?;
    let pair = |code: &str| {
        if code.starts_with("lto_") {
            return Err(refuse("asks for LTO code").hint("call `lto(true)` instead"));
        }
        Gencode::pair(arch, code.parse()?).ok_or_else(|| {
            refuse(&format!("cannot work: `compute_{arch}` does not become `{code}`"))
        })
    };
    codes.split(',').map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::text::join;

    fn sort(words: &[&str]) -> Result<Flags> {
        Flags::sort(&words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>())
    }

    fn pairs(words: &[&str]) -> String {
        let pairs = sort(words).unwrap().pairs;
        join(pairs.iter().map(|pair| format!("{}>{}", pair.arch, pair.image)), " ")
    }

    #[test]
    fn every_spelling_of_an_architecture_flag_is_seen() {
        assert_eq!(pairs(&["-arch=sm_90a"]), "90a>sm_90a 90a>compute_90a");
        assert_eq!(pairs(&["-gencode arch=compute_80,code=sm_89"]), "80>sm_89");
        assert_eq!(
            pairs(&["--gpu-architecture", "compute_80", "-code=sm_80,sm_86"]),
            "80>sm_80 80>sm_86"
        );
        assert_eq!(
            pairs(&["--generate-code=arch=compute_80,code=[compute_80,sm_80]"]),
            "80>compute_80 80>sm_80"
        );
        assert_eq!(sort(&["-arch", "native"]).unwrap().keywords, ["native"]);
    }

    #[test]
    fn forwarded_values_are_not_read_as_options() {
        let flags = sort(&["-Xcompiler", "-x c -o", "-Xptxas -v", "-DA=b c", "-t", "4"]).unwrap();
        assert_eq!(flags.passed, ["-Xcompiler", "-x c -o", "-Xptxas", "-v", "-DA=b c"]);
    }

    #[test]
    fn several_flags_in_one_text_are_parted() {
        let flags =
            sort(&["-std=c++17 -O3", "-DA=1 --use_fast_math", "-DB=x - 1", "-Xcompiler=-O2 -g"])
                .unwrap();
        assert_eq!(
            flags.passed,
            ["-std=c++17", "-O3", "-DA=1", "--use_fast_math", "-DB=x - 1", "-Xcompiler", "-O2 -g"]
        );
    }

    #[test]
    fn flags_that_cannot_work_are_refused() {
        let refused = "-o x|-gencode|-gencode=arch=compute_90a,code=sm_100a|--optix-ir|-fdevice-syntax-only|-ewp|\
            --generate-dependencies|-cudart shared|-optf x|--options-file=x|-Xptxas=-v,--options-file=x|-Xptxas -c|-Xcompiler @x";
        for flag in refused.split('|') {
            assert!(sort(&[flag]).is_err(), "{flag}");
        }
        assert!(sort(&["-DMAIL=@x", "-I", "lib", "-Xcompiler", "-c"]).is_ok());
        assert_eq!(pairs(&["-gencode=code=sm_86,arch=compute_80"]), "80>sm_86");
    }
}
