//! The readers, the check and the host API, on what real toolkits made of `tests/fixtures/passes`.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::check::tests::OneFile;
use super::check::{self, Pass};
use super::cxx::{Mentions, TranslationUnit};
use super::host_api::{self, Probe};
use super::host_view::{Bodies, Headers, HostView, take_values};
use super::signature::{Compiler, Layout, PassFiles, Side, Signatures, kernel_names, read};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/passes");
const MENTIONS: Mentions = Mentions { ms_struct: false, aligned_typedef: false, ..Mentions::ALL };

/// Replays one toolkit's answers in order, or records them if `toolkit` is given.
struct Recording {
    folder: PathBuf,
    toolkit: Option<PathBuf>,
    /// `host` or `device`.
    side: &'static str,
    asked: Cell<u32>,
}

impl Recording {
    fn new(version: &str, side: &'static str, toolkit: Option<PathBuf>) -> Self {
        Self { folder: Path::new(FIXTURES).join(version), toolkit, side, asked: Cell::new(0) }
    }

    fn file(&self, name: &str, question: &str) -> Vec<u8> {
        let path = self.folder.join(name);
        if let Some(toolkit) = &self.toolkit {
            fs::create_dir_all(&self.folder).unwrap();
            let mut script = Command::new("sh");
            script
                .arg(format!("{FIXTURES}/record.sh"))
                .args([toolkit, &path])
                .stdin(Stdio::piped());
            let mut script = script.spawn().unwrap();
            std::io::Write::write_all(&mut script.stdin.take().unwrap(), question.as_bytes())
                .unwrap();
            assert!(script.wait().unwrap().success(), "{name}");
        }
        fs::read(path).unwrap_or_default()
    }

    fn answer(&self, extension: &str, question: &str) -> Vec<u8> {
        self.asked.set(self.asked.get() + 1);
        self.file(&format!("{}-{}.{extension}", self.side, self.asked.get()), question)
    }

    fn lower(&self, bodies: Bodies, add: &dyn Fn(&mut HostView)) -> String {
        let text = fixture(&format!("{}.ii", self.side));
        let unit = TranslationUnit::parse(&text).unwrap();
        let mut view = HostView::new(&unit, bodies, Headers::All, "");
        add(&mut view);
        String::from_utf8(self.answer("gpu", &view.finish())).unwrap()
    }
}

impl Compiler for Recording {
    fn compile(&self, code: &str) -> Result<Vec<u8>, String> {
        Ok(match self.side {
            "host" => self.answer("o", &code.replace("__device__", "")),
            _ => self.answer("ptx", &code.replace("__device__", "__attribute__((device))")),
        })
    }

    fn evaluate(&self, expressions: &[String]) -> Vec<Option<u64>> {
        let lowered = self.lower(Bodies::Shaping, &|view| view.evaluate(expressions));
        let values = take_values(&mut kernel_names(&lowered));
        (0..).zip(expressions).map(|(index, _)| values.get(&index).copied()).collect()
    }
}

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap()
}

/// The lowered C, the stubs and the PTX.
fn device_files(version: &str) -> [String; 3] {
    ["gpu", "stub.c", "ptx"].map(|extension| fixture(&format!("{version}/pass.{extension}")))
}

fn read_with([lowered, stub, ptx]: [&str; 3], compiler: &Recording) -> crate::Result<Signatures> {
    read(
        &PassFiles { lowered, stub, ptx: Some(ptx), mentions: &|| MENTIONS },
        Side::Device,
        compiler,
    )
}

/// The device pass of CUDA 13.0, after `edit` has changed its files.
fn read_edited(edit: impl FnOnce(&mut [String; 3])) -> crate::Result<Signatures> {
    let mut files = device_files("13.0");
    edit(&mut files);
    read_with(files.each_ref().map(String::as_str), &Recording::new("13.0", "device", None))
}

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
kernel trap
  symbol _Z4trap4ArgsPi
  param a: `Args`
  param out: *mut i32
constant taps: [f32; 3]
  symbol taps
struct Args
  layout 16 8
  field 0 extra: i64
  field 8 n: i32
struct Elsewhere
struct Job
  layout 32 8
  field 0 tag: char
  field 8 weight: f64
  field 16 input: *const `field::Limbs<8>`
  field 24 0 1 ready: u32
  field 24 1 9 tries: u32
  field 28 mode: i32
struct Wide
  layout 16 16
  field 0 value: u128
struct field::Limbs<8>
  layout 32 4
  field 0 limb: [u32; 8]
";

#[test]
fn every_toolkit_gives_the_same_signatures_finding_and_header() {
    #[allow(clippy::disallowed_methods, reason = "only whoever records sets it")]
    let toolkits = std::env::var_os("RECORD_WITH");
    for version in ["12.0", "12.6", "12.9", "13.0", "13.5"] {
        let toolkit = toolkits.as_ref().map(|folder| Path::new(folder).join(version));
        let [device, host] =
            ["device", "host"].map(|side| Recording::new(version, side, toolkit.clone()));
        device.file("pass.gpu", "");
        let of_device =
            read_with(device_files(version).each_ref().map(String::as_str), &device).unwrap();
        assert_eq!(of_device.to_string(), EXPECTED, "{version}");

        let texts = ["host.ii", "device.ii"].map(fixture);
        let units = texts.each_ref().map(|text| TranslationUnit::parse(text).unwrap());
        let probe = Probe::new(&units[0], false);
        let lowered = &host.lower(Bodies::Launching, &|view| probe.add_to(view, true));
        let [_, stub, _] = &device_files(version);
        let files = PassFiles { lowered, stub, ptx: None, mentions: &|| MENTIONS };
        let mut of_host = read(&files, Side::Host, &host).unwrap();
        let api = host_api::read(&probe, &mut of_host, lowered, &mut |_| Vec::new());
        let header = host_api::header("small", &api);
        for line in [
            "size_t count(const struct Wide *wide, int32_t mode);",
            "__uint128_t value;",
            "Fast = 4",
        ] {
            assert!(header.contains(line), "{version}: {header}");
        }

        let host = Pass { name: "the host", unit: &units[0], signatures: &of_host };
        let device = Pass { name: "the device", unit: &units[1], signatures: &of_device };
        let findings = check::examine(Some(host), &[device], &OneFile(&fixture("small.cu")));
        let found =
            Vec::from_iter(findings.iter().map(|it| format!("{}: {}", it.place, it.message)));
        let expected = "small.cu:21: `Args` is 4 bytes in the host and 16 bytes in the device; \
                        parameter `a` of the kernel `trap` reaches it";
        assert_eq!(found, [expected], "{version}");
    }
}

fn types_of_run(signatures: crate::Result<Signatures>) -> Vec<String> {
    signatures.unwrap().kernels[1].parameters.iter().map(|each| each.ty.to_string()).collect()
}

#[test]
fn windows_line_ends_change_nothing() {
    let signatures =
        read_edited(|files| files.iter_mut().for_each(|it| *it = it.replace('\n', "\r\n")));
    assert_eq!(signatures.as_ref().unwrap().to_string(), EXPECTED);
    let edited = format!("\u{feff}# a note\r\n{}", EXPECTED.replace('\n', " \r\n"));
    assert_eq!(edited.parse::<Signatures>().unwrap(), signatures.unwrap());
}

#[test]
fn lowered_c_that_is_not_understood_gives_opaque_parameters_and_says_so() {
    let signatures =
        read_edited(|[lowered, ..]| *lowered = lowered.replace("__global__", "kernel"));
    assert!(signatures.as_ref().unwrap().unknown_layouts()[0].contains("`run`"));
    assert_eq!(types_of_run(signatures)[..3], ["opaque 8 8", "opaque 32 8", "opaque 16 16"]);
}

#[test]
fn ptx_is_read_however_it_is_laid_out() {
    let ptx = "  .visible\t.entry one(.param .u32 a, /* b; */ .param .u64 c) .maxntid 8, 4 { ret; }\n\
               .entry declared(.param .u32 a);\n.entry none // (no {list)\n{\n}\n";
    let kernels = read_edited(|files| files[2] = ptx.to_owned()).unwrap().kernels;
    let found: Vec<_> =
        kernels.iter().map(|k| (&*k.name, k.parameters.len(), k.max_threads)).collect();
    assert_eq!(found, [("none", 0, None), ("one", 2, Some(32))]);
}

#[test]
fn a_struct_that_the_ptx_contradicts_keeps_only_the_ptxs_layout() {
    let edit =
        |[.., ptx]: &mut [String; 3]| *ptx = ptx.replace("run_param_2[16]", "run_param_2[32]");
    let wide = &read_edited(edit).unwrap().records["Wide"];
    assert_eq!((wide.layout, wide.fields.len()), (Some(Layout { size: 32, align: 16 }), 0));
}

#[test]
fn an_argument_that_the_stub_puts_elsewhere_is_opaque() {
    let types =
        types_of_run(read_edited(|[_, stub, _]| *stub = stub.replace(", 64UL)", ", 60UL)")));
    assert_eq!(types[2..5], ["`Wide`", "opaque 8 8", "*mut i128"]);
}

#[test]
fn text_that_no_compiler_wrote_is_refused() {
    let cases = [
        ("signatures 1", "signatures 2", "version 2"),
        ("n: usize", "n: size", "line 9 cannot be read: `param n: size`"),
        ("layout 32 8", "layout 32 3", "line 27"),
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
    let expected = layouts(&EXPECTED.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let signatures = read_edited(|files| {
            files[..2].iter_mut().for_each(|it| *it = damaged(&mut random, it))
        });
        assert_eq!(layouts(&signatures.unwrap()), expected);
        let _ = read_edited(|[.., ptx]| *ptx = damaged(&mut random, ptx));
        let text = damaged(&mut random, EXPECTED);
        if let Ok(parsed) = text.parse::<Signatures>() {
            assert_eq!(parsed.to_string().parse::<Signatures>().unwrap(), parsed);
        }
    }
}
