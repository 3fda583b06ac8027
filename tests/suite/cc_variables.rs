//! `CXXFLAGS`, `CFLAGS` and `CXXSTDLIB` do what they do in the crate `cc`.

use cubuild::Cudart;
use cubuild::internals::Libraries;
use cubuild::internals::detect::{Facts, Given, saved};

use crate::support::{REPOSITORY, Sandbox};

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn quotes_reach_the_compiler_unless_they_group() {
    let sandbox = Sandbox::new();
    let checks = "#include \"a.h\"\n\
        static_assert(sizeof(NAME) == 2 && LETTER == 'y' && END == '\\n' && sizeof(TWO) == 4, \"\");\n";
    sandbox.write("my headers/a.h", "").write("a.cpp", checks).write("b.cu", checks);
    sandbox.write("c.c", checks.replace("static_assert", "_Static_assert"));
    let flags = r#"-DNAME="x" -DLETTER='y' -DEND='\n' -I"my headers" '-DTWO="a b"'"#;
    let compile = sandbox.cubuild("compile a.cpp b.cu c.c --emit lib --archs 80-real -o out");
    compile.env("CXXFLAGS", flags).env("HOST_CFLAGS", flags).ok();
}

#[test]
fn the_cxx_library_is_the_one_that_is_named() {
    let path = format!("{REPOSITORY}/tests/data/facts-1.json");
    let Facts { mut cargo, candidates, .. } =
        saved::open(path.as_ref(), &Given::default()).unwrap();
    let toolkit = candidates[0].toolkit.as_ref().unwrap();
    let wanted = Libraries {
        own: Some("k"),
        rdc: false,
        cudart: Cudart::None,
        others: &[],
        lazy: &[],
        whole_archive: false,
        rpath: true,
    };
    for (name, is_static, expected) in [
        (None, false, "stdc++ "),
        (Some("c++"), false, "c++ "),
        (Some(""), true, ""),
        (None, true, "static:-bundle=stdc++ "),
        (Some("static=c++"), true, "static=c++ "),
    ] {
        (cargo.cxx_library, cargo.static_cxx_library) = (name.map(str::to_owned), is_static);
        let lines = wanted.directives("out".as_ref(), toolkit, &cargo, &[]).unwrap();
        let linked = lines.iter().filter_map(|line| line.strip_prefix("rustc-link-lib="));
        assert_eq!(Vec::from_iter(linked).join(" "), format!("static=k {expected}dl rt pthread"));
    }
}
