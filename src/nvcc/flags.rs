//! What a user's nvcc flags ask for: the part that steers the plan, and the part that nvcc gets.

use super::command_line::{self, Arg};
use super::forwarded::{self, OUTPUT_HINT, RDC_HINT};
use super::language::Language;
use super::options::{Role, Tool};
use super::options_file::OptionsFiles;
use crate::arch::{Gencode, Image, Target};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{truncate, unwrapped};

/// A command line that cubuild can honour.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// What nvcc gets as it is.
    pub passed: Vec<Arg>,
    /// The pairs that `-gencode`, `-arch` and `-code` ask for.
    pub pairs: Vec<Gencode>,
    /// Keywords given to `-arch`: `native`, `all` or `all-major`.
    pub keywords: Vec<String>,
    /// Whether they ask for relocatable device code.
    pub rdc: bool,
    /// Whether they ask for device link-time optimisation.
    pub lto: bool,
    /// What `-x` makes of every source.
    pub language: Option<Language>,
    /// The value of `-ccbin`.
    pub host_compiler: Option<String>,
    /// The value of `-arbin`.
    pub archiver: Option<String>,
    /// The value of `-cudart`.
    pub cudart: Option<String>,
}

impl Flags {
    /// Parses `texts`, and leaves their files of flags unread.
    pub fn parse(texts: &[String]) -> Result<Self> {
        Self::new(&command_line::parse(texts, &mut OptionsFiles::unread())?)
    }

    /// An option that chooses the output, or would make the plan untrue, is an error.
    pub fn new(args: &[Arg]) -> Result<Self> {
        let mut flags = Self::default();
        let (mut arch, mut codes) = (None, Vec::new());
        let forwards_unknown = args.iter().any(|arg| arg.role == Role::ForwardUnknown);
        for arg in args {
            let refuse = |hint: &str| {
                let message = format!("the flag `{}` cannot be passed to nvcc", arg.text());
                Err(Error::new(message).hint(hint))
            };
            let value = unwrapped(arg.value());
            match arg.role {
                Role::Output => return refuse(OUTPUT_HINT),
                Role::Unlinked => return refuse(RDC_HINT),
                Role::Managed => {}
                Role::Gencode => flags.pairs.extend(gencode(value)?),
                Role::Arch => arch = Some(value),
                Role::Code => codes.extend(arg.values.iter().map(String::as_str)),
                Role::Rdc if !matches!(value, "true" | "false") => {
                    return refuse("its value is `true` or `false`");
                }
                Role::Rdc => flags.rdc = value == "true",
                Role::RdcOn | Role::RdcOff => flags.rdc = arg.role == Role::RdcOn,
                Role::Lto => flags.lto = true,
                Role::Language => match value {
                    "cu" => flags.language = Some(Language::Cuda),
                    "c++" => flags.language = Some(Language::Cxx),
                    "c" => flags.language = Some(Language::C),
                    _ => return refuse("its value is `cu`, `c++` or `c`"),
                },
                Role::HostCompiler => flags.host_compiler = Some(value.to_owned()),
                Role::Archiver => flags.archiver = Some(value.to_owned()),
                Role::Runtime if !matches!(value, "static" | "shared" | "none") => {
                    return refuse("its value is `static`, `shared` or `none`");
                }
                Role::Runtime => flags.cudart = Some(value.to_owned()),
                Role::LinkInput
                    if ![".a", ".o", ".lib", ".obj"].iter().any(|end| value.ends_with(end)) =>
                {
                    return refuse(
                        "it is no option: a source goes in `file(..)`, and a value with spaces in quotes",
                    );
                }
                _ => {
                    let mut arg = arg.clone();
                    if forwards_unknown && arg.role == Role::Unknown && arg.words.len() == 1 {
                        (arg.role, arg.values) = (Role::Forward(Tool::Host), arg.words.clone());
                    }
                    if let Role::Forward(tool) = arg.role {
                        forwarded::check(tool, &arg.values, arg.option())?;
                    }
                    flags.passed.push(arg);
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

    /// Whether an option with this role is passed to nvcc.
    pub fn has(&self, role: Role) -> bool {
        self.passed.iter().any(|arg| arg.role == role)
    }

    /// The values of the options with this role, in order.
    pub fn values(&self, role: Role) -> Vec<String> {
        let args = self.passed.iter().filter(|arg| arg.role == role);
        args.flat_map(|arg| &arg.values).cloned().collect_vec()
    }

    /// The same for `-l` or `-L`, with those behind `-Xnvlink`.
    pub fn link_values(&self, role: Role) -> Vec<String> {
        let of_nvlink = command_line::values_among(&self.values(Role::Forward(Tool::Nvlink)), role);
        [self.values(role), of_nvlink].concat()
    }

    /// The words for nvcc, less the options with a role in `left_out`.
    pub fn words(&self, left_out: &[Role]) -> Vec<String> {
        let args = self.passed.iter().filter(|arg| !left_out.contains(&arg.role));
        args.flat_map(|arg| &arg.words).cloned().collect_vec()
    }

    /// What these flags tell the preprocessor, as gcc and clang spell it.
    pub fn for_preprocessor(&self) -> Vec<String> {
        let mut words = Vec::new();
        for arg in &self.passed {
            let option = match arg.role {
                Role::Define => "-D",
                Role::Undefine => "-U",
                Role::IncludeFolder => "-I",
                Role::SystemFolder => "-isystem",
                Role::PreInclude => "-include",
                Role::Standard => {
                    words.push(format!("-std={}", arg.value()));
                    continue;
                }
                Role::Forward(Tool::Host) => {
                    words.extend_from_slice(&arg.values);
                    continue;
                }
                _ => continue,
            };
            words.extend(arg.values.iter().flat_map(|value| [option.to_owned(), value.clone()]));
        }
        words
    }

    /// The values that could be the paths of files which NVIDIA's tools will read.
    pub fn possible_inputs(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for arg in &self.passed {
            if matches!(arg.role, Role::Input | Role::Unknown)
                || matches!(arg.role, Role::Forward(tool) if !matches!(tool, Tool::Host | Tool::Other))
            {
                let values = arg.values.iter().filter_map(|value| value.rsplit('=').next());
                paths.extend(values.map(str::to_owned).chain(arg.options_files.clone()));
            }
        }
        paths
    }

    /// The first option whose whole effect no cache entry could hold.
    pub fn uncacheable(&self) -> Option<&Arg> {
        let roles = [Role::Unknown, Role::Untracked, Role::Keep, Role::Report];
        self.passed.iter().find(|arg| roles.contains(&arg.role))
    }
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

    fn parse(text: &str) -> Result<Flags> {
        Flags::parse(&[text.to_owned()])
    }

    fn pairs(text: &str) -> String {
        let pairs = parse(text).unwrap().pairs;
        join(pairs.iter().map(|pair| format!("{}>{}", pair.arch, pair.image)), " ")
    }

    #[test]
    fn every_spelling_of_an_architecture_flag_is_seen() {
        assert_eq!(pairs("-arch=sm_90a"), "90a>sm_90a 90a>compute_90a");
        assert_eq!(pairs("-gencode arch=compute_80,code=sm_89"), "80>sm_89");
        assert_eq!(pairs("--gpu-architecture compute_80 -code=sm_80,sm_86"), "80>sm_80 80>sm_86");
        assert_eq!(
            pairs("--generate-code=arch=compute_80,code=[compute_80,sm_80]"),
            "80>compute_80 80>sm_80"
        );
        assert_eq!(pairs("-gencode=code=sm_86,arch=compute_80"), "80>sm_86");
        assert_eq!(parse("-arch native").unwrap().keywords, ["native"]);
    }

    #[test]
    fn libraries_are_found_among_nvlinks_own_options() {
        let flags = parse("-la -Xnvlink -Werror,-lb,--library,c,-lto,-L=d").unwrap();
        assert_eq!(flags.link_values(Role::Library), ["a", "b", "c"]);
        assert_eq!(flags.link_values(Role::LibraryFolder), ["d"]);
    }

    #[test]
    fn the_job_limit_is_cubuilds_in_every_spelling() {
        assert_eq!(parse("-t0 -t 4 -t=2 --threads 1 --threads=8 -g").unwrap().words(&[]), ["-g"]);
    }

    #[test]
    fn flags_that_cannot_work_are_refused_by_name() {
        let refused = "-o x|-gencode|--optix-ir|-fdevice-syntax-only|-ewp|--version|-rdc=yes|b.cu|\
            --generate-dependencies|-Xptxas -c|-Xptxas=-v,--gpu-name,sm_90|-Xcicc -arch|\
            -Xfatbin --image3=x|-Xnvlink -o|-Xcompiler -E";
        for flag in refused.split('|') {
            let error = parse(flag).unwrap_err();
            assert!(error.message().contains(flag.split([' ', '=']).next().unwrap()), "{error}");
        }
        assert!(parse("-gencode=arch=compute_90a,code=sm_100a").is_err());
        assert!(parse("-DMAIL=@x -I lib -Xcompiler -c libe.a").is_ok());
    }

    #[test]
    fn the_preprocessors_flags_are_found_behind_any_option() {
        let flags =
            r"'-DA=1\,2,B' --std c++20 -O3 -Xcompiler '-U C' -forward-unknown-opts -iquotex";
        let words = parse(&format!("-g {flags}")).unwrap().for_preprocessor();
        assert_eq!(words.join(" "), "-D A=1,2 -D B -std=c++20 -U C -iquotex");
    }
}
