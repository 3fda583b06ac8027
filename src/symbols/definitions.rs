//! Names that an archive defines twice, or where other sources cannot reach them.

use std::collections::{HashMap, HashSet};

use super::nm::Symbol;
use crate::util::collect::CollectVec;
use crate::util::text::{join, truncate};

/// Two sources, and the names that are at fault between them.
type Group<'a> = ([&'a str; 2], Vec<&'a str>);

/// Groups each pair of symbols by its sources: a file and its stub share every function.
fn groups<'a>(pairs: Vec<[&Symbol<'a>; 2]>) -> Vec<Group<'a>> {
    let (mut groups, mut places) = (Vec::<Group<'a>>::new(), HashMap::new());
    for [first, second] in pairs {
        let sources = [first.source, second.source];
        let place = *places.entry(sources).or_insert_with(|| {
            groups.push((sources, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(second.demangled);
    }
    groups
}

/// The first few of `names`, for a message.
pub fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 3;
    let mut names = names.to_vec();
    // A constructor has two symbols.
    names.dedup();
    let text = join(names.iter().take(SHOWN).map(|name| format!("`{}`", truncate(name))), ", ");
    if names.len() > SHOWN { format!("{text} and {} more", names.len() - SHOWN) } else { text }
}

/// A linker takes the first member that defines a name, and looks no further.
pub fn duplicates(symbols: &[Symbol<'_>]) -> Vec<String> {
    let mut firsts: HashMap<&str, &Symbol<'_>> = HashMap::new();
    let (mut strong, mut weak) = (Vec::new(), Vec::new());
    for symbol in symbols.iter().filter(|symbol| symbol.is_global()) {
        let first = firsts.entry(symbol.name).or_insert(symbol);
        if first.source != symbol.source && symbol.is_strong() {
            if first.is_strong() {
                strong.push([*first, symbol]);
            } else if first.kind == 'W' {
                weak.push([*first, symbol]);
                *first = symbol;
            }
        }
    }
    let strong = groups(strong).into_iter().map(|([first, second], names)| {
        format!(
            "warning: `{first}` and `{second}` both define {}, so a program gets the first one's or does not link\n  \
             hint: leave one source out, or rename the definition; one in a shared header needs `inline` or `static`",
            some_of(&names)
        )
    });
    let weak = groups(weak).into_iter().map(|([first, second], names)| {
        format!(
            "warning: the weak definition of {} in `{first}` can hide the one in `{second}`\n  \
             hint: list `{second}` before `{first}`",
            some_of(&names)
        )
    });
    strong.chain(weak).collect_vec()
}

/// Without `rdc`, the host's side of a device variable is local to its source. Since CUDA 13, so
/// is the stub of a kernel template.
pub fn unreachable<'a>(symbols: &[Symbol<'a>], undefined: &[&Symbol<'a>]) -> Vec<String> {
    // A plain `static` function has another mangled name than an external one, and a C one has none.
    let kernels: fn(&Symbol<'a>) -> Option<&'a str> =
        |it| it.name.starts_with("_Z").then_some(it.name);
    let variables: fn(&Symbol<'a>) -> Option<&'a str> = |it| Some(it.demangled);
    let mut warnings = Vec::new();
    for (registers, kinds, key, what, fix) in [
        (
            "Function",
            "t",
            kernels,
            "a kernel template",
            "add the flag `-static-global-template-stub=false`",
        ),
        (
            "Var ManagedVar",
            "bd",
            variables,
            "a device variable",
            "move that code to the variable's source",
        ),
    ] {
        let is_registry = |it: &&Symbol<'a>| {
            it.name
                .strip_prefix("__cudaRegister")
                .is_some_and(|rest| registers.split(' ').any(|it| it == rest))
        };
        let owners: HashSet<&str> =
            symbols.iter().filter(is_registry).map(|it| it.source).collect();
        let locals =
            symbols.iter().filter(|it| kinds.contains(it.kind) && owners.contains(it.source));
        let locals: HashMap<&str, &Symbol<'_>> =
            locals.filter_map(|it| Some((key(it)?, it))).collect();
        let pairs = undefined.iter().filter_map(|used| Some([*used, *locals.get(key(used)?)?]));
        for ([user, owner], names) in groups(pairs.collect_vec()) {
            warnings.push(format!(
                "warning: `{user}` uses {} of `{owner}`, but nvcc keeps {what} private to its source, so that will not link\n  \
                 hint: {fix}, or set `rdc(true)` or `--rdc`",
                some_of(&names)
            ));
        }
    }
    warnings
}
