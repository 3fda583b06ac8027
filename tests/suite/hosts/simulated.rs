//! Systems that are not at hand, as folders of scripts around a real toolkit.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cubuild::internals::detect::{Facts, FileType, Machine, Probe, ProbeOutput, System};
use cubuild::internals::{Options, Pipeline, plan};
use cubuild::{Build, Plan, Result};

use crate::support::{Sandbox, toolkit};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const CUDA: &str = "Program Files/NVIDIA GPU Computing Toolkit/CUDA";

/// A machine whose `/` and `C:/` are one folder of the sandbox.
struct Simulated {
    sandbox: Sandbox,
    triple: &'static str,
    path: &'static str,
}

impl Simulated {
    fn new(triple: &'static str, path: &'static str) -> Self {
        Self { sandbox: Sandbox::new(), triple, path }
    }

    fn inside(&self, path: &Path) -> PathBuf {
        let text = path.to_string_lossy().replace('\\', "/");
        let rest = text.rsplit_once("C:/").map(|(_, rest)| rest);
        if rest.is_none() && path.starts_with(self.sandbox.dir()) {
            return path.to_owned();
        }
        self.sandbox.path("root").join(rest.unwrap_or(&text).trim_start_matches('/'))
    }

    fn program(&self, path: &str, body: &str) {
        self.sandbox.script(&format!("root/{path}"), body);
    }

    fn file(&self, path: &str, text: &str) {
        self.sandbox.write(format!("root/{path}"), text);
    }

    fn smi(&self, path: &str, line_end: &str) {
        let row = format!("8.9, NVIDIA GeForce RTX 4090, 581.15{line_end}");
        let banner =
            format!("| NVIDIA-SMI 581.15  Driver Version: 581.15  CUDA Version: 13.0 |{line_end}");
        self.program(
            path,
            &format!("if [ $# = 0 ]; then printf '{banner}'; else printf '{row}'; fi"),
        );
    }

    /// An nvcc that answers as the real one does, but with `profile` as its settings.
    fn nvcc(&self, path: &str, profile: &str, otherwise: &str) {
        let real = toolkit("13.0");
        let body = format!(
            "real='{}'\ncase $1 in\n--dryrun) cat >&2 <<'END'\n{profile}\nEND\nexit;;\n\
             --*) exec \"$real\" \"$@\";;\nesac\n{otherwise}",
            real.display()
        );
        self.program(path, &body);
    }

    fn plan<'a>(&self, build: &'a Build) -> Result<(Pipeline<'a>, Plan)> {
        let facts = Facts::begin(self)?;
        let mut pipeline =
            Pipeline::new(build.settings(), plan::Output::Library, facts, &Options::default())?;
        pipeline.detect(self, false)?;
        let plan = pipeline.plan()?;
        Ok((pipeline, plan))
    }
}

impl Machine for Simulated {
    fn var(&self, name: &str) -> Option<OsString> {
        match name {
            "PATH" => Some(self.path.into()),
            "CUBUILD_HOME" => Some(self.sandbox.path("home").into()),
            _ => None,
        }
    }
    fn file_type(&self, path: &Path) -> Option<FileType> {
        System.file_type(&self.inside(path))
    }
    fn read(&self, path: &Path) -> Option<String> {
        System.read(&self.inside(path))
    }
    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        System.list(&self.inside(folder))
    }
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        System.real_path(&self.inside(path))
    }
    fn run(&self, probe: &Probe<'_>) -> std::io::Result<ProbeOutput> {
        System.run(&Probe { program: &self.inside(probe.program), ..probe.clone() })
    }
    fn msvc(&self, _: &str) -> Option<(PathBuf, Vec<(String, String)>)> {
        let compiler = self.real_path(Path::new("C:/Visual Studio/cl.exe"))?;
        Some((compiler, vec![("INCLUDE".to_owned(), "from Visual Studio".to_owned())]))
    }
    fn triple(&self) -> String {
        self.triple.to_owned()
    }
    fn current_dir(&self) -> PathBuf {
        self.sandbox.dir()
    }
    fn temp_dir(&self) -> PathBuf {
        System.temp_dir()
    }
    fn cores(&self) -> usize {
        1
    }
}

/// CUDA 13.0 and Visual Studio. The profile and the file names are those of NVIDIA's Windows
/// wheels.
fn windows(msvc: &str) -> Simulated {
    let machine = Simulated::new(WINDOWS, r"C:\Windows\System32;C:\Windows");
    let top = format!(r"C:\{}\v13.0\bin", CUDA.replace('/', r"\"));
    let profile = format!(
        "#$ _HERE_={top}\r\n#$ INCLUDES=\"-I{top}/../include\" \"-I{top}/../include/cccl\"  \r\n\
         #$ LIBRARIES=  \"/LIBPATH:{top}/../lib/x64\"\r"
    );
    machine.nvcc(&format!("{CUDA}/v13.0/bin/nvcc.exe"), &profile, "exit 1");
    machine.program(&format!("{CUDA}/v9.2/bin/nvcc.exe"), "exit 1");
    for file in ["include/cuda_runtime.h", "lib/x64/cudart_static.lib", "lib/x64/cuda.lib"] {
        machine.file(&format!("{CUDA}/v13.0/{file}"), "");
    }
    let limit = "#if _MSC_VER < 1920 || _MSC_VER >= 1950\r\n\r\n#error -- unsupported\r\n";
    machine.file(&format!("{CUDA}/v13.0/include/crt/host_config.h"), limit);

    let banner = format!("Microsoft (R) C/C++ Optimizing Compiler Version {msvc} for x64");
    machine.program("Visual Studio/cl.exe", &format!("printf '{banner}\\r\\n' >&2"));
    machine.smi("Windows/System32/nvidia-smi.exe", "\\r\\n");
    machine
}

#[test]
#[ignore = "needs CUDA 13.0: cargo xtask test --all"]
fn full_windows_names_a_missing_or_too_new_visual_studio() {
    let machine = windows("19.50.35717");
    let refusal = || {
        let plan = machine.plan(&Build::new()).unwrap().1;
        plan.decisions().toolkit.host_for(&Default::default()).unwrap_err().to_string()
    };
    assert!(refusal().contains("supports MSVC up to 1949"), "{}", refusal());
    std::fs::remove_file(machine.inside("C:/Visual Studio/cl.exe".as_ref())).unwrap();
    assert!(refusal().contains("Desktop development with C++"), "{}", refusal());
}

fn linux(path: &'static str) -> Simulated {
    let machine = Simulated::new("x86_64-unknown-linux-gnu", path);
    machine.program("usr/bin/g++", "echo '#define __GNUC__ 12'");
    machine
}

#[test]
#[ignore = "needs CUDA 13.0: cargo xtask test --all"]
fn full_wsl_uses_its_own_toolkit_and_the_hosts_gpu() {
    let machine = linux("/usr/bin:/mnt/c/CUDA/v13.0/bin:/mnt/c/Windows/system32");
    machine.program("mnt/c/CUDA/v13.0/bin/nvcc.exe", "exit 1");
    machine.program("mnt/c/Windows/system32/nvidia-smi.exe", "exit 1");
    machine.smi("usr/lib/wsl/lib/nvidia-smi", "\\n");
    machine.nvcc("usr/local/cuda/bin/nvcc", "#$ _HERE_=/usr/local/cuda/bin", "exit 1");
    let build = Build::new();
    let (pipeline, plan) = machine.plan(&build).unwrap();
    assert!(plan.nvcc().ends_with("usr/local/cuda/bin/nvcc"));
    assert_eq!(plan.flags()[0], "-gencode=arch=compute_89,code=sm_89");
    assert_eq!(pipeline.facts.gpus.driver, "13.0".parse().ok());
}

/// The places are those of Debian 12's `nvidia-cuda-toolkit`.
#[test]
#[ignore = "needs CUDA 13.0: cargo xtask test --all"]
fn full_debian_keeps_ptxas_apart_from_nvcc() {
    let machine = linux("/usr/bin");
    let profile = "#$ _HERE_=/usr/lib/nvidia-cuda-toolkit/bin\n\
                   #$ LIBRARIES= -L/usr/lib/x86_64-linux-gnu/stubs -L/usr/lib/x86_64-linux-gnu";
    machine.nvcc("usr/bin/nvcc", profile, "exit 1");
    let ptxas = toolkit("13.0").with_file_name("ptxas");
    machine.program("usr/bin/ptxas", &format!("exec '{}' \"$@\"", ptxas.display()));
    machine.file("usr/include/cuda_runtime.h", "");
    machine.file("usr/lib/x86_64-linux-gnu/libcudart_static.a", "");
    let plan = machine.plan(&Build::new()).unwrap().1;
    assert!(plan.decisions().toolkit.ptxas.as_ref().unwrap().path.ends_with("usr/bin/ptxas"));
    assert_eq!(plan.include_dirs(), [machine.inside("/usr/include".as_ref())]);
    assert_eq!(plan.lib_dirs(), [machine.inside("/usr/lib/x86_64-linux-gnu".as_ref())]);
}
