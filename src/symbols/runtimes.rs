//! The host compiler's run-time libraries. It would link them unasked, but Rust's linker is
//! another compiler, which adds none and may have older ones.

use std::path::{Path, PathBuf};

use super::nm::{Nm, Symbol, ask};
use crate::detect::{CargoFacts, Family, HostCompiler};
use crate::util::collect::CollectVec;

/// What the names of the C++ library start with.
const CXX: &str = "_Z __cxa_ __gxx_ __dynamic_cast __once_";

#[derive(Debug, Default)]
pub struct Runtimes {
    /// What the linker is to add: `-lNAME`, or the path of the host compiler's own copy.
    pub inputs: Vec<String>,
    pub warnings: Vec<String>,
    /// Whether one is not installed, which may have changed by the next build.
    pub is_lacking: bool,
}

pub fn find(
    undefined: &[&Symbol<'_>],
    nm: &Nm,
    host: &HostCompiler,
    cargo: &CargoFacts,
) -> Runtimes {
    let used = |prefixes: &str| -> Vec<&Symbol<'_>> {
        let fits = |symbol: &&Symbol<'_>| prefixes.split(' ').any(|it| symbol.name.starts_with(it));
        undefined.iter().copied().filter(fits).collect_vec()
    };
    let is_llvms = host.family == Family::Clang && used("GOMP_").is_empty();
    let openmp = if is_llvms { "omp" } else { "gomp" };
    let mut found = Runtimes::default();
    for (name, prefixes) in
        [(openmp, "GOMP_ GOACC_ __kmpc_ omp_"), ("atomic", "__atomic_"), ("stdc++", CXX)]
    {
        let (used, is_cxx) = (used(prefixes), prefixes == CXX);
        let chosen = cargo.cxx_library.as_deref().filter(|chosen| is_cxx && *chosen != name);
        if used.is_empty() || chosen.is_some_and(|chosen| !chosen.is_empty()) {
            continue;
        }
        let file = |compiler: &Path, flags: &[String], kind: &str| -> Option<PathBuf> {
            let path = ask(compiler, flags, &format!("-print-file-name=lib{name}.{kind}"))?;
            // A compiler that has no such file prints its bare name.
            Some(path).filter(|path| path.is_absolute())?.canonicalize().ok()
        };
        let own = |kind: &str| file(&host.program, &host.flags, kind);
        let (shared, linkers) =
            (own("so"), cargo.linker.as_ref().and_then(|it| file(it, &[], "so")));
        if is_cxx && chosen.is_none() && (linkers.is_none() || linkers == shared) {
            continue;
        }
        let archive = own("a");
        // Red Hat's `.so` is a linker script, which nm cannot read.
        let exports = shared.iter().chain(&archive).find_map(|library| nm.exports(library));
        // Without the library to ask, only the names that a compiler makes up are surely its.
        let is_its = |symbol: &&Symbol<'_>| match &exports {
            Some(exports) => exports.contains(symbol.name),
            None => !is_cxx && !symbol.name.starts_with("omp_"),
        };
        let needed: Vec<&Symbol<'_>> = used.into_iter().filter(is_its).collect_vec();
        let Some(Symbol { source, demangled, .. }) = needed.first() else { continue };
        let uses = format!("warning: `{source}` uses `{demangled}` of lib{name}");
        if chosen.is_some() {
            found.warnings.push(format!(
                "{uses}, which an empty CXXSTDLIB leaves out\n  hint: unless something else links it, unset CXXSTDLIB"
            ));
            continue;
        }
        let suffices = match linkers.as_ref().and_then(|library| nm.exports(library)) {
            Some(theirs) => needed.iter().all(|symbol| theirs.contains(symbol.name)),
            None => is_cxx || linkers.is_some() || cargo.linker.is_none() && exports.is_some(),
        };
        // A static copy needs no rpath, which the programs of dependent packages would not get.
        match archive.or(shared).filter(|_| !suffices) {
            None if suffices => found.inputs.extend((!is_cxx).then(|| format!("-l{name}"))),
            None => {
                found.is_lacking = true;
                found.warnings.push(format!(
                    "{uses}, which {host} does not have\n  hint: install it; on Debian and Ubuntu, clang's OpenMP is `libomp-dev`"
                ));
            }
            Some(library) => found.inputs.push(library.display().to_string()),
        }
    }
    found
}
