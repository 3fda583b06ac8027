use super::generate::Generated;
use super::{Binding, Launchers, SourceModule};
use crate::abi::rust_types::RustTypes;
use crate::arch::Version;
use crate::error::Result;

fn generate(sources: &[(&str, &str)], rust_types: &[(&str, &str)]) -> Result<Generated> {
    let source = |(name, items): &(&str, &str)| SourceModule {
        name: (*name).to_owned(),
        signatures: format!("cubuild-signatures 1\n{items}").parse().unwrap(),
        features: Vec::new(),
        code_for: "|_| None".to_owned(),
    };
    let launchers = Launchers {
        binding: Binding::Cudarc,
        rust_types: RustTypes(
            rust_types.iter().map(|(a, b)| ((*a).to_owned(), (*b).to_owned())).collect(),
        ),
        toolkit: Some(Version::new(13, 0)),
        min_arch: None,
    };
    super::generate(&launchers, &sources.iter().map(source).collect::<Vec<_>>())
}

const USES_JOB: &str =
    "kernel k\n param job: *const `Job`\nstruct Job\n layout 8 8\n field 0 p: *mut `P`\n";

#[test]
fn sources_share_a_struct_unless_they_define_it_differently() {
    let with = |ty| format!("{USES_JOB}struct P\n layout 4 4\n field 0 x: {ty}\n");
    let shared = generate(&[("a", USES_JOB), ("b", &with("f32"))], &[]).unwrap();
    assert_eq!(shared.top.matches("pub struct Job {").count(), 1);
    assert!(shared.top.contains("pub p: rt::Ptr<types::P>,"));

    let apart = generate(&[("a", &with("i32")), ("b", &with("f32"))], &[]).unwrap();
    assert!(apart.top.contains("pub p: rt::Ptr<types::AP>,"));
    assert!(apart.modules[0].contains("pub use super::__types::AJob as Job;"));
    assert!(apart.modules[1].contains("job: impl rt::Buffer<types::BJob>,"));
}

#[test]
fn overloads_are_named_by_the_types_that_differ() {
    let kernel =
        |ty| format!("kernel add\n param n: i32\n param x: *const {ty}\n param y: *mut {ty}\n");
    let module =
        generate(&[("a", &(kernel("f32") + &kernel("bf16")))], &[]).unwrap().modules.remove(0);
    assert!(module.contains("pub fn add_f32(") && module.contains("pub fn add_bf16("), "{module}");
}

#[test]
fn a_rust_type_is_a_path_and_a_misspelt_one_is_pointed_out() {
    let generated =
        generate(&[("a", USES_JOB)], &[("Jbo", "u64"), ("__half", "half::f16")]).unwrap();
    assert_eq!(
        generated.warnings,
        ["`rust_type` names `Jbo`, which no kernel uses; did you mean `Job`?"]
    );
    for text in ["", "u64; fn f() {}", "u64; type X = u8", "a\nb", "u8]; [u8"] {
        let error = generate(&[("a", USES_JOB)], &[("Job", text)]).unwrap_err();
        assert!(error.message().contains("not the path of a Rust type"), "{text}");
    }
}
