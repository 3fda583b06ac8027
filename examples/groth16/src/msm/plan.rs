//! The choice of shapes: fast, and no larger than that takes.

use super::{Shape, Workload};
use crate::{Device, ErrorKind, Options, Result};

/// Memory that gains less than this share of the time is left to others.
const TOLERANCE: f64 = 0.01;

/// A choice, the bytes that it takes and its time.
struct Priced<T> {
    bytes: usize,
    cost: f64,
    choice: T,
}

/// Chooses a shape for each of `workloads`, beside `fixed` other bytes, and builds on them.
///
/// Another program may take memory between the plan and its allocations, so a failed one leads to a smaller plan.
pub(crate) fn build_to_fit<T>(
    workloads: &[Workload],
    fixed: usize,
    device: &Device,
    options: &Options,
    mut build: impl FnMut(&[Shape]) -> Result<T>,
) -> Result<T> {
    let plans = plans(workloads, fixed, device, options);
    let least = plans.first().map_or(usize::MAX / 2, |plan| plan.bytes);
    let mut ceiling = usize::MAX;
    loop {
        let budget = device.budget(options.gpu_memory)?;
        let fitting =
            &plans[..plans.partition_point(|plan| plan.bytes <= budget.bytes.min(ceiling))];
        let fastest = fitting.last().ok_or_else(|| budget.exceeded(least))?;
        let plan = fitting
            .iter()
            .find(|plan| plan.cost <= fastest.cost * (1.0 + TOLERANCE))
            .unwrap_or(fastest);
        match build(&plan.choice) {
            Err(error) if error.kind() == ErrorKind::GpuMemory && plan.bytes > least => {
                options.report(format_args!("GPU memory ran short; planning again with less"));
                ceiling = least.max(plan.bytes / 4 * 3);
            }
            built => return built,
        }
    }
}

/// The plans that no smaller one beats, smallest first.
fn plans(
    workloads: &[Workload],
    fixed: usize,
    device: &Device,
    options: &Options,
) -> Vec<Priced<Vec<Shape>>> {
    let mut plans = vec![Priced { bytes: fixed, cost: 0.0, choice: Vec::new() }];
    for workload in workloads {
        let priced = Shape::candidates(workload, options).into_iter().map(|shape| {
            let bytes = shape.bytes(workload, device);
            Priced { bytes, cost: shape.cost(workload, bytes, options.proofs), choice: shape }
        });
        let shapes = frontier(priced.collect());
        let pairs = plans.iter().flat_map(|plan| {
            shapes.iter().map(move |shape| Priced {
                bytes: plan.bytes + shape.bytes,
                cost: plan.cost + shape.cost,
                choice: (&plan.choice, &shape.choice),
            })
        });
        plans = (frontier(pairs.collect()).into_iter())
            .map(|Priced { bytes, cost, choice: (earlier, shape) }| Priced {
                bytes,
                cost,
                choice: [&earlier[..], &[*shape]].concat(),
            })
            .collect();
    }
    plans
}

fn frontier<T>(mut choices: Vec<Priced<T>>) -> Vec<Priced<T>> {
    choices.sort_unstable_by(|a, b| a.bytes.cmp(&b.bytes).then(a.cost.total_cmp(&b.cost)));
    let mut best = f64::INFINITY;
    choices.retain(|choice| {
        let faster = choice.cost < best;
        best = best.min(choice.cost);
        faster
    });
    choices
}

#[cfg(test)]
mod tests {
    use super::{Workload, build_to_fit};
    use crate::{CurveId, Device, GroupId, Options};

    /// Tables and rounds of pairs would take five times as much.
    #[test]
    fn one_large_proof_takes_little_more_than_its_points() {
        let (device, options) = (Device::emulator(), Options { proofs: 1, ..Options::default() });
        let groups = [2, 1, 1, 1].map(|degree| GroupId { curve: CurveId::Bn254, degree }).into();
        let workloads = [Workload { groups, points: 1 << 22, picked: false }];
        let shape = build_to_fit(&workloads, 0, &device, &options, |shapes| Ok(shapes[0])).unwrap();
        assert!(!shape.streamed && shape.bytes(&workloads[0], &device) < 3 << 30, "{shape:?}");
    }
}
