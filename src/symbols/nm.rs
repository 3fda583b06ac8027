//! Asks `nm` for the symbols of a library.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::detect::HostCompiler;
use crate::util::process;

/// A symbol of one member of an archive.
#[derive(Debug)]
pub struct Symbol<'a> {
    /// The source of that member.
    pub source: &'a str,
    /// As the linker knows it.
    pub name: &'a str,
    pub demangled: &'a str,
    /// nm's letter, such as `T` or `U`.
    pub kind: char,
}

impl Symbol<'_> {
    /// Whether it is a definition that no other may repeat.
    pub fn is_strong(&self) -> bool {
        // Compilers add these to the user's, and some are merged although nm calls them strong.
        let is_generated = || {
            self.name.contains("__device_stub__")
                || ["__odr_asan", "__x86", "__llvm_"].iter().any(|it| self.name.starts_with(it))
        };
        "TDBRGSi".contains(self.kind) && !is_generated()
    }

    /// Whether it is a definition that other members can use.
    pub fn is_global(&self) -> bool {
        "TDBRGSiWVCu".contains(self.kind)
    }
}

/// The `nm` that reads one compiler's objects.
pub struct Nm(PathBuf);

impl Nm {
    /// Finds one that reads `archive`. Returns its listing too: plain, and demangled.
    pub fn open(host: &HostCompiler, archive: &Path) -> Option<(Self, [String; 2])> {
        let own = ask(&host.program, &host.flags, "-print-prog-name=nm");
        own.into_iter().chain(["nm".into(), "llvm-nm".into()]).map(Self).find_map(|nm| {
            let listing = [nm.list(&[], archive)?, nm.list(&["-C"], archive)?];
            Some((nm, listing))
        })
    }

    fn list(&self, options: &[&str], file: &Path) -> Option<String> {
        // POSIX's format, unsorted.
        let mut command = Command::new(&self.0);
        process::run(command.env("LC_ALL", "C").args(["-P", "-p"]).args(options).arg(file)).ok()
    }

    /// The names that a shared or static library defines.
    pub fn exports(&self, library: &Path) -> Option<HashSet<String>> {
        let table = if library.extension()? == "a" { "-g" } else { "-D" };
        let listing = self.list(&[table, "--defined-only"], library)?;
        Some(
            listing
                .lines()
                .filter_map(|line| line.split([' ', '@']).next())
                .map(Into::into)
                .collect(),
        )
    }
}

/// The path that a compiler prints for an option such as `-print-file-name=libm.so`.
pub fn ask(compiler: &Path, flags: &[String], option: &str) -> Option<PathBuf> {
    let answer =
        process::probe(Command::new(compiler).args(flags).arg(option), Duration::from_secs(60));
    Some(answer.ok()?.lines().next()?.into())
}

/// The symbols of the members that `source_of` knows, in the archive's order.
pub fn parse<'a>(
    [plain, demangled]: &'a [String; 2],
    source_of: &dyn Fn(&str) -> Option<&'a str>,
) -> Vec<Symbol<'a>> {
    let (mut symbols, mut member) = (Vec::new(), None);
    for (line, twin) in plain.lines().zip(demangled.lines()) {
        if let Some(heading) = line.strip_suffix(':') {
            // `libk.a[a.o]:`, or LLVM's `a.o:`.
            member = heading.trim_end_matches(']').rsplit('[').next().and_then(source_of);
        } else if let (Some(source), Some((name, rest))) = (member, line.split_once(' '))
            && let [kind, b' ', ..] | [kind] = rest.as_bytes()
        {
            let demangled = twin.strip_suffix(rest).map_or(name, str::trim_end);
            symbols.push(Symbol { source, name, demangled, kind: char::from(*kind) });
        }
    }
    symbols
}
