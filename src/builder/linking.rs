//! What a static library's symbols mean for its program, beside the script's other outputs.

use std::collections::HashSet;

use super::destination::Destination;
use crate::cargo::{Directives, Links};
use crate::detect::CargoFacts;
use crate::error::Result;
use crate::symbols::Audit;
use crate::util::collect::CollectVec;
use crate::util::text::{join, truncate};

/// One output of a script, as the linker will see it.
pub(super) struct Linked {
    name: String,
    links: Links,
    audit: Audit,
}

impl Linked {
    /// `functions` are the host API's, which are known where the symbols are not.
    pub fn new(name: &str, directives: Vec<String>, audit: &Audit, functions: &[String]) -> Self {
        let runtimes = audit.runtimes.lines().map(str::to_owned).collect_vec();
        let mut audit = audit.clone();
        if audit.strong.is_empty() && audit.weak.is_empty() {
            audit.strong = functions.join("\n");
        }
        Self { name: name.to_owned(), links: Links { directives, runtimes }, audit }
    }

    /// Tells Cargo what to link, and warns of what will go wrong.
    pub fn tell(
        &self,
        earlier: &[&Self],
        to: &Destination,
        cargo: &CargoFacts,
        rpath: bool,
        directives: &mut Directives,
    ) -> Result<()> {
        let Self { name, links, audit } = self;
        let mut calls_earlier = false;
        for Self { name: other, audit: theirs, .. } in earlier {
            let mut defined: HashSet<&str> = theirs.strong.lines().collect();
            if let Some(shared) = audit.strong.lines().find(|symbol| defined.contains(symbol)) {
                directives.warn(&format!(
                    "the libraries `{other}` and `{name}` both define `{}`, and every call gets the same one; \
                     if they differ, give each its own name",
                    truncate(shared)
                ));
            }
            defined.extend(theirs.weak.lines());
            calls_earlier |= audit.undefined.lines().any(|symbol| defined.contains(symbol));
        }
        for [library, function, source] in audit.libraries() {
            if !links.has(library) && !earlier.iter().any(|other| other.links.has(library)) {
                let fix = match library {
                    "nppi" => "`link` the part of NPP that has it, such as `nppial`".to_owned(),
                    "nvidia-ml" => "add `link(\"nvml\")`".to_owned(),
                    _ => format!("add `link(\"{library}\")`"),
                };
                directives.warn(&format!(
                    "warning: `{source}` calls `{function}`, and `{name}` does not link its library\n  \
                     hint: unless another crate links it, {fix}"
                ));
            }
        }
        let earlier: Vec<_> =
            earlier.iter().map(|other| (&*other.name, &other.links)).collect_vec();
        let folder = to.product_folder().join("link");
        directives.extend(links.ordered(name, &folder, &earlier, calls_earlier, cargo)?);
        directives.extend(if rpath { links.run_paths(cargo) } else { Vec::new() });
        Ok(())
    }
}

/// Outside Cargo, the link is the user's.
pub(super) fn note_for_own_link(name: &str, audit: &Audit) -> Option<String> {
    let flags = audit.libraries().map(|[library, ..]| match library {
        "nppi" => "NPP".to_owned(),
        _ => format!("`-l{library}`"),
    });
    let needs = join(flags.chain(audit.runtimes.lines().map(|input| format!("`{input}`"))), ", ");
    (!needs.is_empty())
        .then(|| format!("note: a program that uses `{name}` must also link {needs}"))
}
