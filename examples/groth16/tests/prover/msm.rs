//! MSMs against arkworks.

use ark_ec::VariableBaseMSM;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, Field};
use cubuild_groth16::testkey::random_scalars;
use cubuild_groth16::{Backend, Device, ErrorKind, Group, Msm, Options, Points, Scalars, Table};

use crate::support::{assert_holds, each_group, for_proofs, gpu, with_rounds};

fn random_points<G: Group>(count: usize, backend: &Backend) -> Vec<Affine<G>> {
    Points::multiples_of_generator(&random_scalars(count, 1), backend).unwrap().to_vec()
}

fn run<G: Group>(
    device: &Device,
    points: &[Affine<G>],
    scalars: &[G::ScalarField],
    options: &Options,
) -> (Projective<G>, Table) {
    let mut msm = Msm::new(device, &Points::new(points), options).unwrap();
    (msm.run(&Scalars::upload(device, scalars).unwrap()).unwrap(), msm.table())
}

/// Sizes 0 to 3 and around each power of two, with and without a table.
fn sizes<G: Group>(device: &Device, source: &Backend, largest: u32) {
    let points = random_points::<G>((1 << largest) + 1, source);
    let scalars = random_scalars(points.len(), 2);
    let (mut expected, mut summed) = (Projective::ZERO, 0);
    for size in (0..3).chain((2..=largest).flat_map(|log| (1 << log) - 1..=(1 << log) + 1)) {
        expected += Projective::msm(&points[summed..size], &scalars[summed..size]).unwrap();
        summed = size;
        for options in [for_proofs(1), Options::default()] {
            let (sum, table) = run(device, &points[..size], &scalars[..size], &options);
            assert_eq!(sum, expected, "{size} points, {table:?}");
        }
    }
}

/// A name, and the value at each index.
type Kind<'a, T> = (&'a str, &'a dyn Fn(usize) -> T);

/// Each kind of points with each kind of scalars, on one `Msm`, so that what a run leaves behind would show.
fn special_cases<G: Group>(device: &Device, source: &Backend, size: usize, options: &Options) {
    let (points, random) =
        (random_points::<G>(size, source), random_scalars::<G::ScalarField>(size, 2));
    let (zero, one, infinity) = (G::ScalarField::ZERO, G::ScalarField::ONE, Affine::identity());
    let half = one / one.double();
    let point_kinds: [Kind<'_, Affine<G>>; 4] = [
        ("infinity", &|_| infinity),
        ("repeated", &|_| points[0]),
        ("opposite", &|i| if i % 2 == 0 { points[i] } else { -points[i - 1] }),
        ("mixed", &|i| [points[i], infinity, points[0], -points[0], points[i]][i % 5]),
    ];
    let scalar_kinds: [Kind<'_, G::ScalarField>; 6] = [
        ("random", &|i| random[i]),
        ("zero", &|_| zero),
        ("one", &|_| one),
        ("r - 1", &|_| -one),
        ("equal", &|_| random[0]),
        ("edges", &|i| {
            [zero, one, -one, half, -half, one.double().pow([i as u64 % 253]), random[i]][i % 7]
        }),
    ];
    for (point_kind, point) in point_kinds {
        let points: Vec<_> = (0..size).map(point).collect();
        let mut msm = Msm::new(device, &Points::new(&points), options).unwrap();
        for (scalar_kind, scalar) in scalar_kinds {
            let scalars: Vec<_> = (0..size).map(scalar).collect();
            let sum = msm.run(&Scalars::upload(device, &scalars).unwrap()).unwrap();
            assert_eq!(
                sum,
                Projective::msm(&points, &scalars).unwrap(),
                "{point_kind} points, {scalar_kind} scalars"
            );
        }
    }
}

/// Halves the budget until it is refused: the table shrinks, then the points stream, and the sum stays right.
fn budgets<G: Group>(device: &Device, source: &Backend, size: usize) {
    let (points, scalars) = (random_points::<G>(size, source), random_scalars(size, 2));
    let expected = Projective::msm(&points, &scalars).unwrap();
    let (points, scalars) = (Points::new(&points), Scalars::upload(device, &scalars).unwrap());
    let (before, mut options, mut tables) = (device.allocated(), Options::default(), Vec::new());
    let refusal = loop {
        let mut msm = match Msm::new(device, &points, &options) {
            Ok(msm) => msm,
            Err(error) => break error,
        };
        let used = device.allocated() - before;
        assert!(used <= options.gpu_memory.unwrap_or(usize::MAX));
        assert_eq!(msm.run(&scalars).unwrap(), expected, "{:?}", msm.table());
        tables.push(msm.table());
        options.gpu_memory = Some(used * 3 / 4);
    };
    assert_eq!(refusal.kind(), ErrorKind::GpuMemory);
    assert!(tables.iter().any(|table| 1 < table.rows && table.rows < tables[0].rows), "{tables:?}");
    assert!(tables.last().unwrap().streamed_chunks > Some(1), "{tables:?}");
    assert_eq!(device.allocated(), before);
}

fn generator_multiples<G: Group>(device: &Device, size: usize) {
    let mut scalars = random_scalars::<G::ScalarField>(size, 3);
    scalars[..3].copy_from_slice(&[0, 1, -1].map(Into::into));
    let [ours, theirs] = [Backend::Device(device.clone()), Backend::Cpu]
        .map(|backend| Points::<G>::multiples_of_generator(&scalars, &backend).unwrap());
    assert!(ours.words() == theirs.words());
}

/// Enough entries for a sort through bins and for long segments: spread evenly, thinly, and all in one bucket.
fn long_lists(device: &Device, size: usize) {
    type G = ark_bn254::g1::Config;
    let (few, random) = (random_points::<G>(61, &Backend::Cpu), random_scalars(size, 2));
    let points: Vec<_> = few.into_iter().cycle().take(size).collect();
    let mut msm = Msm::new(device, &Points::new(&points), &for_proofs(1)).unwrap();
    for (step, others) in [(1, 0u8), (50, 0), (50, 1)] {
        let scalars: Vec<_> =
            (0..size).map(|i| if i % step == 0 { random[i] } else { others.into() }).collect();
        let sum = msm.run(&Scalars::upload(device, &scalars).unwrap()).unwrap();
        assert_eq!(sum, Projective::msm(&points, &scalars).unwrap(), "{step}, {others}");
    }
}

#[test]
fn long_lists_equal_arkworks() {
    long_lists(&Device::emulator(), 4001);
}

#[test]
fn small_sizes_equal_arkworks() {
    each_group!(sizes(&Device::emulator(), &Backend::Cpu, 3));
    sizes::<ark_bn254::g1::Config>(&Device::emulator(), &Backend::Cpu, 7);
}

#[test]
fn special_cases_equal_arkworks() {
    each_group!(special_cases(&Device::emulator(), &Backend::Cpu, 22, &Options::default()));
    special_cases::<ark_bn254::g1::Config>(&Device::emulator(), &Backend::Cpu, 150, &for_proofs(1));
}

#[test]
fn special_cases_survive_batched_affine_additions() {
    each_group!(special_cases(&Device::emulator(), &Backend::Cpu, 6, &with_rounds(1)));
    special_cases::<ark_bn254::g1::Config>(&Device::emulator(), &Backend::Cpu, 60, &with_rounds(3));
}

#[test]
fn tables_shrink_and_points_stream_to_fit_the_budget() {
    budgets::<ark_bn254::g1::Config>(&Device::emulator(), &Backend::Cpu, 701);
}

#[test]
fn generator_multiples_equal_arkworks() {
    each_group!(generator_multiples(&Device::emulator(), 35));
}

#[test]
fn scalars_must_match_the_points() {
    let device = Device::emulator();
    let points = Points::new(&random_points::<ark_bn254::g1::Config>(2, &Backend::Cpu));
    let mut msm = Msm::new(&device, &points, &for_proofs(1)).unwrap();
    let mut refusal = |device: &Device, count| {
        msm.run(&Scalars::upload(device, &random_scalars(count, 1)).unwrap()).unwrap_err()
    };
    assert_holds(&refusal(&device, 3).to_string(), &["3 scalars for 2 points"]);
    assert_holds(&refusal(&Device::emulator(), 2).to_string(), &["another device"]);
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_sizes_equal_arkworks() {
    each_group!(sizes(&gpu(), &Backend::Device(gpu()), 20));
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_special_cases_equal_arkworks() {
    let (device, source) = (gpu(), Backend::Device(gpu()));
    each_group!(generator_multiples(&device, 1000));
    for (size, proofs) in [(2, 1), (22, usize::MAX), (1001, 1), (20_000, usize::MAX)] {
        each_group!(special_cases(&device, &source, size, &for_proofs(proofs)));
    }
    each_group!(special_cases(&device, &source, 10_000, &with_rounds(3)));
    long_lists(&device, 1_000_003);
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_tables_shrink_and_points_stream_to_fit_the_budget() {
    budgets::<ark_bn254::g1::Config>(&gpu(), &Backend::Device(gpu()), 30_001);
    budgets::<ark_bls12_381::g2::Config>(&gpu(), &Backend::Device(gpu()), 30_001);
}
