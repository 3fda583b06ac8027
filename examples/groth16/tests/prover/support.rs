//! Fixtures, and a folder in which to run the `groth16` command.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cubuild_groth16::{Device, Options};
use tempfile::TempDir;

/// Calls a function that is generic over the curve, for each curve.
macro_rules! each_curve {
    ($function:ident($($argument:expr),*)) => {{
        $function::<ark_bn254::Bn254>($($argument),*);
        $function::<ark_bls12_381::Bls12_381>($($argument),*);
    }};
}

/// The same for each group.
macro_rules! each_group {
    ($function:ident($($argument:expr),*)) => {{
        $function::<ark_bn254::g1::Config>($($argument),*);
        $function::<ark_bn254::g2::Config>($($argument),*);
        $function::<ark_bls12_381::g1::Config>($($argument),*);
        $function::<ark_bls12_381::g2::Config>($($argument),*);
    }};
}
pub(crate) use {each_curve, each_group};

pub fn gpu() -> Device {
    Device::gpu(0).unwrap()
}

pub fn for_proofs(proofs: usize) -> Options {
    let mut options = Options::default();
    options.proofs = proofs;
    options
}

/// No table, and `rounds` rounds of batched affine additions.
pub fn with_rounds(rounds: usize) -> Options {
    let mut options = for_proofs(1);
    options.forced_rounds = Some(rounds);
    options
}

/// What circom and snarkjs made of `fixtures/mixer.circom`.
pub struct Fixture {
    pub curve: &'static str,
    pub r1cs: &'static [u8],
    pub zkey: &'static [u8],
    pub wtns: &'static [u8],
    pub key: &'static str,
    pub proof: &'static str,
    pub public: &'static str,
}

macro_rules! fixture {
    ($curve:literal) => {
        Fixture {
            curve: $curve,
            r1cs: include_bytes!(concat!("../fixtures/", $curve, "/mixer.r1cs")),
            zkey: include_bytes!(concat!("../fixtures/", $curve, "/mixer.zkey")),
            wtns: include_bytes!(concat!("../fixtures/", $curve, "/mixer.wtns")),
            key: include_str!(concat!("../fixtures/", $curve, "/verification_key.json")),
            proof: include_str!(concat!("../fixtures/", $curve, "/proof.json")),
            public: include_str!(concat!("../fixtures/", $curve, "/public.json")),
        }
    };
}
pub const BN254: Fixture = fixture!("bn128");
pub const BLS12_381: Fixture = fixture!("bls12381");

/// Where the data of a snarkjs file's section starts.
pub fn section(file: &[u8], id: u32) -> usize {
    let mut at = 12;
    while file[at..at + 4] != id.to_le_bytes() {
        at += 12 + u64::from_le_bytes(file[at + 4..at + 12].try_into().unwrap()) as usize;
    }
    at + 12
}

pub fn patched(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..at], bytes, &file[at + bytes.len()..]].concat()
}

/// The command: beside the tests if they were bundled for another machine, else where Cargo built it.
pub fn program() -> PathBuf {
    let bundled = std::env::current_exe()
        .unwrap()
        .with_file_name(format!("groth16{}", std::env::consts::EXE_SUFFIX));
    if bundled.is_file() { bundled } else { env!("CARGO_BIN_EXE_groth16").into() }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("groth16 ü ").tempdir().unwrap())
    }

    pub fn with(fixture: &Fixture) -> Self {
        let folder = Self::new();
        folder.write("circuit.zkey", fixture.zkey);
        folder.write("witness.wtns", fixture.wtns);
        folder.write("verification_key.json", fixture.key);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs `command` here, expects `code`, and gives stdout and stderr.
    #[track_caller]
    pub fn run(&self, command: &mut Command, arguments: &str, code: i32) -> (String, String) {
        let output =
            command.args(arguments.split_whitespace()).current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn groth16(&self, arguments: &str) -> (String, String) {
        self.run(&mut Command::new(program()), arguments, 0)
    }

    /// Expects an error that holds each of `words`, and no new file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) -> String {
        let before = self.names(".");
        let (_, stderr) = self.run(&mut Command::new(program()), arguments, 1);
        assert_holds(&stderr, words);
        assert_eq!(self.names("."), before, "{arguments}");
        stderr
    }
}

#[track_caller]
pub fn assert_holds(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is missing from:\n{text}");
    }
}
