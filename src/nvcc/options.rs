//! Every option of nvcc 12.0 to 13.5, and what each means to a build.
//!
//! To support a new one, add a row to [`OPTIONS`]. Until then it goes to nvcc in single-call mode.

use Role::*;
use Takes::*;

/// An option's long name, its short name, its value and its role. The names lack their dashes.
#[derive(Debug)]
pub struct Spec(pub &'static str, pub &'static str, pub Takes, pub Role);

/// What follows an option, after `=` or as the next word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value,
    /// Values with commas between.
    List,
}

/// A program that nvcc forwards options to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Host,
    /// cicc or cudafe++.
    FrontEnd,
    Ptxas,
    Fatbinary,
    Nvlink,
    Other,
}

/// What cubuild does about an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Names no file, and all that it changes shows in nvcc's dry run.
    Plain,

    // Refused.
    /// Chooses what nvcc writes, or where.
    Output,
    /// Leaves device code unlinked.
    Unlinked,

    // Taken out of the command line, and honoured by cubuild itself.
    /// Jobs, temporary files and dependency files, none of which changes a product.
    Managed,
    Arch,
    Code,
    Gencode,
    Rdc,
    RdcOn,
    RdcOff,
    Lto,
    Language,
    HostCompiler,
    Archiver,
    Runtime,
    OptionsFile,

    // Given to nvcc, and read by cubuild too.
    Define,
    Undefine,
    IncludeFolder,
    SystemFolder,
    PreInclude,
    Standard,
    Library,
    LibraryFolder,
    /// No option: an object or an archive for the device link.
    LinkInput,
    Forward(Tool),
    ForwardUnknown,
    Optimize,
    DeviceDebug,
    AnyCompiler,
    Compression,

    // These need single-call mode.
    /// Names a file that a tool reads.
    Input,
    /// Makes a tool read files that cubuild cannot list.
    Untracked,
    Keep,
    KeepFolder,
    /// Makes nvcc print or write an account of its own run.
    Report,
    /// Not in the table.
    Unknown,
}

/// The short options whose value can follow with no `=`, as in `-Idir` and `-t0`.
pub const ATTACHED: [&str; 7] = ["D", "U", "I", "L", "l", "O", "t"];

#[rustfmt::skip]
pub const OPTIONS: &[Spec] = &[
    Spec("cuda", "cuda", Nothing, Output),
    Spec("cubin", "cubin", Nothing, Output),
    Spec("fatbin", "fatbin", Nothing, Output),
    Spec("ptx", "ptx", Nothing, Output),
    Spec("optix-ir", "optix-ir", Nothing, Output),
    Spec("ltoir", "ltoir", Nothing, Output),
    Spec("tile-only", "tile-only", Nothing, Output),
    Spec("tilebc", "tilebc", Nothing, Output),
    Spec("tilecubin", "tilecubin", Nothing, Output),
    Spec("tilefatbin", "tilefatbin", Nothing, Output),
    Spec("preprocess", "E", Nothing, Output),
    Spec("generate-dependencies", "M", Nothing, Output),
    Spec("generate-nonsystem-dependencies", "MM", Nothing, Output),
    Spec("generate-dependencies-with-compile", "MD", Nothing, Output),
    Spec("generate-nonsystem-dependencies-with-compile", "MMD", Nothing, Output),
    Spec("dependency-output", "MF", Value, Output),
    Spec("device-link", "dlink", Nothing, Output),
    Spec("link", "link", Nothing, Output),
    Spec("lib", "lib", Nothing, Output),
    Spec("run", "run", Nothing, Output),
    Spec("output-file", "o", Value, Output),
    Spec("output-directory", "odir", Value, Output),
    Spec("dryrun", "dryrun", Nothing, Output),
    Spec("fdevice-syntax-only", "fdevice-syntax-only", Nothing, Output),
    Spec("clean-targets", "clean", Nothing, Output),
    Spec("list-gpu-code", "code-ls", Nothing, Output),
    Spec("list-gpu-arch", "arch-ls", Nothing, Output),
    Spec("help", "h", Nothing, Output),
    Spec("version", "V", Nothing, Output),
    Spec("relocatable-link", "r", Nothing, Output),
    Spec("host-relocatable-link", "r", Nothing, Output),
    Spec("extensible-whole-program", "ewp", Nothing, Unlinked),
    Spec("compile", "c", Nothing, Managed),
    Spec("threads", "t", Value, Managed),
    Spec("objdir-as-tempdir", "objtemp", Nothing, Managed),
    Spec("generate-dependency-targets", "MP", Nothing, Managed),
    Spec("dependency-target-name", "MT", Value, Managed),
    Spec("no-device-link", "nodlink", Nothing, Managed),
    Spec("gpu-architecture", "arch", Value, Arch),
    Spec("gpu-code", "code", List, Code),
    Spec("generate-code", "gencode", List, Gencode),
    Spec("relocatable-device-code", "rdc", Value, Rdc),
    Spec("device-c", "dc", Nothing, RdcOn),
    Spec("device-w", "dw", Nothing, RdcOff),
    Spec("dlink-time-opt", "dlto", Nothing, Lto),
    Spec("lto", "lto", Nothing, Lto),
    Spec("x", "x", Value, Language),
    Spec("compiler-bindir", "ccbin", Value, HostCompiler),
    Spec("archiver-binary", "arbin", Value, Archiver),
    Spec("cudart", "cudart", Value, Runtime),
    Spec("options-file", "optf", List, OptionsFile),
    Spec("define-macro", "D", List, Define),
    Spec("undefine-macro", "U", List, Undefine),
    Spec("include-path", "I", List, IncludeFolder),
    Spec("system-include", "isystem", List, SystemFolder),
    Spec("pre-include", "include", List, PreInclude),
    Spec("std", "std", Value, Standard),
    Spec("library", "l", List, Library),
    Spec("library-path", "L", List, LibraryFolder),
    Spec("apply-controls", "apply-controls", Value, Input),
    Spec("dont-use-profile", "noprof", Nothing, Untracked),
    Spec("libdevice-directory", "ldir", Value, Untracked),
    Spec("keep", "keep", Nothing, Keep),
    Spec("save-temps", "save-temps", Nothing, Keep),
    Spec("keep-dir", "keep-dir", Value, KeepFolder),
    Spec("time", "time", Value, Report),
    Spec("fdevice-time-trace", "fdevice-time-trace", Value, Report),
    Spec("verbose", "v", Nothing, Report),
    Spec("verbose2", "v2", Nothing, Report),
    Spec("forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", Nothing, ForwardUnknown),
    Spec("forward-unknown-opts", "forward-unknown-opts", Nothing, ForwardUnknown),
    Spec("optimize", "O", Value, Optimize),
    Spec("device-debug", "G", Nothing, DeviceDebug),
    Spec("allow-unsupported-compiler", "allow-unsupported-compiler", Nothing, AnyCompiler),
    Spec("compress-mode", "compress-mode", Value, Compression),
    Spec("compiler-options", "Xcompiler", List, Forward(Tool::Host)),
    Spec("ptxas-options", "Xptxas", List, Forward(Tool::Ptxas)),
    Spec("cicc-options", "Xcicc", List, Forward(Tool::FrontEnd)),
    Spec("cudafe-options", "Xcudafe", List, Forward(Tool::FrontEnd)),
    Spec("fatbin-options", "Xfatbin", List, Forward(Tool::Fatbinary)),
    Spec("nvlink-options", "Xnvlink", List, Forward(Tool::Nvlink)),
    Spec("linker-options", "Xlinker", List, Forward(Tool::Other)),
    Spec("archive-options", "Xarchive", List, Forward(Tool::Other)),
    Spec("nvprune-options", "Xnvprune", List, Forward(Tool::Other)),
    Spec("tileiras-options", "Xtileiras", List, Forward(Tool::Other)),
    Spec("nvasm-options", "Xnvasm", List, Forward(Tool::Other)),
    Spec("nvdisasm-options", "Xnvdisasm", List, Forward(Tool::Other)),
    Spec("augment-host-linker-script", "aug-hls", Nothing, Plain),
    Spec("brief-diagnostics", "brief-diag", Value, Plain),
    Spec("compile-as-tools-patch", "astoolspatch", Nothing, Plain),
    Spec("concat", "concat", Nothing, Plain),
    Spec("cudadevrt", "cudadevrt", Value, Plain),
    Spec("debug", "g", Nothing, Plain),
    Spec("default-stream", "default-stream", Value, Plain),
    Spec("dependency-drive-prefix", "ddp", Value, Plain),
    Spec("device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", Value, Plain),
    Spec("device-stack-protector", "device-stack-protector", Value, Plain),
    Spec("diag-error", "diag-error", List, Plain),
    Spec("diag-suppress", "diag-suppress", List, Plain),
    Spec("diag-warn", "diag-warn", List, Plain),
    Spec("disable-warnings", "w", Nothing, Plain),
    Spec("display-error-number", "err-no", Nothing, Plain),
    Spec("dopt", "dopt", Value, Plain),
    Spec("drive-prefix", "dp", Value, Plain),
    Spec("enable-tile", "enable-tile", Nothing, Plain),
    Spec("entries", "e", List, Plain),
    Spec("expt-extended-lambda", "expt-extended-lambda", Nothing, Plain),
    Spec("expt-relaxed-constexpr", "expt-relaxed-constexpr", Nothing, Plain),
    Spec("extended-lambda", "extended-lambda", Nothing, Plain),
    Spec("extra-device-vectorization", "extra-device-vectorization", Nothing, Plain),
    Spec("fdevice-sanitize", "fdevice-sanitize", Value, Plain),
    Spec("fdevice-time-trace-granularity", "fdevice-time-trace-granularity", Value, Plain),
    Spec("fmad", "fmad", Value, Plain),
    Spec("fmax-errors", "fmax-errors", Value, Plain),
    Spec("force-cl-env-setup", "force-cl-env-setup", Nothing, Plain),
    Spec("forward-slash-prefix-opts", "forward-slash-prefix-opts", Nothing, Plain),
    Spec("forward-unknown-to-host-linker", "forward-unknown-to-host-linker", Nothing, Plain),
    Spec("frandom-seed", "frandom-seed", Value, Plain),
    Spec("ftemplate-backtrace-limit", "ftemplate-backtrace-limit", Value, Plain),
    Spec("ftemplate-depth", "ftemplate-depth", Value, Plain),
    Spec("ftz", "ftz", Value, Plain),
    Spec("gen-opt-lto", "gen-opt-lto", Nothing, Plain),
    Spec("generate-line-info", "lineinfo", Nothing, Plain),
    Spec("host-linker-script", "hls", Value, Plain),
    Spec("input-drive-prefix", "idp", Value, Plain),
    Spec("jobserver", "jobserver", Nothing, Plain),
    Spec("jump-table-density", "jtd", Value, Plain),
    Spec("keep-device-functions", "keep-device-functions", Nothing, Plain),
    Spec("m64", "m64", Nothing, Plain),
    Spec("machine", "m", Value, Plain),
    Spec("maxrregcount", "maxrregcount", Value, Plain),
    Spec("no-align-double", "no-align-double", Nothing, Plain),
    Spec("no-compress", "no-compress", Nothing, Plain),
    Spec("no-display-error-number", "no-err-no", Nothing, Plain),
    Spec("no-exceptions", "noeh", Nothing, Plain),
    Spec("no-host-device-initializer-list", "nohdinitlist", Nothing, Plain),
    Spec("no-host-device-move-forward", "nohdmoveforward", Nothing, Plain),
    Spec("Ofast-compile", "Ofc", Value, Plain),
    Spec("optimization-info", "opt-info", List, Plain),
    Spec("prec-div", "prec-div", Value, Plain),
    Spec("prec-sqrt", "prec-sqrt", Value, Plain),
    Spec("profile", "pg", Nothing, Plain),
    Spec("prune", "prune", Nothing, Plain),
    Spec("qpp-config", "qpp-config", Value, Plain),
    Spec("relocatable-ptx", "reloc-ptx", Nothing, Plain),
    Spec("resource-usage", "res-usage", Nothing, Plain),
    Spec("restrict", "restrict", Nothing, Plain),
    Spec("run-args", "run-args", List, Plain),
    Spec("safety-compatibility", "safety-compat", Nothing, Plain),
    Spec("sanitize", "sanitize", Value, Plain),
    Spec("shared", "shared", Nothing, Plain),
    Spec("simt-only", "simt-only", Nothing, Plain),
    Spec("skip-ptx-semantics-check", "skip-ptx-semantics-check", Nothing, Plain),
    Spec("source-in-ptx", "src-in-ptx", Nothing, Plain),
    Spec("split-compile", "split-compile", Value, Plain),
    Spec("split-compile-extended", "split-compile-extended", Value, Plain),
    Spec("static-global-template-stub", "static-global-template-stub", Value, Plain),
    Spec("stdlib", "stdlib", Value, Plain),
    Spec("target-directory", "target-dir", Value, Plain),
    Spec("tile-preview", "tile-preview", Value, Plain),
    Spec("use-local-env", "use-local-env", Nothing, Plain),
    Spec("use_fast_math", "use_fast_math", Nothing, Plain),
    Spec("utf-8", "utf-8", Nothing, Plain),
    Spec("version-ident", "dQ", Value, Plain),
    Spec("Wconversion", "Wconversion", Nothing, Plain),
    Spec("Wdefault-stream-launch", "Wdefault-stream-launch", Nothing, Plain),
    Spec("Werror", "Werror", List, Plain),
    Spec("Wext-lambda-captures-this", "Wext-lambda-captures-this", Nothing, Plain),
    Spec("Wmissing-launch-bounds", "Wmissing-launch-bounds", Nothing, Plain),
    Spec("Wno-deprecated-declarations", "Wno-deprecated-declarations", Nothing, Plain),
    Spec("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", Nothing, Plain),
    Spec("Wreorder", "Wreorder", Nothing, Plain),
];

/// The option that `word` spells, such as `-rdc` or `--relocatable-device-code`.
pub fn find(word: &str) -> Option<&'static Spec> {
    match word.strip_prefix("--") {
        Some(long) => OPTIONS.iter().find(|spec| spec.0 == long),
        None => {
            word.strip_prefix('-').and_then(|short| OPTIONS.iter().find(|spec| spec.1 == short))
        }
    }
}
