//! `doctor`'s trial: one small kernel, built step by step and by plain nvcc. A toolkit that breaks
//! an assumption of cubuild's shows here as a difference.

use std::fs;
use std::path::Path;

use cubuild::internals::files::{self, Scratch};
use cubuild::internals::plan::Output;
use cubuild::internals::{Destination, Options, Pipeline, produce};
use cubuild::{Binding, Build, Error, Plan, Result};

use crate::common::Common;

/// It needs the runtime's headers and CCCL, which installs often lack. Its struct has padding, and
/// its kernel's name holds the module id.
const SOURCE: &str = "#include <cuda_fp16.h>
struct Scale { char tag; double factor; };
namespace { __global__ void trial(__half *x, Scale scale) { *x = __double2half(scale.factor); } }
void launch() { trial<<<1, 1>>>(nullptr, Scale()); }
";

const WAY_OUT: &str = "set CUBUILD_STEPS=off, so that nvcc runs its own steps, and report this with `cubuild doctor --json`";

/// What one way of building gave.
struct Made {
    fatbin: Vec<u8>,
    /// The launchers, which hold the signatures.
    rust: Vec<u8>,
    notes: Vec<String>,
}

/// Builds for the plan's lowest image. An error keeps cubuild from building; the rest are warnings.
pub fn run(common: &Common, pipeline: &Pipeline<'_>, plan: &Plan) -> Result<Vec<Error>> {
    let scratch = Scratch::new(&pipeline.facts.cargo.temp_dir)?;
    let source = scratch.path().join("trial.cu");
    files::write(&source, SOURCE)?;
    let mut build = common.build_of_one(&source);
    let make = |build: &Build, steps| make(build, pipeline, plan, steps, scratch.path());
    let (variables, cuda) = (&pipeline.facts.variables, plan.cuda_version());
    // Plain nvcc cannot use another ptxas.
    let compares = variables.steps && variables.ptxas.is_none();

    let (plain_build, mut warnings) = (build.clone(), Vec::new());
    let made = match make(build.launchers(Binding::Cudarc), variables.steps) {
        Ok(made) => made,
        Err(error) => {
            build = plain_build;
            let made = make(&build, variables.steps).map_err(|error| {
                let plain_nvcc_builds = compares && make(&build, false).is_ok();
                if plain_nvcc_builds {
                    error.hint(format!("plain nvcc builds it: {WAY_OUT}"))
                } else {
                    error
                }
            })?;
            let message = format!(
                "the signatures of CUDA {cuda}'s kernels cannot be read, so launchers will fail"
            );
            warnings.push(Error::new(message).output(error.to_string()));
            made
        }
    };
    warnings.extend(made.notes.iter().map(Error::new));
    if compares {
        let plain = make(&build, false)?;
        for (what, is_same) in
            [("bytes", made.fatbin == plain.fatbin), ("signatures", made.rust == plain.rust)]
        {
            if !is_same {
                let message =
                    format!("with CUDA {cuda}, a trial kernel's {what} differ from plain nvcc's");
                return Err(Error::new(message).hint(WAY_OUT));
            }
        }
    }
    Ok(warnings)
}

fn make(
    build: &Build,
    pipeline: &Pipeline<'_>,
    plan: &Plan,
    steps: bool,
    folder: &Path,
) -> Result<Made> {
    let mut facts = pipeline.facts.clone();
    let variables = &mut facts.variables;
    (variables.cache, variables.share_ptx, variables.steps) = (false, false, steps);
    variables.compiler_launcher.clear();
    facts.candidates.retain(|found| {
        found.toolkit.as_ref().is_ok_and(|toolkit| toolkit.nvcc.path == plan.nvcc())
    });
    let options =
        Options { archs: plan.images().first().map(ToString::to_string), ..Options::default() };
    let trial = Pipeline::new(build.settings(), Output::Fatbin, facts, &options)?;
    let produced = produce(&trial, &trial.plan()?, "trial", &Destination::folder(folder))?;
    let read = |name: &str| {
        let path = folder.join(name);
        fs::read(&path).map_err(|cause| Error::io("read", &path, &cause))
    };
    let notes = produced.messages.iter().filter_map(|message| message.strip_prefix("note: "));
    Ok(Made {
        fatbin: read("trial.fatbin")?,
        rust: read("trial.rs")?,
        notes: notes.map(str::to_owned).collect(),
    })
}
