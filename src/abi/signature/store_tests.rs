use super::{Signatures, Store, merge};
use crate::arch::Target;
use crate::error::Result;

const PLAIN: &str = "kernel add\n symbol add\n param x: *mut f32\n";
const BFLOAT: &str = "kernel add_bf16\n symbol add_bf16\n param x: *mut `Pair`\n\
                      struct Pair\n layout 2 2\n field 0 low: bf16\n";

fn merged(passes: &[(&str, &str)]) -> Result<(Signatures, Vec<Target>)> {
    let pass = |(arch, items): &(&str, &str)| {
        (Target::parse(arch).unwrap(), format!("cubuild-signatures 1\n{items}").parse().unwrap())
    };
    let passes: Vec<(Target, Signatures)> = passes.iter().map(pass).collect();
    let built = passes.iter().map(|(target, _)| *target).collect();
    Ok((merge(passes)?, built))
}

/// Each kernel with its architectures, and the warnings.
fn build(file: &mut String, update: bool, passes: &[(&str, &str)]) -> (Vec<String>, String) {
    let (signatures, built) = merged(passes).unwrap();
    let mut store = Store::new("s.txt".into(), Some(file), update).unwrap();
    let settled = store.settle("k/a", Some(signatures).filter(|_| !built.is_empty()), &built);
    let kernels = settled.kernels.iter().map(|k| format!("{} {}", k.name, k.archs.join(" ")));
    let (written, warnings) = store.finish().unwrap();
    if let Some(text) = written {
        *file = text;
    }
    (kernels.collect(), warnings.concat())
}

fn written_for_75_80_90() -> String {
    let (mut file, both) = (String::new(), format!("{PLAIN}{BFLOAT}"));
    assert_eq!(build(&mut file, true, &[("90", &both), ("75", PLAIN), ("80", &both)]).1, "");
    file
}

#[test]
fn the_file_keeps_what_this_plan_lacks_even_through_an_update() {
    let mut file = written_for_75_80_90();
    let before = file.clone();
    let expected = vec!["add 75 80 90".to_owned(), "add_bf16 80 90".to_owned()];
    assert_eq!(build(&mut file, false, &[]), (expected.clone(), String::new()));
    assert_eq!(build(&mut file, false, &[("75", PLAIN)]), (expected.clone(), String::new()));
    assert_eq!(build(&mut file, true, &[("75", PLAIN)]), (expected, String::new()));
    assert_eq!(file, before);
    assert!(before.contains("field 0 low: bf16") && !before.contains("symbol"), "{before}");
}

#[test]
fn another_architecture_alone_does_not_make_the_file_stale() {
    let mut file = written_for_75_80_90();
    let (kernels, warnings) = build(&mut file, false, &[("120", &format!("{PLAIN}{BFLOAT}"))]);
    assert_eq!((&*kernels[1], &*warnings), ("add_bf16 80 90 120", ""));
}

#[test]
fn the_compiler_wins_with_a_warning() {
    let mut file = written_for_75_80_90();
    let before = file.clone();
    for arch in ["80", "86"] {
        let (kernels, warnings) = build(&mut file, false, &[(arch, PLAIN)]);
        assert_eq!(kernels.len(), 1, "a removed kernel has no launcher");
        assert!(warnings.contains("out of date for `k/a`: build with CUBUILD_UPDATE=1"));
    }
    let (kernels, warnings) = build(&mut file, false, &[("70", &PLAIN.replace("f32", "f64"))]);
    assert_eq!(kernels, ["add 70", "add_bf16 80 90"], "changed types are no overload");
    assert!(warnings.contains("out of date"));
    assert_eq!(file, before);
}

#[test]
fn an_update_drops_its_own_old_sources_and_keeps_other_outputs() {
    let text = written_for_75_80_90() + "section k/old\nsection library\n";
    let mut file = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    build(&mut file, true, &[("75", PLAIN)]);
    let sections: Vec<_> = file.lines().filter_map(|line| line.strip_prefix("section ")).collect();
    assert_eq!(sections, ["k/a", "library"]);
}

#[test]
fn a_missing_file_is_an_error_only_when_nothing_is_compiled() {
    let finish = |compiled: Option<Signatures>| {
        let mut store = Store::new("s.txt".into(), None, compiled.is_none()).unwrap();
        store.settle("k/a", compiled, &[]);
        store.finish()
    };
    assert!(finish(Some(Signatures::default())).unwrap().1[0].contains("does not exist"));
    assert!(finish(None).unwrap_err().hints()[0].contains("CUBUILD_UPDATE=1"));
}

#[test]
fn a_foreign_or_damaged_file_is_refused() {
    let error = |text| Store::new("s.txt".into(), Some(text), true).unwrap_err().to_string();
    assert!(error("[package]\n").contains("not overwritten"));
    assert!(error("cubuild-signatures 1\nsection a\n<<<<<<< HEAD\n").contains("line 3"));
}

#[test]
fn one_name_with_two_types_is_refused() {
    let error = merged(&[("75", PLAIN), ("80", &PLAIN.replace("f32", "f64"))]).unwrap_err();
    assert!(error.to_string().contains("for 75: (*mut f32)\n  for 80: (*mut f64)"), "{error}");
    let error = merged(&[("80", BFLOAT), ("90", &BFLOAT.replace("low", "high"))]).unwrap_err();
    assert!(error.message().starts_with("struct `Pair` differs"), "{error}");
}

#[test]
fn overloads_that_read_the_same_stay_apart() {
    let two = "kernel f\n symbol _Z1fl\n param x: i64\nkernel f\n symbol _Z1fx\n param x: i64\n";
    let kernels = merged(&[("75", two), ("80", two)]).unwrap().0.kernels;
    let found: Vec<_> = kernels.iter().map(|k| (&*k.symbol, k.archs.len())).collect();
    assert_eq!(found, [("_Z1fl", 2), ("_Z1fx", 2)]);
}
