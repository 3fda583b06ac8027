//! A program that hangs is named, whichever question it hangs on.

use super::*;
use crate::detect::fake::hangs;
use crate::detect::{Machine, Probe};

fn hanging(machine: &Fake, program: &'static str, first: Option<&'static str>) -> Fake {
    let healthy = machine.clone();
    machine.clone().program(program, move |args| match args.first().copied() == first {
        true => hangs(),
        false => healthy.run(&Probe::new(program.as_ref(), args)),
    })
}

#[test]
fn a_tool_that_hangs_stops_the_build() {
    for (program, first) in [
        ("/usr/local/cuda-13.0/bin/nvcc", "--version"),
        ("/usr/local/cuda-13.0/bin/nvcc", "--help"),
        ("/usr/local/cuda-13.0/bin/nvcc", "--dryrun"),
        ("/usr/local/cuda-13.0/bin/ptxas", "--version"),
        ("/usr/local/cuda-13.0/nvvm/bin/cicc", "-arch"),
        ("/usr/bin/g++", "--version"),
        ("/usr/bin/g++", "-E"),
    ] {
        let planned = hanging(&with_cuda_13(), program, Some(first)).plan(&Build::new());
        let error = planned.and_then(|plan| plan.0.toolkit.host).unwrap_err();
        assert_holds(&error.to_string(), &[&format!("`{program} {first}"), "no answer", "by hand"]);
    }
}

#[test]
fn a_probe_of_the_driver_that_hangs_is_a_problem() {
    let query = "/usr/local/cuda-13.0/bin/__nvcc_device_query";
    let with_smi = with_cuda_13().smi(SMI, &["9.0"], "13.0");
    for (machine, program) in [(with_cuda_13(), query), (with_smi, SMI)] {
        let problem = hanging(&machine, program, None).facts().gpus.problem.unwrap();
        assert_holds(problem.message(), &[program, "no answer"]);
    }
}
