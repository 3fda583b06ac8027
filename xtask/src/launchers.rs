//! The launchers' part of the GPU bundle.

use std::process::Command;

use anyhow::Context;
use serde_json::Value;

use crate::bundle::Bundle;
use crate::setup::Setup;
use crate::shell::{self, Result};

/// Its PTX is newer than most drivers.
const NEWEST_RELEASE: &str = "13.5";

pub fn add_to(bundle: &mut Bundle, setup: &Setup) -> Result {
    let variables: Value =
        serde_json::from_str(&shell::read(&mut setup.cubuild("env cust --json"))?)?;
    let cust =
        variables["CUDA_LIBRARY_PATH"].as_str().context("`cubuild env cust` gave no path")?;
    let cargo = |line: &str| -> Command {
        let mut cargo = setup.cargo_for_one_arch(line);
        cargo.env("CUDA_LIBRARY_PATH", cust);
        cargo
    };
    bundle.add_programs(&mut cargo("build -p saxpy-cust"), "")?;
    bundle.checks.push("./saxpy-cust --need-gpu".to_owned());

    let newest = shell::read(setup.cubuild("toolkit install").arg(NEWEST_RELEASE))?;
    for (binding, features) in [("cudarc", ""), ("cust", "--features cust")] {
        let tests = &mut cargo(&format!("test --no-run --lib -p launcher-checks {features}"));
        for name in bundle.add_programs(tests, &format!("-{binding}"))? {
            bundle.checks.push(format!("./{name} --ignored --show-output gpu_"));
        }
        // Each either runs, on a GPU and driver that it suits, or explains itself.
        let mut failing = |suffix: &str, archs: &str, nvcc: Option<String>, kind: &str| -> Result {
            let mut build = cargo(&format!("build -p launcher-checks {features}"));
            build.env("CUBUILD_ARCHS", archs).envs(nvcc.map(|nvcc| ("CUBUILD_NVCC", nvcc)));
            for name in bundle.add_programs(&mut build, &format!("-{binding}-{suffix}"))? {
                bundle.checks.push(format!("./{name} arch 2>log || grep -A9 ^{kind}: log"));
            }
            Ok(())
        };
        failing("sm80", "80-real", None, "NoImage")?;
        failing(
            "new-ptx",
            "80-virtual",
            Some(format!("{}/bin/nvcc", newest.trim())),
            "DriverTooOld",
        )?;
    }
    Ok(())
}
