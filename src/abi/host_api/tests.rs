use super::*;
use crate::abi::signature::Signatures;

fn parse(items: &str) -> Signatures {
    format!("cubuild-signatures 1\n{items}").parse().unwrap()
}

#[test]
fn declarators_nest_as_c_reads_them() {
    let api = parse(
        "function pick: *const fn(i32, *const char) -> *mut [f32; 4]\n\
         param rows: *const *mut [[u8; 3]; 2]\nparam type: *mut *const void\nparam new: bool",
    );
    assert_eq!(api.to_string().parse::<Signatures>().unwrap(), api);
    let expected = "float (*(*pick(uint8_t (*const *rows)[2][3], const void **type_, bool new_))(int32_t, const char *))[4];";
    assert!(header("demo", &api).contains(expected), "{}", header("demo", &api));
    assert!(rust(&api, &[], &Default::default()).unwrap().contains("pub fn pick(rows: *const *mut [[u8; 3]; 2], type_: *mut *const ::core::ffi::c_void, new_: bool)"));
}

#[test]
fn one_name_for_two_structs_is_told_apart_with_all_that_hold_it() {
    let source = |function: &str, limb: &str| {
        parse(&format!(
            "function {function}: `Point`\nstruct Point\nlayout 4 4\nfield 0 x: `Fp`\nstruct Fp\nlayout 4 4\nfield 0 limb: {limb}"
        ))
    };
    let api =
        merge([("a", source("f", "u32")), ("b", source("g", "f32")), ("c", source("h", "u32"))]);
    let results: Vec<_> =
        api.functions.iter().map(|function| function.returns.to_string()).collect();
    assert_eq!(results, ["`Point`", "`b::Point`", "`Point`"]);
    assert_eq!(api.records["b::Point"].fields[0].ty.record(), Some("b::Fp"));
}

#[test]
fn an_edited_reason_stays_inside_its_comment() {
    let mut api = Signatures::default();
    api.refused.push(("f".to_owned(), "*/ int x;\n#error".to_owned()));
    assert!(header("demo", &api).contains("/* `f` is not declared: * / int x;\\n#error. */"));
    assert!(
        rust(&api, &[], &Default::default())
            .unwrap()
            .contains("// `f` is not declared: */ int x;\\n#error.\n")
    );
}

#[test]
fn only_a_name_of_the_same_kind_hides_another() {
    let api = parse(
        "function sums: *mut `scan`\nfunction scan_: void\nenum Step: u32\nvalue TILE: 0\nstruct scan",
    );
    let aliases = aliases(&api, [vec!["sums", "scan"], vec!["TILE", "Step"]]);
    let pairs: Vec<_> = aliases.iter().map(|(name, alias)| format!("{name} {alias}")).collect();
    assert_eq!(pairs, ["scan scan__", "TILE TILE_"]);
}
