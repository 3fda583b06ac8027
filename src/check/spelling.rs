//! Kernel instances that each side names in its own way, and that still meet.
//!
//! nvcc registers an instance by compiling the device's spelling of its arguments with the host's
//! text. So `k<Pair::Stored>` serves a launch of `k<Pair>` if the host has `using Stored = Pair`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::host_view::HostView;
use super::mismatch::{stem, unmatched};
use crate::signature::Signatures;

const QUESTION: &str = "cubuild_means";

/// The devices' instances that may be the host's under another name.
pub struct Spellings<'a> {
    instances: Vec<&'a str>,
    /// The types among their template arguments.
    types: Vec<&'a str>,
}

impl<'a> Spellings<'a> {
    /// `None` if every launch has its instance, or no instance at all.
    pub fn in_doubt(of_host: &Signatures, of_devices: &'a [Signatures]) -> Option<Self> {
        let mut instances = BTreeSet::new();
        for device in of_devices {
            let lacking: BTreeSet<&str> =
                unmatched(of_host, device).iter().map(|kernel| stem(&kernel.name)).collect();
            let spare = unmatched(device, of_host).into_iter().map(|kernel| kernel.name.as_str());
            instances.extend(spare.filter(|name| lacking.contains(stem(name))));
        }
        let arguments = instances.iter().filter_map(|name| split(name)).flat_map(|(_, all)| all);
        let types: BTreeSet<&str> = arguments.filter(|argument| is_named_type(argument)).collect();
        (!types.is_empty()).then(|| Self {
            instances: instances.into_iter().collect(),
            types: types.into_iter().collect(),
        })
    }

    /// Has the compiler name a kernel after what each type is on the host. Those that its earlier
    /// complaints, `refused`, are about are left out.
    pub fn ask(&self, view: &mut HostView, refused: &str) {
        let kernel = format!("__attribute__((global)) void {QUESTION}");
        let _ = writeln!(view.appendix, "template <int, class> {kernel}() {{}}");
        for (index, ty) in self.types.iter().enumerate() {
            let file = format!("<cubuild-spelling-{index}>");
            if !refused.contains(&file) {
                let ty = ty.replace("{anonymous}::", "");
                let _ =
                    writeln!(view.appendix, "# 1 \"{file}\"\ntemplate {kernel}<{index}, {ty} >();");
            }
        }
    }

    /// Gives each of the host's instances the name under which the devices have it.
    pub fn rename(&self, of_host: &mut Signatures, answers: &Signatures) {
        let answer = |name| match split(name)? {
            (QUESTION, arguments) => Some((
                *self.types.get(arguments.first()?.parse::<usize>().ok()?)?,
                *arguments.get(1)?,
            )),
            _ => None,
        };
        let meanings: BTreeMap<&str, &str> =
            answers.kernels.iter().filter_map(|kernel| answer(&kernel.name)).collect();
        let on_host = |name: &&'a str| {
            let (template, arguments) = split(name)?;
            let meant = arguments.iter().map(|each| *meanings.get(each).unwrap_or(each));
            Some((format!("{template}<{}>", meant.collect::<Vec<_>>().join(", ")), *name))
        };
        let names: BTreeMap<String, &str> = self.instances.iter().filter_map(on_host).collect();
        for kernel in &mut of_host.kernels {
            if let Some(name) = names.get(&kernel.name) {
                (*name).clone_into(&mut kernel.name);
            }
        }
    }
}

/// An instance's template and its arguments.
fn split(name: &str) -> Option<(&str, Vec<&str>)> {
    let (template, list) = name.strip_suffix('>')?.split_once('<')?;
    let mut depth = 0_usize;
    let arguments = list.split(|c: char| {
        match c {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    });
    Some((template, arguments.map(str::trim).collect()))
}

/// Values mean the same on both sides, and a lambda has no name to ask by.
fn is_named_type(argument: &str) -> bool {
    let spelled = argument.replace("{anonymous}::", "");
    spelled.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !spelled.contains(['{', '\''])
        && !matches!(argument, "true" | "false" | "nullptr")
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_are_split_at_the_top_level() {
        let (template, arguments) = super::split("a::k<B<c, 1>::d, int (*)(e, f), 8>").unwrap();
        assert_eq!((template, arguments), ("a::k", vec!["B<c, 1>::d", "int (*)(e, f)", "8"]));
        assert_eq!(super::split("plain"), None);
    }
}
