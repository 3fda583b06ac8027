//! A test's own folder on Wine's drive `C:`, and the programs that run there.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::run::Run;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub const NVCC: &str = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.0\bin\nvcc.exe";
pub const KERNEL: &str = "extern \"C\" __global__ void k(int *x) { *x = VALUE; }\r\n";
const TARGET: &str = "x86_64-pc-windows-msvc";

fn given(name: &str) -> String {
    env::var(name).expect("run these tests with `cargo xtask test --windows`")
}

/// `cubuild.exe`.
pub fn command() -> PathBuf {
    Path::new(&given("WINDOWS_BUILD")).join("cubuild.exe")
}

/// `C:\NAME`. Commands run in its folder `work`, and its `home` has the cache.
pub struct Drive {
    name: &'static str,
    work: String,
}

impl Drive {
    pub fn new(name: &'static str) -> Self {
        let drive = Self { name, work: "work".to_owned() };
        let _ = fs::remove_dir_all(drive.root());
        fs::create_dir_all(drive.path("")).unwrap();
        drive
    }

    /// Another checkout, with the same cache.
    pub fn beside(&self, work: &str) -> Self {
        let drive = Self { name: self.name, work: work.to_owned() };
        fs::create_dir_all(drive.path("")).unwrap();
        drive
    }

    fn root(&self) -> PathBuf {
        let drive =
            if cfg!(windows) { r"C:\".to_owned() } else { given("WINEPREFIX") + "/drive_c" };
        Path::new(&drive).join(self.name)
    }

    /// A file's path for this program.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(&self.work).join(relative)
    }

    /// Its path for a Windows program.
    pub fn full(&self, relative: &str) -> String {
        format!("C:/{}/{}/{relative}", self.name, self.work).replace('/', "\\")
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Copies a folder's files from the repository.
    pub fn copy(&self, folder: &str, to: &str) -> &Self {
        for entry in fs::read_dir(Path::new(REPOSITORY).join(folder)).unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            match fs::read(entry.path()) {
                Ok(bytes) => self.write(&format!("./{to}/{name}"), bytes),
                Err(_) => self.copy(&format!("{folder}/{name}"), &format!("{to}/{name}")),
            };
        }
        self
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> Vec<u8> {
        fs::read(self.path(relative)).unwrap_or_else(|cause| panic!("{relative}: {cause}"))
    }

    #[track_caller]
    pub fn text(&self, relative: &str) -> String {
        String::from_utf8_lossy(&self.read(relative)).into_owned()
    }

    /// A Windows program.
    pub fn run(&self, program: impl AsRef<std::ffi::OsStr>) -> Run {
        let run = if cfg!(windows) { Run::new(program) } else { Run::new("wine").arg(program) };
        let run = run.dir(self.path(""));
        run.env("CUBUILD_HOME", format!(r"C:\{}\home", self.name)).env("CUBUILD_ARCHS", "90")
    }

    /// `cubuild.exe` with the words of `line`.
    pub fn cubuild(&self, line: &str) -> Run {
        self.run(command()).args(line.split(' '))
    }

    /// rustc for Windows, with `source` in this folder.
    pub fn rustc(&self, source: &str) -> Run {
        let rustc = Run::new("rustc").args(["--edition=2024", "--target", TARGET, source]);
        let flags = env::var("WINDOWS_RUSTFLAGS").unwrap_or_default();
        rustc.args(flags.split_terminator('\x1f')).dir(self.path(""))
    }

    /// Compiles `build.rs`, after writing it if `body` is the body of its `main`.
    pub fn compile_script(&self, body: Option<&str>) -> &Self {
        body.iter().for_each(|body| _ = self.write("build.rs", format!("fn main() {{ {body} }}")));
        let build = given("WINDOWS_BUILD");
        let library =
            [format!("--extern=cubuild={build}/libcubuild.rlib"), format!("-L{build}/deps")];
        // Procedural macros are built for Linux.
        self.rustc("build.rs").args(library).arg(format!("-L{build}/../../debug/deps")).ok();
        self
    }

    /// That script, with what Cargo would tell it. `OUT_DIR` is `out`.
    pub fn script(&self) -> Run {
        fs::create_dir_all(self.path("out")).unwrap();
        let run = self.run(self.path("build.exe")).env("OUT_DIR", self.full("out"));
        let told = [("TARGET", TARGET), ("HOST", TARGET), ("OPT_LEVEL", "0"), ("DEBUG", "true")];
        told.iter().fold(run, |run, (name, value)| run.env(name, value))
    }

    /// Compiles `a.cu` to PTX with `run`'s further arguments. Returns the number that [`KERNEL`]
    /// stores, and how many steps ran.
    #[track_caller]
    pub fn value(&self, more: impl FnOnce(Run) -> Run) -> (u32, u64) {
        let ran = more(self.cubuild("compile a.cu --emit ptx -o out --json")).ok();
        assert_eq!(ran.stderr, "");
        let product = ran.json()["products"][0].as_str().unwrap().replace('\\', "/");
        (stored_value(&self.text(&product)), ran.json()["steps_run"].as_u64().unwrap())
    }
}

/// The number in the PTX of [`KERNEL`].
#[track_caller]
pub fn stored_value(ptx: &str) -> u32 {
    let number = |line: &str| line.trim().strip_suffix(';')?.rsplit(", ").next()?.parse().ok();
    ptx.lines().find_map(number).unwrap_or_else(|| panic!("{ptx}"))
}

/// The values of `CUBUILD_STEPS`.
pub const MODES: [&str; 2] = ["on", "off"];
