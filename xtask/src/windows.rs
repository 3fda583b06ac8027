//! `cargo xtask test --windows`: builds cubuild for Windows, and tests it under Wine with NVIDIA's
//! toolkit for Windows. `tests/windows` has the tests, and all that stands in for Microsoft's tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::shell::{self, Result};

const TARGET: &str = "x86_64-pc-windows-msvc";
/// Without the preloader, one start of a program in some thousands fails.
const PACKAGES: [&str; 6] =
    ["wine", "wine64", "wine64-preloader", "clang", "llvm", "mingw-w64-x86-64-dev"];
const TOOLKIT: &str = "Program Files/NVIDIA GPU Computing Toolkit/CUDA/v13.0";
const WHEELS: &str = "cuda-toolkit nvidia-cuda-nvcc nvidia-nvvm nvidia-cuda-crt nvidia-cuda-runtime nvidia-cuda-cccl";
/// The code page has no `Ł`.
const HOME: &str = "Łukasz Nowak";
const VISUAL_C: &str = "Program Files/Microsoft Visual Studio/2022/Community/VC";
const TOOLS: &str = "Tools/MSVC/14.44.35207";
const SYSTEM_LIBRARIES: &str = "kernel32 ntdll userenv ws2_32 dbghelp advapi32 ole32 oleaut32";

/// `tests` are the test harness's own arguments.
pub fn run(tests: &[&str]) -> Result {
    ensure!(cfg!(all(target_os = "linux", target_arch = "x86_64")), "this needs x86-64 Linux");
    ensure!(succeeds(Command::new("micromamba").arg("--version")), "this needs micromamba on PATH");
    install_packages()?;
    let folder = shell::target_dir().join("windows");
    fs::create_dir_all(&folder)?;
    let rust_flags = rust_flags(&folder)?;
    let wine = Wine::start(folder.join("wine"))?;
    install_stand_ins(&folder, &wine.0.join("drive_c"), &rust_flags)?;

    let cargo = |verb: &str| {
        let mut build = shell::cargo(&format!("{verb} --features cli --target {TARGET}"));
        // blake3 would want Microsoft's assembler, and its Rust is slow unless it is optimised.
        build.args(["--config", "profile.dev.package.blake3.opt-level=2"]);
        build
            .env("CARGO_FEATURE_PURE", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", rust_flags.join("\x1f"));
        build
    };
    shell::run(&mut cargo("build"))?;
    // The main suite must compile for Windows too.
    shell::run(cargo("clippy --all-targets").args(["--", "-D", "warnings"]))?;
    let built = shell::target_dir().join(TARGET).join("debug");
    install_toolkit(&wine, &folder, &built.join("cubuild.exe"))?;

    let on_drive = |path: &str| format!("C:/{VISUAL_C}/{path}").replace('/', "\\");
    let mut test = shell::cargo("test --package windows-tests -- --include-ignored");
    // As in a developer prompt.
    wine.set_up(test.args(tests))
        .env("VCINSTALLDIR", on_drive(""))
        .env("VSCMD_ARG_TGT_ARCH", "x64")
        .env("INCLUDE", on_drive(&format!("{TOOLS}/include")))
        .env("WINEPATH", on_drive(&format!("{TOOLS}/bin/HostX64/x64")))
        .env("WINDOWS_BUILD", built)
        .env("WINDOWS_RUSTFLAGS", rust_flags.join("\x1f"));
    shell::run(&mut test)
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|ran| ran.status.success())
}

fn install_packages() -> Result {
    if succeeds(Command::new("dpkg").arg("-s").args(PACKAGES)) {
        return Ok(());
    }
    let is_root = shell::read(Command::new("id").arg("-u"))?.trim() == "0";
    let apt = |line: &str| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(line.split(' '));
        shell::run(command.stdout(Stdio::null()))
    };
    let install = format!("install -y --no-install-recommends {}", PACKAGES.join(" "));
    apt("update").and_then(|()| apt(&install)).context("this needs Debian's or Ubuntu's packages")
}

/// What rustc needs to link a program for Windows, with mingw's import libraries.
fn rust_flags(folder: &Path) -> Result<Vec<String>> {
    let libraries = folder.join("lib");
    fs::create_dir_all(&libraries)?;
    let names = SYSTEM_LIBRARIES.split(' ').map(|name| (name, name));
    for (from, to) in names.chain([("ucrtbase", "msvcrt")]) {
        let from = format!("/usr/x86_64-w64-mingw32/lib/lib{from}.a");
        fs::copy(&from, libraries.join(format!("{to}.lib"))).context(from)?;
    }
    let mut flags = vec![
        "-Clinker=rust-lld".to_owned(),
        "-Cdebuginfo=0".to_owned(),
        "-Clink-arg=/DEBUG:NONE".to_owned(),
        format!("-Clink-arg=/LIBPATH:{}", libraries.display()),
        format!("-Clink-arg={}", compile_c(folder, "start")?.display()),
    ];
    flags.extend(sysroot(folder)?.map(|root| format!("--sysroot={}", root.display())));
    Ok(flags)
}

fn rustc(line: &str) -> Result<String> {
    Ok(shell::read(Command::new("rustc").args(line.split(' ')))?.trim().to_owned())
}

/// Where Rust's library for Windows is, unless the toolchain has it.
fn sysroot(folder: &Path) -> Result<Option<PathBuf>> {
    if Path::new(&rustc(&format!("--print target-libdir --target {TARGET}"))?).exists() {
        return Ok(None);
    }
    let version = rustc("--version")?.split(' ').nth(1).unwrap_or_default().to_owned();
    let root = folder.join(format!("rust-{version}"));
    if !root.join("lib/rustlib").join(TARGET).exists() {
        shell::run(conda(&root).arg("--no-deps").arg(format!("rust-std-{TARGET}={version}")))?;
    }
    Ok(Some(root))
}

fn sources() -> PathBuf {
    shell::root().join("tests/windows")
}

fn compile_c(folder: &Path, stem: &str) -> Result<PathBuf> {
    let object = folder.join(format!("{stem}.obj"));
    let mut clang = Command::new("clang");
    clang.args(["-O1", "-c", "-target", TARGET]).arg(sources().join(format!("rust/{stem}.c")));
    shell::run(clang.arg("-o").arg(&object)).map(|()| object)
}

/// Has `cubuild.exe toolkit install` get the toolkit, with Python for Windows. A second name for
/// it goes where NVIDIA's installer would put one.
fn install_toolkit(wine: &Wine, folder: &Path, command: &Path) -> Result {
    let (drive, wheels) = (wine.0.join("drive_c"), folder.join("wheels"));
    let (python, root) = (drive.join("Python"), drive.join(TOOLKIT));
    if root.exists() {
        return Ok(());
    }
    shell::run(conda(&python).args(["--platform", "win-64", "python=3.11", "pip"]))?;
    let mut pip = Command::new("python3");
    pip.args("-m pip download -q --no-deps --only-binary=:all: --platform win_amd64".split(' '));
    pip.args(WHEELS.split(' ').map(|name| format!("{name}==13.0.*")));
    shell::run(pip.arg("-d").arg(&wheels))?;

    let mut install = Command::new("wine");
    wine.set_up(install.arg(command).args(["toolkit", "install", "13.0"]))
        .env("CUBUILD_HOME", format!(r"C:\{HOME}"))
        .env("WINEPATH", r"C:\Python;C:\Python\Library\bin")
        .env("PYTHONPATH", r"C:\Python\lib\python3.11\site-packages")
        .env("PIP_NO_INDEX", "1")
        .env("PIP_FIND_LINKS", format!("Z:{}", wheels.display()));
    // Python does not start under Wine if its output is a file of Linux's, such as a log.
    let installed = install.output().context("cannot run wine")?;
    let said = String::from_utf8_lossy(&installed.stderr);
    ensure!(installed.status.success(), "`cubuild.exe toolkit install` failed:\n{said}");
    fs::create_dir_all(root.parent().unwrap_or(&root))?;
    shell::run(Command::new("cp").arg("-al").arg(drive.join(HOME).join("toolkits/13.0")).arg(root))
}

/// Installs packages of conda-forge in `folder`.
fn conda(folder: &Path) -> Command {
    let mut create = Command::new("micromamba");
    create.args("create -y -q --override-channels -c conda-forge -p".split(' ')).arg(folder);
    create.env("CONDA_OVERRIDE_WIN", "10");
    create
}

fn install_stand_ins(folder: &Path, drive: &Path, rust_flags: &[String]) -> Result {
    let linker = Path::new(&rustc("--print target-libdir")?).with_file_name("bin/rust-lld");
    let mut link = Command::new(linker);
    link.args(["-flavor", "link", "/dll", "/noentry", "/noimplib"]);
    link.arg(compile_c(folder, "bcryptprimitives")?).arg(folder.join("lib/advapi32.lib"));
    let library = drive.join("windows/system32/bcryptprimitives.dll");
    shell::run(link.arg(format!("/out:{}", library.display())))?;

    let (root, msvc) = (drive.join(VISUAL_C), sources().join("msvc"));
    let [bin, include] = ["bin/HostX64/x64", "include"].map(|it| root.join(TOOLS).join(it));
    for folder in [&bin, &include, &root.join("Auxiliary/Build")] {
        fs::create_dir_all(folder)?;
    }
    let mut compile = Command::new("rustc");
    compile.args(["--edition=2024", "-Copt-level=1", "--target", TARGET]).args(rust_flags);
    shell::run(compile.arg(msvc.join("cl.rs")).arg("-o").arg(bin.join("cl.exe")))?;
    fs::copy(bin.join("cl.exe"), bin.join("lib.exe"))?;
    // nvcc runs one, and knows Visual Studio by the other.
    for name in ["vcvars64.bat", "vcvarsall.bat"] {
        fs::copy(msvc.join("vcvars64.bat"), root.join("Auxiliary/Build").join(name))?;
    }
    fs::copy(msvc.join("crt.h"), include.join("crt.h"))?;
    let text = fs::read_to_string(msvc.join("crt.h"))?;
    for name in
        text.lines().filter_map(|line| line.strip_prefix("// as ")).flat_map(|it| it.split(' '))
    {
        fs::write(include.join(name), "#include <crt.h>\r\n")?;
    }
    Ok(())
}

/// A running Wine with its own drive, in this folder. Dropping it ends its programs.
struct Wine(PathBuf);

impl Wine {
    /// The server and its services start here, with no pipe that they could hold open.
    fn start(prefix: PathBuf) -> Result<Self> {
        fs::create_dir_all(&prefix)?;
        let wine = Self(prefix);
        wine.stop();
        for (program, option) in [("wineserver", "-p"), ("wineboot", "-i")] {
            let mut command = Command::new(program);
            command.arg(option).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            shell::run(wine.set_up(&mut command))?;
        }
        Ok(wine)
    }

    fn stop(&self) {
        for option in ["-k", "-w"] {
            succeeds(self.set_up(Command::new("wineserver").arg(option)));
        }
    }

    fn set_up<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        // The locale gives Linux's file names their encoding, and Windows the code page 1252.
        command.env("WINEPREFIX", &self.0).env("LC_ALL", "C.UTF-8").env_remove("DISPLAY");
        command.env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", "mscoree=;mshtml=")
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        self.stop();
    }
}
