use super::*;

pub(super) const SMALL: DevicePass<'_> = DevicePass {
    gpu: include_str!("../../../tests/fixtures/signature/small.cudafe1.gpu"),
    stub: include_str!("../../../tests/fixtures/signature/small.cudafe1.stub.c"),
    ptx: include_str!("../../../tests/fixtures/signature/small.ptx"),
    preprocessed: concat!(
        "# 1 \"small.cu\"\n",
        include_str!("../../../tests/fixtures/signature/small.cu")
    ),
};

const EXPECTED: &str = "\
cubuild-signatures 1
kernel copy<8>
  symbol _Z4copyILi8EEvPN5field5LimbsIXT_EEES2_
  param to: *mut `field::Limbs<8>`
  param value: `field::Limbs<8>`
kernel run
  symbol run
  max-threads 128
  param n: usize
  param job: `Job`
  param wide: `Wide`
  param narrow: *const i64
  param out: *mut i128
  param arg5: *mut `Elsewhere`
constant taps: [f32; 3]
  symbol taps
struct Elsewhere
struct Job
  layout 32 8
  field 0 tag: char
  field 8 weight: f64
  field 16 input: *const `field::Limbs<8>`
  field 24 0 1 ready: u32
struct Wide
  layout 16 16
  field 0 value: u128
struct field::Limbs<8>
  layout 32 4
  field 0 limb: [u32; 8]
";

fn types_of_run(pass: &DevicePass<'_>) -> Vec<String> {
    let run = read(pass).unwrap().kernels.remove(1);
    run.parameters.iter().map(|p| p.ty.to_string()).collect()
}

#[test]
fn a_device_pass_gives_kernels_structs_and_symbols() {
    let signatures = read(&SMALL).unwrap();
    assert_eq!(signatures.to_string(), EXPECTED);
    assert_eq!(EXPECTED.parse::<Signatures>().unwrap(), signatures);
}

#[test]
fn windows_line_ends_change_nothing() {
    let [gpu, stub, ptx] = [SMALL.gpu, SMALL.stub, SMALL.ptx].map(|t| t.replace('\n', "\r\n"));
    let pass = DevicePass { gpu: &gpu, stub: &stub, ptx: &ptx, ..SMALL };
    let signatures = read(&pass).unwrap();
    assert_eq!(signatures.to_string(), EXPECTED);
    let edited = format!("\u{feff}# a note\r\n{}", EXPECTED.replace('\n', " \r\n"));
    assert_eq!(edited.parse::<Signatures>().unwrap(), signatures);
}

#[test]
fn ptx_alone_gives_opaque_parameters() {
    let pass = DevicePass { ptx: SMALL.ptx, ..DevicePass::default() };
    assert_eq!(types_of_run(&pass)[..3], ["opaque 8 8", "opaque 32 8", "opaque 16 16"]);
}

#[test]
fn ptx_is_read_however_it_is_laid_out() {
    let ptx = "  .visible\t.entry one(.param .u32 a, /* b; */ .param .u64 c) .maxntid 8, 4 { ret; }\n\
               .entry declared(.param .u32 a);\n.entry none // (no {list)\n{\n}\n";
    let kernels = read(&DevicePass { ptx, ..DevicePass::default() }).unwrap().kernels;
    let found: Vec<_> =
        kernels.iter().map(|k| (&*k.name, k.parameters.len(), k.max_threads)).collect();
    assert_eq!(found, [("none", 0, None), ("one", 2, Some(32))]);
}

#[test]
fn a_struct_that_the_ptx_contradicts_keeps_only_its_layout() {
    let pass = DevicePass { preprocessed: "", ..SMALL };
    let wide = &read(&pass).unwrap().records["Wide"];
    assert_eq!(wide.layout, Some(Layout { size: 16, align: 16 }));
    assert_eq!(wide.fields, []);
}

#[test]
fn an_argument_that_the_stub_puts_elsewhere_is_opaque() {
    let stub = SMALL.stub.replace(", 64UL)", ", 60UL)");
    let types = types_of_run(&DevicePass { stub: &stub, ..SMALL });
    assert_eq!(types[2..5], ["`Wide`", "opaque 8 8", "*mut i128"]);
}

#[test]
fn text_that_no_compiler_wrote_is_refused() {
    let cases = [
        ("signatures 1", "signatures 2", "version 2"),
        ("n: usize", "n: size", "line 9 cannot be read: `param n: size`"),
        ("layout 32 8", "layout 32 3", "line 19"),
        ("layout 32 4", "layout 16 4", "`field::Limbs<8>` do not add up"),
        ("*mut `Elsewhere`", "`Elsewhere`", "`run` do not add up"),
    ];
    for (from, to, reason) in cases {
        let error = EXPECTED.replace(from, to).parse::<Signatures>().unwrap_err();
        assert!(error.message().contains(reason), "{error}");
    }
}

fn damaged(random: &mut fastrand::Rng, text: &str) -> String {
    const PIECES: [&str; 10] = ["", "(", "}", "*", "[", "0", "é", "\n", ":0", "99999999999999999"];
    let mut text = text.to_owned();
    for _ in 0..3 {
        let start = random.usize(..text.len());
        let range = start..(start + random.usize(..6)).min(text.len());
        if text.get(range.clone()).is_some() {
            text.replace_range(range, PIECES[random.usize(..PIECES.len())]);
        }
    }
    text
}

#[test]
fn damaged_files_never_change_a_size_that_the_ptx_states() {
    let layouts = |signatures: &Signatures| -> Vec<_> {
        let parameters = signatures.kernels.iter().flat_map(|k| &k.parameters);
        parameters.map(|p| p.ty.layout(&signatures.records).map(|l| l.size)).collect()
    };
    let expected = layouts(&read(&SMALL).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let [gpu, stub, ptx, text] =
            [SMALL.gpu, SMALL.stub, SMALL.ptx, EXPECTED].map(|text| damaged(&mut random, text));
        let signatures = read(&DevicePass { gpu: &gpu, stub: &stub, ..SMALL });
        assert_eq!(layouts(&signatures.unwrap()), expected, "{gpu}");
        let _ = read(&DevicePass { ptx: &ptx, ..SMALL });
        if let Ok(parsed) = text.parse::<Signatures>() {
            assert_eq!(parsed.to_string().parse::<Signatures>().unwrap(), parsed);
        }
    }
}
