//! Kernel instances that each side names in its own way, and that still meet.
//!
//! nvcc registers an instance by compiling the device's spelling of its arguments with the host's
//! text. So `k<Pair::Stored>` serves a launch of `k<Pair>` if the host has `using Stored = Pair`.

use std::collections::{BTreeSet, HashMap};

use super::mismatch::unmatched;
use crate::abi::host_view::HostView;
use crate::abi::signature::{Signatures, base_name};
use crate::util::collect::CollectVec;

const QUESTION: &str = "cubuild_means";
/// Deeper arguments are left as they are, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 64;

/// The devices' instances that may be the host's under another name.
pub struct Spellings<'a> {
    instances: Vec<&'a str>,
    /// The types among their template arguments, at any depth.
    types: Vec<String>,
}

impl<'a> Spellings<'a> {
    /// `None` if every launch has its instance, or no instance at all.
    pub fn in_doubt(of_host: &Signatures, of_devices: &'a [Signatures]) -> Option<Self> {
        let mut instances = BTreeSet::new();
        for device in of_devices {
            let lacking: BTreeSet<&str> =
                unmatched(of_host, device).iter().map(|kernel| base_name(&kernel.name)).collect();
            let spare = unmatched(device, of_host).into_iter().map(|kernel| kernel.name.as_str());
            instances.extend(spare.filter(|name| lacking.contains(base_name(name))));
        }
        let mut types = BTreeSet::new();
        for name in &instances {
            replace_arguments(name, 0, &mut |argument| {
                types.extend(is_named_type(argument).then(|| argument.to_owned()));
                None
            });
        }
        (!types.is_empty()).then(|| Self {
            instances: instances.into_iter().collect_vec(),
            types: types.into_iter().collect_vec(),
        })
    }

    /// Has the compiler name a kernel after what each type is on the host.
    pub fn ask(&self, view: &mut HostView) {
        let kernel = format!("__attribute__((global)) void {QUESTION}");
        view.declare(&format!("template <int, class> {kernel}() {{}}"));
        for (index, ty) in self.types.iter().enumerate() {
            let ty = ty.replace("{anonymous}::", "");
            view.ask(
                &format!("spelling-{index}"),
                &format!("template {kernel}<{index}, {ty} >();"),
            );
        }
    }

    /// Gives each of the host's instances the name under which the devices have it.
    pub fn rename(&self, of_host: &mut Signatures, answers: &Signatures) {
        let mut meanings = HashMap::new();
        for kernel in &answers.kernels {
            let answer = || {
                let arguments = kernel.name.strip_prefix(QUESTION)?.strip_prefix('<')?;
                let (index, meaning) = arguments.strip_suffix('>')?.split_once(", ")?;
                Some((self.types.get(index.parse::<usize>().ok()?)?.as_str(), meaning))
            };
            meanings.extend(answer());
        }
        // A type that could not be asked about, as with a null pointer spelled `0`, goes by its parts.
        let on_host = |name: &&'a str| {
            (replace_arguments(name, 0, &mut |argument| meanings.get(argument).copied()), *name)
        };
        let names: HashMap<String, &str> = self.instances.iter().map(on_host).collect();
        for kernel in &mut of_host.kernels {
            if let Some(name) = names.get(&kernel.name) {
                (*name).clone_into(&mut kernel.name);
            }
        }
    }
}

/// `name` with each template argument replaced by what `by` gives, or else treated likewise.
fn replace_arguments<'a>(
    name: &str,
    level: usize,
    by: &mut dyn FnMut(&str) -> Option<&'a str>,
) -> String {
    let (mut text, mut start, mut depth) = (String::new(), 0, 0_usize);
    for (at, c) in name.char_indices().filter(|_| level < MAX_DEPTH) {
        let ends_argument = depth == 1 && matches!(c, ',' | '>');
        if ends_argument {
            let argument = name[start..at].trim_start();
            text += &name[start..at - argument.len()];
            text += &by(argument)
                .map_or_else(|| replace_arguments(argument, level + 1, by), str::to_owned);
            text.push(c);
            start = at + 1;
        } else if depth == 0 && c == '<' {
            text += &name[start..=at];
            start = at + 1;
        }
        match c {
            '<' => depth += 1,
            '(' | '{' if depth > 0 => depth += 1,
            '>' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text + &name[start..]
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
    fn arguments_are_replaced_at_any_depth() {
        let replaced =
            |name| super::replace_arguments(name, 0, &mut |each| (each == "a::b").then_some("X"));
        assert_eq!(replaced("k<B<a::b, 0>::c<a::b>, a::b>"), "k<B<X, 0>::c<X>, X>");
        for same in ["a::b", "{anonymous}::k<int (*)(a::b, f), 8>", "k<a::b", "k>,<é, >"] {
            assert_eq!(replaced(same), same);
        }
    }
}
