//! Runs of nvcc's own tools that are no part of the product, and serve the check and the host API.

use super::artifact::{self, HOST_PASS, MODULE_ID};
use super::dryrun::{Kind, Step};
use super::job::{Language, Unit};
use super::process;
use super::recipe::Recipe;
use super::unit::UnitBuild;
use crate::abi::host_view::HostView;
use crate::abi::signature::{self, DevicePass, Signatures};
use crate::arch::{Gencode, Image, Target};
use crate::error::{Error, Result};
use crate::util::files;
use crate::util::text::truncate;

const VIEW: &str = "unit.view";
const MAKES_ID: &str = "--gen_module_id_file";
/// The front end's options that only change the code, or make warnings count.
const NEEDLESS: [&str; 6] =
    ["-g", "-generate-line-info", "-lto", "--promote_warnings", "-Werror", MAKES_ID];

/// What the front end made of a view.
pub(super) struct Answer<A> {
    /// The attempt that it accepted.
    pub attempt: A,
    pub signatures: Signatures,
    pub lowered: String,
}

impl UnitBuild<'_> {
    /// Gives the device front end one view for each of `attempts` until it accepts one. `view` is
    /// also told of all its complaints so far. The error is the last attempt's first.
    pub(super) fn ask_front_end<'v, A: Copy>(
        &self,
        attempts: &[A],
        view: impl Fn(&A, &str) -> HostView<'v>,
    ) -> Result<Answer<A>, String> {
        let (mut refused, mut why, mut tried) = (String::new(), String::new(), String::new());
        for attempt in attempts {
            let text = view(attempt, &refused).finish();
            if text == tried {
                continue;
            }
            match self.run_front_end_on(&text) {
                Ok((signatures, lowered)) => {
                    return Ok(Answer { attempt: *attempt, signatures, lowered });
                }
                Err(output) => {
                    why = truncate(
                        output.lines().find(|line| line.contains("error")).unwrap_or(&output),
                    );
                    (refused, tried) = (refused + &output, text);
                }
            }
        }
        Err(why)
    }

    /// Returns the lowered C too. The error is all that went wrong.
    fn run_front_end_on(&self, text: &str) -> Result<(Signatures, String), String> {
        let message = |error: Error| error.message().to_owned();
        let (step, arch) = self.front_end().map_err(message)?;
        let own_files = format!("./{}", artifact::of_arch(arch, ""));
        files::write(&self.folder.join(format!("{VIEW}.cpp1.ii")), text).map_err(message)?;
        // With the source's own id, internal kernels have the symbols that they have in its images.
        let mut args = vec!["-w".to_owned()];
        args.extend(self.file(MODULE_ID).is_err().then(|| MAKES_ID.to_owned()));
        let mut given = self.args_of(&step).into_iter();
        while let Some(arg) = given.next() {
            match (arg.as_str(), arg.strip_prefix(&own_files)) {
                ("-o" | "-olto", _) => drop(given.next()),
                (_, Some(extension)) => args.push(format!("./{VIEW}.{extension}")),
                _ if NEEDLESS.contains(&arg.as_str()) => {}
                _ => args.push(arg),
            }
        }
        // libcu++ gives the host functions for `__float128`, which device code has from 10.0 on.
        let newer = self
            .context
            .job
            .toolkit
            .targets
            .iter()
            .filter(|target| target.capability.number() >= 100)
            .min();
        if let Some(newer) = newer
            .filter(|newer| **newer > arch && text.contains("__numeric_limits_impl<__float128"))
        {
            let own = format!("compute_{arch}");
            args.iter_mut()
                .filter(|arg| **arg == own)
                .for_each(|arg| *arg = format!("compute_{newer}"));
        }
        args.extend(["-o".to_owned(), format!("./{VIEW}.ptx")]);
        let ran = process::run(&mut self.command(&step, &args));
        ran.map_err(|failure| failure.output + &failure.ending.unwrap_or_default())?;
        let [gpu, stub, ptx] = ["cudafe1.gpu", "cudafe1.stub.c", "ptx"]
            .map(|extension| self.read_own(&format!("{VIEW}.{extension}")).map_err(message));
        let gpu = gpu?;
        let pass = DevicePass { gpu: &gpu, stub: &stub?, ptx: &ptx?, preprocessed: text };
        Ok((signature::read_host(&pass).map_err(message)?, gpu))
    }

    /// The front end's step for the highest architecture. A C or C++ source has to borrow one.
    fn front_end(&self) -> Result<(Step, Target)> {
        let job = self.context.job;
        let borrowed;
        let recipe = match self.unit.language {
            Language::Cuda => &*self.recipe,
            _ => {
                let lowest = job
                    .toolkit
                    .targets
                    .iter()
                    .min()
                    .map(|target| Gencode::of(Image::machine(*target)));
                borrowed = Recipe::ask(
                    job,
                    &Unit {
                        language: Language::Cuda,
                        pairs: lowest.into_iter().collect(),
                        ..self.unit.clone()
                    },
                )?;
                &borrowed
            }
        };
        let steps = match recipe {
            Recipe::Steps(plan) => &plan.steps[..],
            Recipe::Whole(_) => &[],
        };
        let front_ends = steps.iter().filter_map(|step| match step.kind {
            Kind::FrontEnd(arch) => Some((step.clone(), arch)),
            _ => None,
        });
        front_ends
            .max_by_key(|(_, arch)| *arch)
            .ok_or_else(|| Error::new("nvcc's plan is not understood"))
    }

    /// A C source with the system's headers as C++ reads them, since the front end takes no C.
    pub(super) fn preprocess_as_cxx(&self) -> Result<String> {
        let step = self
            .plan()
            .and_then(|plan| plan.steps.first())
            .ok_or_else(|| Error::new("a preprocessing step is missing"))?;
        let mut args = self.args_of(step);
        args.retain(|arg| !arg.starts_with("-std=") && !arg.starts_with("-W"));
        if let Some(language) =
            args.iter().position(|arg| arg == "-x").and_then(|at| args.get_mut(at + 1))
        {
            "c++".clone_into(language);
        }
        // Where C++ refuses a header, the text that C reads may still do.
        self.preprocess_to(step, args, &format!("{VIEW}.ii"))
            .map_or_else(|| self.text(HOST_PASS), Ok)
    }

    /// A pass's text, whether or not its own step has run. A module has none for the host.
    /// Steps can fail at the same time, so each gives its `label`.
    pub(super) fn preprocess_again(&self, arch: Option<Target>, label: &str) -> Option<String> {
        let steps = &self.plan()?.steps;
        let own = steps.iter().find(|step| step.kind == Kind::Preprocess(arch));
        let step =
            own.or_else(|| steps.iter().find(|step| matches!(step.kind, Kind::Preprocess(_))))?;
        let mut args = self.args_of(step);
        args.retain(|arg| {
            own.is_some()
                || !arg.starts_with("-D__CUDA_ARCH_")
                || arg.starts_with("-D__CUDA_ARCH_LIST__")
        });
        let name: String = label.chars().filter(char::is_ascii_alphanumeric).collect();
        self.preprocess_to(step, args, &format!("unit.{name}.ii"))
    }

    fn preprocess_to(&self, step: &Step, mut args: Vec<String>, name: &str) -> Option<String> {
        let output = args.iter().rposition(|arg| arg == "-o")? + 1;
        *args.get_mut(output)? = format!("./{name}");
        process::run(&mut self.command(step, &args)).ok()?;
        self.read_own(name).ok()
    }

    fn read_own(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.folder.join(name))?).into_owned())
    }
}
