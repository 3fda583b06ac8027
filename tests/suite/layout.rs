//! Imports between the files of `src` run one way.

mod imports;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use crate::support::{REPOSITORY, Sandbox};
use imports::{Imports, imports};

static SOURCE: LazyLock<Imports> = LazyLock::new(|| {
    let source = Path::new(REPOSITORY).join("src");
    let roots = ["lib.rs", "bin/cubuild/main.rs"];
    roots.into_iter().flat_map(|root| imports(&source, root)).collect()
});

/// The shortest way from `start` back to it, with `start` at both ends.
fn circle_through<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in imports[way[way.len() - 1]].keys().filter(|next| seen.insert(*next)) {
            let way = [&way[..], &[next]].concat();
            if next == start {
                return Some(way);
            }
            ways.push_back(way);
        }
    }
    None
}

/// A circle through each file that lies on one.
fn circles(imports: &Imports) -> Vec<String> {
    let mut found = BTreeMap::new();
    for circle in imports.keys().filter_map(|file| circle_through(imports, file)) {
        let step = |pair: &[&str]| format!(" -> {} ({})", pair[1], imports[pair[0]][pair[1]]);
        let text = circle[0].to_owned() + &circle.windows(2).map(step).collect::<String>();
        found.entry(BTreeSet::from_iter(circle)).or_insert(text);
    }
    found.into_values().collect()
}

/// Each import for which `is_wrong(from, to)` holds.
fn imports_where(imports: &Imports, is_wrong: impl Fn(&Path, &Path) -> bool) -> Vec<String> {
    let all = imports.iter().flat_map(|(from, to)| to.iter().map(move |to| (from, to)));
    all.filter(|(from, (to, _))| is_wrong(from.as_ref(), to.as_ref()))
        .map(|(from, (to, why))| format!("{from} -> {to} ({why})"))
        .collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(SOURCE["lib.rs"]["error.rs"], "`Error`");
    let circles = circles(&SOURCE);
    assert!(circles.is_empty(), "circles of imports:\n{}", circles.join("\n"));
}

#[test]
fn the_cache_knows_no_compiler_and_compiling_knows_no_analysis() {
    for (folder, banned) in [("cache", ["nvcc", "compile"]), ("compile", ["abi", "analyze"])] {
        for name in banned.iter().chain([&folder]) {
            assert!(SOURCE.keys().any(|file| Path::new(file).starts_with(name)), "no src/{name}");
        }
        let wrong = imports_where(&SOURCE, |from, to| {
            from.starts_with(folder) && banned.iter().any(|banned| to.starts_with(banned))
        });
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[test]
fn the_architecture_page_lists_the_source_in_the_order_of_its_imports() {
    let page = fs::read_to_string(Path::new(REPOSITORY).join("docs/architecture.md")).unwrap();
    let table = page.split_once("| In `src` |").unwrap().1.split("\n\n").next().unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let listed: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    for name in &listed {
        assert!(Path::new(REPOSITORY).join("src").join(name).exists(), "there is no src/{name}");
    }
    let row = |file: &Path| {
        let row = listed.iter().position(|name| file.starts_with(name));
        let only_exports = file == Path::new("lib.rs") || file == Path::new("internals.rs");
        row.or(only_exports.then_some(usize::MAX))
    };
    let lacking: Vec<&String> = SOURCE.keys().filter(|file| row(file.as_ref()).is_none()).collect();
    assert!(lacking.is_empty(), "the page lacks {lacking:?}");
    let upward = imports_where(&SOURCE, |from, to| row(from) < row(to));
    assert!(upward.is_empty(), "these import from a later row:\n{}", upward.join("\n"));
}

#[test]
fn a_planted_circle_is_found_however_it_is_spelled() {
    let circles_with = |back: &str| {
        let tree = Sandbox::new();
        tree.write("lib.rs", "mod a; mod b; pub use a::A as Exported;")
            .write("a/mod.rs", "mod top; pub use top::{A, top};")
            .write("a/top.rs", "use crate::b::B; pub struct A(B); pub fn top() {}")
            .write("b.rs", format!("pub struct B; {back}"));
        circles(&imports(&tree.dir(), "lib.rs"))
    };
    for (back, why) in [
        ("use crate::a::A;", "`A`"),
        ("use super::{a::{A as Other}};", "`A`"),
        ("fn f(_: crate::Exported) {}", "`A`"),
        ("use crate::a::{self}; fn f() { a::top() }", "`top`"),
        ("use crate::a::*; fn f() { top() }", "`top`"),
        ("fn f() { use crate::a::A; }", "`A`"),
        ("fn f() { println!(\"{:?}\", [crate::a::A::new()]) }", "`A`"),
        ("mod inner { fn f() { super::super::a::top() } }", "`top`"),
    ] {
        assert_eq!(circles_with(back), [format!("a/top.rs -> b.rs (`B`) -> a/top.rs ({why})")]);
    }
    for harmless in
        ["", "#[cfg(test)] mod tests { use crate::a::A; }", "/// [`crate::a::A`]\nfn f() {}"]
    {
        assert_eq!(circles_with(harmless), [""; 0]);
    }

    let tree = Sandbox::new();
    tree.write("lib.rs", "mod a; mod b;").write("a.rs", "pub struct A;");
    tree.write("b.rs", "impl Clone for crate::a::A {}");
    assert_eq!(circles(&imports(&tree.dir(), "lib.rs")), [""; 0]);
    tree.write("b.rs", "impl crate::a::A {}");
    let circle = "a.rs -> b.rs (the methods of `A`) -> a.rs (`impl A`)";
    assert_eq!(circles(&imports(&tree.dir(), "lib.rs")), [circle]);
}
