//! Sharing a GPU: limits on memory, and allocations that fail.

use std::sync::{Arc, Mutex};

use ark_bn254::{Bn254, Fr, g1};
use cubuild_groth16::testkey::{TestCircuit, Width, random_scalars};
use cubuild_groth16::{Backend, Device, ErrorKind, Options, Points, Prover, Scalars, Witness};

use crate::support::{Folder, gpu};

/// Memory that was there for the plan is gone by the time the first table is allocated.
fn plans_again(device: &Device, log_size: u32) {
    let (backend, circuit) =
        (Backend::Device(device.clone()), TestCircuit::new::<Bn254>(log_size).unwrap());
    let key = circuit.insecure_key::<Bn254>(&Backend::Cpu, &Options::default()).unwrap();
    let whole = Prover::new(&key, &backend, &Options::default()).unwrap();
    let limit = device.allocated() * 9 / 10;
    drop(whole);
    let steps = Arc::new(Mutex::new(String::new()));
    let mut options = Options::default();
    options.progress = Some(Arc::new({
        let (device, steps) = (device.clone(), steps.clone());
        move |step| {
            let mut steps = steps.lock().unwrap();
            if steps.is_empty() {
                device.limit_memory(limit);
            }
            *steps += step;
        }
    }));
    let prover = Prover::new(&key, &backend, &options).unwrap();
    assert!(steps.lock().unwrap().contains("planning again"));
    assert!(device.allocated() <= limit);
    prover.prove_witness(&Witness::new(&circuit.values(Width::Sparse, 1))).unwrap();
    drop(prover);
    assert_eq!(device.allocated(), 0);
}

#[test]
fn a_failed_allocation_leads_to_a_smaller_plan() {
    plans_again(&Device::emulator(), 6);
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_plans_again() {
    plans_again(&gpu(), 12);
}

#[test]
fn a_limit_covers_all_of_a_devices_buffers() {
    let (device, scalars) = (Device::emulator(), random_scalars::<Fr>(1100, 1));
    device.limit_memory(2 * 32 * scalars.len() - 1);
    let first = Scalars::upload(&device, &scalars).unwrap();
    assert_eq!(device.available().unwrap(), 32 * scalars.len() - 1);
    assert_eq!(Scalars::upload(&device, &scalars).err().unwrap().kind(), ErrorKind::GpuMemory);
    drop(first);

    // Room for the generator's multiples, and for most of the points.
    device.limit_memory((512 << 10) + 1050 * 224);
    let [ours, theirs] = [Backend::Device(device), Backend::Cpu]
        .map(|backend| Points::<g1::Config>::multiples_of_generator(&scalars, &backend).unwrap());
    assert!(ours.words() == theirs.words());
}

#[test]
fn the_cap_holds_for_every_command() {
    let folder = Folder::new();
    for command in ["testkey .", "bench --work ntt", "bench --work g1", "bench --work proof"] {
        folder.refuses(
            &format!("{command} --curve bn254 --log-size 6 --backend emulator --gpu-memory 1KiB"),
            &["too little GPU memory", "the cap is 1024 bytes"],
        );
    }
}
