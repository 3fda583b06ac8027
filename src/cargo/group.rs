//! The order of a script's libraries on the linker's command line.
//!
//! GNU ld reads each library once, where it stands, and a later output may need it again. rustc
//! names a library only once, and refuses to move one that has modifiers. So an output whose needs
//! may lie behind it adds a linker script with a `GROUP` of all the libraries so far.

use std::path::Path;

use super::link::{WHOLE_ARCHIVE, run_path};
use crate::detect::CargoFacts;
use crate::error::Result;
use crate::util::collect::CollectVec;
use crate::util::files;
use crate::util::text::join;

/// What one output links.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Its lines for Cargo.
    pub directives: Vec<String>,
    /// The host compiler's libraries that it needs: `-lNAME`, or a path. Only the group names them,
    /// since the crate may do so too, with modifiers.
    pub runtimes: Vec<String>,
}

impl Links {
    /// What follows `rustc-link-lib=` in each directive.
    fn specs(&self) -> impl Iterator<Item = &str> {
        self.directives.iter().filter_map(|line| line.strip_prefix("rustc-link-lib="))
    }

    /// Whether a library such as `cublas` is linked, in any form. `nppi` stands for all its parts.
    pub fn has(&self, library: &str) -> bool {
        self.specs().filter_map(|spec| spec.rsplit('=').next()).any(|name| {
            let name = name.trim_start_matches("lib").trim_start_matches("cubuild-");
            let is_ending = |rest: &str| {
                let endings = ["_static", ".so", "-stub", "-lazy"];
                rest.is_empty() || endings.iter().any(|it| rest.starts_with(it))
            };
            name.strip_prefix(library).is_some_and(|rest| library == "nppi" || is_ending(rest))
        })
    }

    /// The directives that let a program find the shared ones among `runtimes`.
    pub fn run_paths(&self, cargo: &CargoFacts) -> Vec<String> {
        let shared = self.runtimes.iter().filter(|it| it.contains(".so") && !cargo.is_cross());
        shared.filter_map(|library| Path::new(library).parent()).flat_map(run_path).collect_vec()
    }

    /// The directives, with a group in `folder` if one is needed. `earlier` are the script's other
    /// outputs, by name; `calls_earlier` says whether this one uses those.
    pub fn ordered(
        &self,
        name: &str,
        folder: &Path,
        earlier: &[(&str, &Self)],
        calls_earlier: bool,
        cargo: &CargoFacts,
    ) -> Result<Vec<String>> {
        let mut lines = self.directives.clone();
        let is_archive_of = |name: &str, spec: &str| {
            spec.strip_suffix(name).is_some_and(|kind| ["static=", WHOLE_ARCHIVE].contains(&kind))
        };
        // rustc moves a library that is named again to the end.
        let stays_behind = |(other, links): &(&str, &Self)| {
            let is_moved = |spec: &str| !spec.contains(':') && self.specs().any(|own| own == spec);
            !links.runtimes.is_empty()
                || links
                    .specs()
                    .any(|spec| !is_moved(spec) && !is_archive_of(other, spec) && !is_lazy(spec))
        };
        // In an rlib, the runtime comes before the libraries that are not bundled with it.
        let is_needed = self.specs().any(|spec| spec.contains("-bundle"))
            || !self.runtimes.is_empty()
            || calls_earlier
            || self.specs().any(|spec| is_archive_of(name, spec))
                && earlier.iter().any(stays_behind);
        if !is_needed || cargo.target.contains("windows") {
            return Ok(lines);
        }
        let mut inputs: Vec<String> = Vec::new();
        for links in earlier.iter().map(|(_, links)| *links).chain([self]) {
            let runtimes = links.runtimes.iter().map(|input| match input.starts_with("-l") {
                true => input.clone(),
                false => format!("\"{input}\""),
            });
            for input in links.specs().filter_map(script_input).chain(runtimes) {
                if !inputs.contains(&input) {
                    inputs.push(input);
                }
            }
        }
        let group = format!("cubuild-{name}-group");
        files::publish(
            &folder.join(format!("lib{group}.a")),
            format!("GROUP({})\n", join(inputs, " ")),
        )?;
        lines.push(format!("rustc-link-search=native={}", folder.display()));
        // As a `dylib` it is not bundled, and comes after every rlib.
        lines.push(format!("rustc-link-lib=dylib={group}"));
        // The system's libraries follow it.
        let system = earlier.iter().flat_map(|(_, links)| links.specs()).chain(self.specs());
        let system = system.filter(|spec| !spec.contains('='));
        lines.extend(system.map(|name| format!("rustc-link-lib={name}")));
        Ok(lines)
    }
}

/// Stubs are linked whole, so their place does not matter.
fn is_lazy(spec: &str) -> bool {
    spec.contains("=cubuild-") && spec.contains("-lazy-")
}

/// A library as a linker script names it, unless it is one of the system's. gold takes no `-l:FILE` there.
fn script_input(spec: &str) -> Option<String> {
    Some(match spec.split_once('=').filter(|_| !is_lazy(spec))? {
        (kind, file) if kind.contains("+verbatim") => format!("\"{file}\""),
        // Only the C++ library has both forms under one name.
        (kind, name) if kind.starts_with("static") && name.ends_with("++") => {
            format!("\"lib{name}.a\"")
        }
        (_, name) => format!("-l{name}"),
    })
}
