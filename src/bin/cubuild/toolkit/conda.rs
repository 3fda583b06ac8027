//! Installing from conda-forge, the one source of CUDA 12's nvcc that needs no root.

use std::ffi::OsString;
use std::process::Command;

use cubuild::internals::detect::components::Component;
use cubuild::{Result, Version};

use super::client::{self, answers};
use super::store::Locked;

/// The `cuda-nvcc` package would also bring a gcc and a sysroot that Rust does not link with.
const COMPILER: [&str; 4] =
    ["cuda-nvcc-tools", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static"];

/// micromamba, mamba or conda.
pub struct Client(OsString);

impl Client {
    /// `activated` holds the programs behind the shell functions of the same names.
    pub fn find(activated: &[OsString]) -> Result<Option<Self>> {
        let on_path = ["micromamba", "mamba", "conda"].map(OsString::from);
        // On Windows these packages put the toolkit under `Library`, not at the root.
        for program in on_path.iter().chain(activated).filter(|_| !cfg!(windows)) {
            if answers(program, &["--version"])? {
                return Ok(Some(Self(program.clone())));
            }
        }
        Ok(None)
    }

    /// Adds the extras, and the compiler if `fresh`. An environment cannot be moved, so it is
    /// made in place.
    pub fn install(
        &self,
        lock: &Locked,
        extras: &[&Component],
        fresh: bool,
        on_jetson: bool,
    ) -> Result<()> {
        let mut command = Command::new(&self.0);
        if fresh {
            command.arg("create").args(COMPILER);
        } else {
            command.args(["install", "--freeze-installed"]);
        }
        command
            .args(extras.iter().map(|extra| extra.conda_package))
            .args(pins(lock.slot.version, on_jetson))
            .args(["--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(&lock.slot.root);
        client::run(command, lock).map_err(|error| {
            let program = self.0.to_string_lossy();
            error.hint(format!(
                "`{program} search -c conda-forge cuda-nvcc-tools` lists the releases"
            ))
        })
    }
}

/// What every package must agree with.
fn pins(version: Version, on_jetson: bool) -> Vec<String> {
    // Before CUDA 13, Arm has two toolkits, and the default is the one for servers.
    let variant = (on_jetson && version.major() < 13).then(|| "arm-variant=*=tegra".to_owned());
    [format!("cuda-version={version}")].into_iter().chain(variant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jetson_gets_its_own_variant_of_cuda_12() {
        assert_eq!(pins(Version::new(12, 6), true), ["cuda-version=12.6", "arm-variant=*=tegra"]);
        assert_eq!(pins(Version::new(12, 6), false), ["cuda-version=12.6"]);
        assert_eq!(pins(Version::new(13, 0), true), ["cuda-version=13.0"]);
    }
}
