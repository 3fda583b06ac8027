//! Holds declared records against the host compiler, on the source itself.
//!
//! Their members come from CUDA's front end, which knows no host flag and no C:
//! `char bytes[sizeof(Mode)]` has one length there, and another under `-fshort-enums`.

use std::collections::HashSet;
use std::fmt::Write;

use crate::abi::identifiers::{CXX_KEYWORDS, is_listed};
use crate::abi::signature::{Record, Records, Type, base_name, is_toolkit_type};
use crate::util::collect::CollectVec;

/// A compiler may stop after a few errors.
const MAX_RUNS: usize = 6;

/// Stands for the number of rejections of a record whose layout differs.
const DIFFERS: usize = 3;

/// The records that the host compiler lays out in another way. Those that cannot be named to it,
/// such as a template over an enumerator, are among them if the front end `is_in_doubt`.
/// `compile` checks code after the source, and returns the errors.
pub fn unconfirmed(
    records: &Records,
    is_c: bool,
    is_in_doubt: &dyn Fn() -> bool,
    compile: &dyn Fn(&str) -> Result<(), String>,
) -> Vec<String> {
    // Each with how often it was rejected. An unnamed one is checked with the record that holds it.
    let mut all = Vec::new();
    for (name, record) in
        records.iter().filter(|(it, _)| !it.contains("::{") && !it.starts_with("_Complex"))
    {
        all.extend(record.layout.map(|layout| (name, record, layout, 0)));
    }
    for _ in 0..MAX_RUNS {
        let mut code = String::new();
        for (id, (name, record, layout, tries)) in all.iter().enumerate().filter(|(_, it)| it.3 < 2)
        {
            // The name is a tag or a typedef's, and only the compiler knows which.
            let keyword = if record.is_union { "union" } else { "struct" };
            let keyword = if is_c == (*tries == 0) { keyword } else { "" };
            let ty = if is_c {
                in_c(base_name(name)).to_owned()
            } else {
                format!("::{name}").replace("{anonymous}::", "")
            };
            // A null pointer among template arguments is demangled as 0.
            let ty = if *tries == 0 { ty } else { ty.replace(", 0>", ", nullptr>") };
            let (own, mut test) = (format!("cubuild_t{id}"), String::new());
            let _ = write!(
                test,
                "sizeof({own}) == {} && __alignof({own}) == {}",
                layout.size, layout.align
            );
            if !is_toolkit_type(name) {
                members(records, record, &own, is_c, ("", 0), &mut test);
            }
            let _ = writeln!(
                code,
                "#line 1 \"<cubuild-{id}>\"\ntypedef {keyword} {ty} {own}; typedef char {own}_answer[{test} ? 2 : 1];\n\
                 #line 1 \"<cubuild-differs-{id}>\"\ntypedef char {own}_holds[sizeof({own}_answer) == 2 ? 1 : -1];"
            );
        }
        let Some(Err(errors)) = (!code.is_empty()).then(|| compile(&code)) else {
            all.retain(|it| it.3 >= 2);
            break;
        };
        let id = |rest: &str| rest.split_once('>')?.0.parse::<usize>().ok();
        let ids =
            |start| -> HashSet<usize> { errors.split(start).skip(1).filter_map(id).collect() };
        let (rejected, differing) = (ids("<cubuild-"), ids("<cubuild-differs-"));
        if rejected.is_empty() && differing.is_empty() {
            break;
        }
        for (id, each) in all.iter_mut().enumerate() {
            if rejected.contains(&id) {
                each.3 += 1;
            } else if differing.contains(&id) {
                each.3 = DIFFERS;
            }
        }
    }
    if all.iter().any(|it| it.3 != DIFFERS) && !is_in_doubt() {
        all.retain(|it| it.3 == DIFFERS);
    }
    all.into_iter().map(|it| it.0.clone()).collect_vec()
}

/// Adds the place and size of each member of `record`, which is at `path` and `start` in `own`.
fn members(
    records: &Records,
    record: &Record,
    own: &str,
    is_c: bool,
    (path, start): (&str, u64),
    test: &mut String,
) {
    for field in &record.fields {
        let name = if is_c { in_c(&field.name) } else { &field.name };
        let (mut member, offset) = (format!("{path}{name}"), start + field.offset);
        // A base and an anonymous member have no name to ask by.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_spread = matches!((&field.ty, stem), (Type::Record(_), "base" | "member"));
        if !is_spread {
            let _ = write!(test, " && __builtin_offsetof({own}, {member}) == {offset}");
            // A reference reads as a pointer, and has the size of what it refers to.
            if let Some(layout) =
                field.ty.layout(records).filter(|_| !matches!(field.ty, Type::Pointer { .. }))
            {
                let _ = write!(test, " && sizeof((({own} *)0)->{member}) == {}", layout.size);
            }
        }
        let mut ty = &field.ty;
        while let Type::Array { of, .. } = ty {
            (ty, member) = (of, member + "[0]");
        }
        if let Some(inner) =
            ty.held().filter(|it| it.contains("::{")).and_then(|it| records.get(it))
        {
            let path = if is_spread { path } else { &(member + ".") };
            members(records, inner, own, is_c, (path, offset), test);
        }
    }
}

/// `name` without the `_` that a keyword of C++ was given.
fn in_c(name: &str) -> &str {
    name.strip_suffix('_').filter(|word| is_listed(&[CXX_KEYWORDS], word)).unwrap_or(name)
}
