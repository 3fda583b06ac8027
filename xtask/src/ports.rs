//! `cargo xtask ports`: published crates, built with the build scripts in `ports/`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, bail};
use serde_json::Value;

use crate::ports_in_part::PARTS;
use crate::registry::{self, CANDLE};
use crate::setup::Setup;
use crate::shell::{self, Result};

const ARCHS: &str = "80;90;120";

/// The programs in `ports/checks`, quickest first. Each has a feature of the same name.
const CHECKS: [&str; 5] = ["quant", "supraseal", "ec-gpu", "flash-attn", "candle"];

/// Each crate, its version, and the build-dependencies that cubuild replaces.
const CRATES: [(&str, &str, &[&str]); 4] = [
    ("bellperson", "0.26.0", &["rustversion"]),
    (CANDLE.0, CANDLE.1, &["cudaforge"]),
    ("sppark", "0.1.16", &["cc", "which"]),
    ("supraseal-c2", "0.1.2", &["cc", "sppark"]),
];

pub fn run(chosen: &[&str]) -> Result {
    if let Some(unknown) = chosen.iter().find(|name| !CHECKS.contains(name)) {
        bail!("`{unknown}` is not a port; they are {}", CHECKS.join(", "));
    }
    let setup = Setup::new()?;
    let folder = shell::target_dir().join("ports");
    prepare(&folder)?;
    // rust-gpu-tools links libcuda as cust does.
    let variables: Value =
        serde_json::from_str(&shell::read(&mut setup.cubuild("env cust --json"))?)?;
    let variables = variables.as_object().context("`cubuild env` printed no object")?;

    for check in CHECKS.into_iter().filter(|check| chosen.is_empty() || chosen.contains(check)) {
        let mut cargo = setup.cargo(&format!("rustc --bin {check} --features {check}"));
        let part = PARTS.iter().find(|part| part.check == check);
        let archs = if part.is_some() { "90" } else { ARCHS };
        if part.is_some_and(|part| part.calls_others) {
            // Bound lazily, or the program would not start.
            cargo.args(["--", "-Clink-arg=-Wl,--unresolved-symbols=ignore-all,-z,lazy"]);
        }
        if check == "flash-attn" {
            cargo.env("CUBUILD_GIT_CUTLASS", registry::cutlass(&folder)?);
        }
        cargo.current_dir(&folder).env("CARGO_TARGET_DIR", folder.join("target"));
        cargo.envs(variables.iter().filter_map(|(name, value)| Some((name, value.as_str()?))));
        // See bellperson's build script.
        if check == "ec-gpu" && setup.cubuild("plan --cuda =13.0").output()?.status.success() {
            let root = shell::read(&mut setup.cubuild("toolkit install 13.5"))?;
            cargo.env("CUBUILD_NVCC", root.trim());
        }
        shell::run(cargo.env("CUBUILD_ARCHS", archs))?;

        let program = folder.join("target/debug").join(check);
        shell::run(setup.cubuild("inspect").arg(&program))?;
        let report = shell::read(setup.cubuild("inspect --json").arg(&program))?;
        let report: Value = serde_json::from_str(&report)?;
        for image in archs.split(';').map(|arch| format!("sm_{arch}")) {
            if !report["images"].as_array().is_some_and(|images| images.contains(&(*image).into()))
            {
                bail!("`{}` has no {image}", program.display());
            }
        }
        if setup.has_gpu {
            shell::run(&mut Command::new(&program))?;
        } else {
            eprintln!("There is no GPU here, so `{}` was not run.", program.display());
        }
    }
    Ok(())
}

/// Fills `folder` with the checks and, under `crates/`, the ported crates.
fn prepare(folder: &Path) -> Result {
    let (ports, crates) = (shell::root().join("ports"), folder.join("crates"));
    if !crates.exists() {
        fetch(folder, &crates)?;
    }
    for part in PARTS.iter().filter(|part| !crates.join(part.name).join("Cargo.toml").exists()) {
        part.create(&crates.join(part.name))?;
    }
    let mut files = vec!["Cargo.toml".to_owned(), "src/bf16.rs".to_owned()];
    files.extend(CHECKS.map(|check| format!("src/bin/{check}.rs")));
    for file in files {
        copy_if_changed(&ports.join("checks").join(&file), &folder.join(&file))?;
    }
    for name in CRATES.map(|(name, ..)| name).into_iter().chain(PARTS.map(|part| part.name)) {
        copy_if_changed(&ports.join(name).join("build.rs"), &crates.join(name).join("build.rs"))?;
    }
    Ok(())
}

/// Has Cargo download the crates, and makes cubuild their build-dependency.
fn fetch(folder: &Path, crates: &Path) -> Result {
    let (package, draft) = (folder.join("fetch"), folder.join("fetch/crates"));
    let sources = registry::fetch(&package, &CRATES.map(|(name, version, _)| (name, version)))?;
    fs::create_dir_all(&draft)?;

    for (name, _, replaced) in CRATES {
        fs::rename(sources.join(name), draft.join(name))?;
        edit(&draft.join(name).join("Cargo.toml"), |text| {
            let is_replaced = |table: &&str| {
                replaced.iter().any(|old| table.starts_with(&format!("[build-dependencies.{old}]")))
            };
            let kept: Vec<&str> = text.split("\n\n").filter(|table| !is_replaced(table)).collect();
            let path = Value::from(shell::root().to_string_lossy());
            format!("{}\n[build-dependencies.cubuild]\npath = {path}\n", kept.join("\n\n"))
        })?;
    }
    // Rust 1.89 gave `File` a method of this name, and bellperson means the one from fs2.
    edit(&draft.join("bellperson/src/gpu/locks.rs"), |text| {
        text.replace(
            ".unwrap()\n            .try_lock_shared()",
            ".map(|f| FileExt::try_lock_shared(&f)).unwrap()",
        )
    })?;
    fs::rename(draft, crates)?;
    Ok(fs::remove_dir_all(package)?)
}

fn edit(path: &Path, change: impl Fn(&str) -> String) -> Result {
    Ok(fs::write(path, change(&fs::read_to_string(path)?))?)
}

/// Cargo rebuilds whatever has a new time stamp.
fn copy_if_changed(from: &Path, to: &Path) -> Result {
    let bytes = fs::read(from)?;
    if fs::read(to).ok().as_ref() != Some(&bytes) {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        fs::write(to, bytes)?;
    }
    Ok(())
}
