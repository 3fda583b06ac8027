//! Machines that break CUDA builds, and what must happen on each.

mod cc_variables;
#[cfg(unix)]
mod externals;
mod fuzz;
mod gpus;
mod hosts;
#[cfg(unix)]
mod time_limits;
mod toolkits;

use super::fake::Fake;
use crate::util::text::join;
use crate::{Build, Plan};

const SMI: &str = "/usr/bin/nvidia-smi";

fn with_cuda_13() -> Fake {
    Fake::linux().toolkit("/usr/local/cuda-13.0", "13.0")
}

/// A build for aarch64, with that processor's runtime in the toolkit.
fn cross() -> Fake {
    let runtime = "/usr/local/cuda-13.0/targets/sbsa-linux/lib/libcudart_static.a";
    with_cuda_13().file(runtime, "").in_build_script("aarch64-unknown-linux-gnu")
}

#[track_caller]
fn plan(machine: &Fake) -> Plan {
    machine.plan(&Build::new()).unwrap()
}

#[track_caller]
fn error(machine: &Fake) -> String {
    machine.plan(&Build::new()).unwrap_err().to_string()
}

#[track_caller]
fn images(machine: &Fake) -> String {
    join(plan(machine).images(), " ")
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
