//! Crates whose users have no toolkit: prebuilt modules, and CUDA as an option.
//!
//! The machine must have no toolkit in a usual folder, since no variable hides those.
#![cfg(target_os = "linux")]

mod cases;
mod optional;
mod random;
mod registry;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::support::{Project, Run, Sandbox, any_toolkit};

/// It follows the manifest. `made.in` becomes a header in `OUT_DIR`, and OTHER names an include folder.
const SCRIPT: &str = r#"
    let Ok(emit) = std::env::var("EMIT") else { return };
    let mut build = cubuild::Build::from_manifest().unwrap();
    if let Ok(text) = std::fs::read("made.in") {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        std::fs::write(out.join("made.h"), text).unwrap();
        build.include(out);
    }
    std::env::var("OTHER").iter().for_each(|folder| _ = build.include(folder));
    match &*emit {
        "fatbin" => drop(build.fatbin("k")),
        "cubin" => drop(build.cubin("k")),
        "ptx" => drop(build.ptx("k")),
        "lib" => drop(build.static_lib("kernels")),
        "try" => println!("{:?}", build.try_fatbin("k").map(|built| built.plan().map(|plan| plan.images().len())).map_err(|error| error.kind())),
        _ => println!("{:?}", build.plan().map(|plan| (plan.has_toolkit(), plan.cuda_version().to_string(), plan.flags())).map_err(|error| error.kind())),
    }"#;

/// A build script that is compiled once, and then run without Cargo.
fn script() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| {
        let project = Project::new("prebuilt-script", SCRIPT);
        let built = project.bare_cargo("build --message-format json").ok().stdout;
        let mut programs = built.lines().filter(|line| line.contains("prebuilt-script"));
        let line = programs.find(|line| line.contains("build-script-build")).unwrap();
        serde_json::from_str::<serde_json::Value>(line).unwrap()["filenames"][0]
            .as_str()
            .unwrap()
            .into()
    })
}

type Files = BTreeMap<String, Vec<u8>>;

/// A package in a sandbox.
struct Crate {
    sandbox: Sandbox,
    folder: String,
    emit: &'static str,
}

impl Crate {
    fn new(settings: &str) -> Self {
        let made = Self { sandbox: Sandbox::new(), folder: "crate".to_owned(), emit: "fatbin" };
        made.set(settings);
        made
    }

    fn set(&self, settings: &str) -> &Self {
        self.write("Cargo.toml", format!("[package.metadata.cubuild]\n{settings}"))
    }

    fn path(&self, file: &str) -> PathBuf {
        self.sandbox.path(&self.folder).join(file)
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.sandbox.write(self.path(file), contents);
        self
    }

    /// Moves it to another folder, and with it `OUT_DIR`.
    fn move_to(&mut self, folder: &str) {
        fs::rename(self.sandbox.path(&self.folder), self.sandbox.path(folder)).unwrap();
        self.folder = folder.to_owned();
    }

    fn out_dir(&self) -> PathBuf {
        self.sandbox.path(format!("out-of-{}", self.folder))
    }

    fn run(&self) -> Run {
        fs::create_dir_all(self.out_dir()).unwrap();
        let run = self.sandbox.run(script()).dir(self.path("")).env("EMIT", self.emit);
        let run = run.env("OUT_DIR", self.out_dir()).env("OPT_LEVEL", "0");
        run.env("CARGO_MANIFEST_DIR", self.path("")).without("CPATH")
    }

    /// The script, with no toolkit and no compiler. PATH has only the sandbox's `bin`.
    fn bare(&self) -> Run {
        self.run().env("PATH", self.sandbox.path("bin"))
    }

    fn with_toolkit(&self) -> Run {
        self.run().nvcc(any_toolkit())
    }

    fn update(&self, list: &str) -> Run {
        self.with_toolkit().env("CUBUILD_UPDATE", "1").env("CUBUILD_ARCHS", list)
    }

    fn verify(&self) -> Run {
        self.with_toolkit().env("CUBUILD_PREBUILT", "verify")
    }

    /// The modules and the Rust module of the last build, less where its list came from.
    fn products(&self) -> Files {
        let mut files = files_below(&self.out_dir().join("k"));
        let rust = fs::read_to_string(self.out_dir().join("k.rs")).unwrap();
        let rust: String = rust.lines().filter(|line| !line.contains("const ORIGIN")).collect();
        files.insert("k.rs".to_owned(), rust.into());
        files
    }

    fn rust(&self) -> String {
        fs::read_to_string(self.out_dir().join("k.rs")).unwrap()
    }
}

/// Each file by its path from `folder`.
fn files_below(folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let below = files_below(&entry.path()).into_iter();
            files.extend(below.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Converts each text file as git does on Windows, or back.
fn flip_line_ends(folder: &Path) {
    for (name, bytes) in files_below(folder).into_iter().filter(|(_, bytes)| !bytes.contains(&0)) {
        let Ok(text) = String::from_utf8(bytes) else { continue };
        let (from, to) = if text.contains('\r') { ("\r\n", "\n") } else { ("\n", "\r\n") };
        fs::write(folder.join(name), text.replace(from, to)).unwrap();
    }
}
