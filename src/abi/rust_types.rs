//! The crate's own Rust types, which stand for C++ ones.

use std::fmt::{self, Write};

use super::signature::Layout;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{nearest, truncate};

/// The 16-bit floats, in C++ and in Rust.
pub const HALVES: [(&str, &str); 2] = [("__half", "F16"), ("__nv_bfloat16", "Bf16")];

/// C++ names, each with a Rust type. The last for a name counts.
#[derive(Clone, Debug, Default)]
pub struct RustTypes(pub Vec<(String, String)>);

impl RustTypes {
    pub fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|(cpp, rust)| check_rust_type(cpp, rust))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(cpp, _)| same_name(cpp, name)).map(|(_, rust)| rust.as_str())
    }

    /// A warning for each name that `setter` was given, and that no `user` has among its `known` types.
    pub fn unused(&self, known: &[&str], setter: &str, user: &str) -> Vec<String> {
        let known = || known.iter().copied().chain(HALVES.map(|(cpp, _)| cpp));
        let unused = self.0.iter().filter(|(cpp, _)| !known().any(|name| same_name(name, cpp)));
        let warning = |(cpp, _): &(String, String)| {
            let near = nearest(cpp, known())
                .map_or(String::new(), |name| format!("; did you mean `{name}`?"));
            format!("`{setter}` names `{}`, which no {user} uses{near}", truncate(cpp))
        };
        unused.map(warning).collect_vec()
    }
}

/// Writes `name` as an alias of `rust`, and asserts that it has the layout of `cpp`.
pub fn write_alias(
    out: &mut dyn Write,
    cpp: &str,
    name: &str,
    rust: &str,
    layout: Layout,
) -> fmt::Result {
    let Layout { size, align } = layout;
    let message =
        format!("`{rust}` stands for `{cpp}`, so it needs size {size} and alignment {align}");
    writeln!(
        out,
        "
/// The C++ type `{cpp}`.
pub type {name} = {rust};
const _: () = {{
    const fn is_copy<T: Copy>() {{}}
    is_copy::<{name}>();
    let layout = (::core::mem::size_of::<{name}>(), ::core::mem::align_of::<{name}>());
    assert!(layout.0 == {size} && layout.1 == {align}, \"{{}}\", {message:?});
}};"
    )
}

fn same_name(a: &str, b: &str) -> bool {
    a.split_whitespace().flat_map(str::chars).eq(b.split_whitespace().flat_map(str::chars))
}

/// A path, with generic arguments or as an array's element, and nothing that could end the item.
fn check_rust_type(cpp: &str, rust: &str) -> Result<()> {
    let mut depth = 0u32;
    let allowed = |c: char| match c {
        '[' => depth.checked_add(1).map(|deeper| depth = deeper).is_some(),
        ']' => depth.checked_sub(1).map(|shallower| depth = shallower).is_some(),
        ';' => depth > 0,
        _ => c.is_alphanumeric() || "_:<>, ".contains(c),
    };
    if rust.chars().all(allowed) && !rust.trim().is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("`{}` is not the path of a Rust type", truncate(rust)))
        .detail("given for", format!("`{}`", truncate(cpp)))
        .hint("write it like `half::bf16`, `crate::field::Fr` or `[u64; 4]`"))
}
