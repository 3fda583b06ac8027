//! Where a Python package's ptxas does not suit this machine, and which one would.

use cubuild::internals::arch::{Target, history};
use cubuild::internals::detect::{Facts, Stage};
use cubuild::internals::text::{join, shell_word};
use cubuild::{Capability, Error, Version};

use super::packages::Assembler;

pub fn warnings(assemblers: &[Assembler], facts: &Facts) -> Vec<Error> {
    let mut warnings = Vec::new();
    for assembler in assemblers {
        let Assembler { package, variable, stage, .. } = assembler;
        if let Some(ignored) = &assembler.ignored {
            let message =
                format!("{package} ignores {variable}: `{}` is no ptxas", ignored.display());
            warnings.push(Error::new(message).hint("set it to the program, not to its folder"));
        }
        let mut gpus = facts.gpus.capabilities();
        gpus.retain(|gpu| assembler.is_used_for(*gpu));
        let needs = Requirements { assembler, gpus: &gpus, facts };
        if let Some(fault) = needs.fault(stage, &assembler.targets) {
            let warning = Error::new(format!("{package}'s ptxas {} {fault}", stage.version))
                .detail("ptxas", format!("{} ({})", stage.path.display(), assembler.origin));
            warnings.push(warning.hint(needs.fix(assemblers)));
        }
    }
    warnings
}

/// What one package needs of a ptxas.
struct Requirements<'a> {
    assembler: &'a Assembler,
    gpus: &'a [Capability],
    facts: &'a Facts,
}

impl Requirements<'_> {
    fn fault(&self, stage: &Stage, targets: &[Target]) -> Option<String> {
        let unknown = self.gpus.iter().filter(|gpu| !targets.contains(&Target::plain(**gpu)));
        let unknown = join(unknown, ", ");
        let major = stage.version.major();
        let driver = self.facts.gpus.driver.filter(|_| !self.gpus.is_empty());
        if major > self.assembler.newest_major {
            Some(format!(
                "is refused by that release, which stops at CUDA {}",
                self.assembler.newest_major
            ))
        } else if !unknown.is_empty() {
            Some(format!("does not know this machine's {unknown} GPU"))
        } else {
            let driver = driver.filter(|driver| driver.major() < major)?;
            Some(format!("writes code that a driver for CUDA {driver} cannot load"))
        }
    }

    fn fix(&self, assemblers: &[Assembler]) -> String {
        let variable = self.assembler.variable;
        // JAX takes a toolkit's root, since it needs libdevice as well.
        let takes_root = variable == "CUDA_ROOT";
        let toolkits = self.facts.candidates.iter().filter_map(|found| found.toolkit.as_ref().ok());
        let of_toolkits = toolkits.filter_map(|toolkit| {
            let targets = toolkit.other_ptxas_targets.as_ref().unwrap_or(&toolkit.targets);
            Some((toolkit.ptxas.as_ref()?, targets))
        });
        let of_packages = assemblers.iter().filter(|_| !takes_root).map(|a| (&a.stage, &a.targets));
        let mut known = of_toolkits.chain(of_packages);
        if let Some((stage, _)) = known.find(|(stage, list)| self.fault(stage, list).is_none()) {
            let value = stage.path.ancestors().nth(if takes_root { 2 } else { 0 });
            return format!(
                "set {variable}={}",
                shell_word(&value.unwrap_or(&stage.path).to_string_lossy())
            );
        }
        let release = self.release();
        if release.major() > self.assembler.newest_major {
            return format!("update Triton: this GPU needs the ptxas of CUDA {release}");
        }
        let tail = if takes_root { "" } else { "/bin/ptxas" };
        format!("set {variable}=\"$(cubuild toolkit install {release}){tail}\"")
    }

    /// A release whose ptxas would do.
    fn release(&self) -> Version {
        const LAST_OF_12: Version = Version::new(12, 9);
        let driver = self.facts.gpus.driver;
        let dropped = self.gpus.iter().any(|gpu| history::last_release(*gpu).is_some());
        let old_driver = driver.is_some_and(|driver| driver.major() < 13);
        let floor = match dropped || old_driver || self.assembler.newest_major < 13 {
            true => LAST_OF_12,
            false => Version::new(13, 0),
        };
        let first = |gpu: &Capability| history::first_release(Target::plain(*gpu)).or(driver);
        self.gpus.iter().filter_map(first).fold(floor, Version::max)
    }
}
