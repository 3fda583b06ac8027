//! One archive's audit, through the cache.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::nm::{self, Nm, Symbol};
use super::{definitions, libraries, runtimes};
use crate::cache::{Cache, Part, Stamp, digest_of};
use crate::detect::{CargoFacts, Family, HostCompiler, Toolkit};
use crate::util::collect::CollectVec;

/// A static library, and what made it.
pub struct Archive<'a> {
    pub path: &'a Path,
    /// Each member's file name, and its source.
    pub members: Vec<(&'a str, &'a str)>,
    /// What tells its members and their compilers from any others.
    pub identity: Vec<String>,
    pub toolkit: &'a Toolkit,
    pub host: &'a HostCompiler,
    pub cargo: &'a CargoFacts,
}

/// What the symbols show. Each list is a text with an item on each line, as the cache holds it.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// Warnings with their hints, or the note that nothing could be audited.
    pub messages: String,
    /// The names that the archive defines, but for weak ones. They are demangled.
    pub strong: String,
    /// The weak ones.
    pub weak: String,
    /// Those that it uses and does not define.
    pub undefined: String,
    /// What the linker needs of the host compiler's libraries: `-lNAME`, or a path.
    pub runtimes: String,
    libraries: String,
}

impl Audit {
    pub(crate) fn of(archive: &Archive<'_>, cache: &Cache) -> Self {
        let Archive { members, host, cargo, .. } = archive;
        // Visual Studio has no `nm`, and its linker reports a name that is defined twice.
        if host.family == Family::Msvc {
            return Self::default();
        }
        let linker = cargo.linker.as_ref().map(|linker| (linker, Stamp::describe(linker)));
        let settings = (members, &host.program, &host.flags, linker, &cargo.cxx_library);
        let own = format!("audit {} {settings:?}", env!("CUBUILD_SOURCE_DIGEST"));
        let key = digest_of(archive.identity.iter().chain([&own]));
        let cached = cache.get(key).and_then(|parts| <[Part; 6]>::try_from(parts).ok());
        let lists = match cached {
            Some(parts) => parts.map(|part| part.text()),
            None => match read(archive) {
                Ok((lists, is_cacheable)) => {
                    if is_cacheable {
                        cache.put(key, &lists.each_ref().map(|list| Part::new("", list.as_str())));
                    }
                    lists
                }
                Err(why) => {
                    let name = archive.path.file_name().unwrap_or_default().display();
                    let messages = format!("note: the symbols of `{name}` are not audited: {why}");
                    return Self { messages, ..Self::default() };
                }
            },
        };
        let [messages, strong, weak, undefined, runtimes, libraries] = lists;
        Self { messages, strong, weak, undefined, runtimes, libraries }
    }

    /// Each of CUDA's libraries that is called, one of its functions, and a source that calls that.
    pub(crate) fn libraries(&self) -> impl Iterator<Item = [&str; 3]> {
        self.libraries.lines().filter_map(|line| line.splitn(3, ' ').collect_vec().try_into().ok())
    }
}

/// The fields of an [`Audit`] and whether they can be cached, or why there are none.
fn read(archive: &Archive<'_>) -> Result<([String; 6], bool), &'static str> {
    let (nm, listing) =
        Nm::open(archive.host, archive.path).ok_or("no `nm` reads it; install binutils")?;
    let sources: HashMap<&str, &str> = archive.members.iter().copied().collect();
    let symbols = nm::parse(&listing, &|member| sources.get(member).copied());
    let globals: Vec<&Symbol<'_>> = symbols.iter().filter(|it| it.is_global()).collect_vec();
    let defined: HashSet<&str> = globals.iter().map(|symbol| symbol.name).collect();
    let undefined: Vec<&Symbol<'_>> =
        symbols.iter().filter(|it| it.kind == 'U' && !defined.contains(it.name)).collect_vec();
    let runtimes = runtimes::find(&undefined, &nm, archive.host, archive.cargo);
    let warnings = [
        definitions::duplicates(&symbols),
        definitions::unreachable(&symbols, &undefined),
        runtimes.warnings,
    ];
    let names =
        |symbols: &[&Symbol<'_>]| symbols.iter().map(|it| it.demangled.into()).collect_vec();
    let (strong, weak): (Vec<&Symbol<'_>>, Vec<_>) = globals.iter().partition(|it| it.is_strong());
    let lists = [
        warnings.concat(),
        names(&strong),
        names(&weak),
        names(&undefined),
        runtimes.inputs,
        libraries::called(&undefined, archive.toolkit),
    ];
    Ok((lists.map(|list| list.join("\n")), !runtimes.is_lacking))
}
