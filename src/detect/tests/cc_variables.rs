//! The variables that are read as the crate `cc` reads them.

use proptest::prelude::*;

use super::*;
use crate::detect::{CargoFacts, Facts};
use crate::testing::seeded;

fn cargo(machine: &Fake) -> CargoFacts {
    Facts::begin(machine).unwrap().cargo
}

#[test]
fn quotes_stay_unless_they_hold_white_space() {
    for (line, expected) in [
        (r#"-DA="x"  -DB='y' -DC="""#, &[r#"-DA="x""#, "-DB='y'", r#"-DC="""#][..]),
        (r#"-DA='\n' -DB="a\"b" -Ia\b"#, &[r"-DA='\n'", r#"-DB="a\"b""#, r"-Ia\b"]),
        ("-DA=1'000 -DB=2'000\t-I/it's", &["-DA=1'000", "-DB=2'000", "-I/it's"]),
        (r#"-I"/a b"/c '-DA="x y"' -DB="z""#, &["-I/a b/c", r#"-DA="x y""#, r#"-DB="z""#]),
        (r#"-DA="\"x y\"" -I/it's -I'é f'"#, &[r#"-DA="x y""#, "-I/it's", "-Ié f"]),
    ] {
        let facts = cargo(&Fake::linux().set("CXXFLAGS", line).set("CFLAGS", line));
        assert_eq!(facts.cxx_flags, expected);
        assert_eq!(facts.c_flags, expected);
    }
    let windows = Fake::windows().set("CXXFLAGS", r#"/I"C:\a b\" /IC:\c"#);
    assert_eq!(cargo(&windows).cxx_flags, [r"/IC:\a b\", r"/IC:\c"]);
}

#[test]
fn shell_quoting_is_there_on_request() {
    let machine = Fake::linux().set("CXXFLAGS", r#"-DA=\"x\" -I"b""#);
    let flags = |value| cargo(&machine.clone().set("CC_SHELL_ESCAPED_FLAGS", value)).cxx_flags;
    assert_eq!(flags("1"), [r#"-DA="x""#, "-Ib"]);
    assert_eq!(flags("0"), [r#"-DA=\"x\""#, r#"-I"b""#]);
}

#[test]
fn flags_add_up_and_the_strongest_library_wins() {
    let (mut machine, mut flags) = (cross().set("HOST_CXXFLAGS", "x"), Vec::new());
    assert_eq!(cargo(&machine.clone().set("HOST_CXXSTDLIB", "x")).cxx_library, None);
    for form in ["@", "TARGET_@", "@_aarch64_unknown_linux_gnu", "@_aarch64-unknown-linux-gnu"] {
        let library = form.replace('@', "CXXSTDLIB");
        assert_eq!(cargo(&machine.clone().set(&library, "")).cxx_library.as_deref(), Some(""));
        machine = machine.set(&library, form).set(&form.replace('@', "CXXFLAGS"), form);
        flags.push(form);
        let facts = Facts::begin(&machine).unwrap();
        assert_eq!(facts.cargo.cxx_flags, flags);
        assert_eq!(facts.cargo.cxx_library.as_deref(), Some(form));
        assert!(facts.consulted.contains(&library));
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_line_without_quoted_white_space_is_split_as_by_cc(
        line in r#"([ \t]|[-a=é\\$]|"[a'é]{0,2}"[ ]|'[a"\\]{0,2}'[ ]){0,9}a"#,
    ) {
        let flags = cargo(&Fake::linux().set("CXXFLAGS", &line)).cxx_flags;
        prop_assert_eq!(flags, line.split_ascii_whitespace().collect::<Vec<_>>());
    }
}
