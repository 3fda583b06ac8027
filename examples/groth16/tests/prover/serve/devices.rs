//! Keys on devices: too little memory, several GPUs, and faults.

use std::process::Command;

use ark_bn254::Bn254;

use super::client::wait_until;
use super::process::Service;
use crate::support::{BN254, Folder, assert_holds};

const THREE_KEYS: &str =
    "a=circuit.zkey b=circuit.zkey c=circuit.zkey --backend emulator --workers 2";

fn resident(service: &Service) -> String {
    let holds = |name: &char| service.metric(&["key_resident", &format!("key=\"{name}\"")]) > 0.0;
    "abc".chars().filter(holds).collect()
}

fn prove(service: &Service, key: char) {
    service.client().post(&format!("/prove/{key}"), BN254.wtns).verifies::<Bn254>(BN254.key);
}

/// The service under a cap that leaves room for two of its three keys, and that cap.
fn with_room_for_two(folder: &Folder) -> (Service, u64) {
    let mut cap = Service::start(folder, THREE_KEYS).metric(&["gpu_memory_bytes"]) as u64;
    loop {
        cap = cap * 4 / 5;
        let service = Service::start(folder, &format!("{THREE_KEYS} --gpu-memory {cap}"));
        if resident(&service) != "abc" {
            return (service, cap);
        }
    }
}

#[test]
fn the_least_used_key_gives_way() {
    let folder = Folder::with(&BN254);
    let (service, cap) = with_room_for_two(&folder);
    assert_eq!(resident(&service), "bc");
    "bbbbbbc".chars().for_each(|key| prove(&service, key));
    prove(&service, 'a');
    assert_eq!(resident(&service), "ab", "`c` was used last, but least");
    assert_eq!(service.metric(&["key_evictions_total", "key=\"c\""]), 1.0);

    // Keys come and go under each other's proofs.
    let service = &service;
    std::thread::scope(|scope| {
        for keys in ["abc", "bca", "cab"] {
            scope.spawn(move || keys.chars().for_each(|key| prove(service, key)));
        }
    });
    assert!(service.metric(&["gpu_memory_bytes"]) <= cap as f64);

    // A second device has room for the third key, and requests go where their key is.
    let service = Service::start(&folder, &format!("{THREE_KEYS} --gpu-memory {cap} --gpus 0,1"));
    "abc".chars().for_each(|key| prove(&service, key));
    assert_eq!(service.metric(&["key_resident"]), 4.0);
    assert_eq!(service.metric(&["key_evictions_total"]), 0.0);
}

#[test]
fn a_gpu_fault_fails_health_and_ends_the_process() {
    let folder = Folder::with(&BN254);
    folder.write("driver.c", include_str!("driver.c"));
    folder.run(&mut Command::new("cc"), "-shared -fPIC driver.c -o libcuda.so", 0);
    for busy in [true, false] {
        _ = std::fs::remove_file(folder.path("fault"));
        let variables = [("LD_LIBRARY_PATH", "."), ("LD_PRELOAD", "libcuda.so")];
        let service = Service::start_with(&folder, "k=circuit.zkey --backend gpu", &variables);
        service.client().get("/health").is(200, &[]);
        // This GPU computes nothing, and the check keeps its wrong proof from leaving.
        service.client().post("/prove/k", BN254.wtns).is(422, &[]);
        folder.write("fault", "");
        if busy {
            service.client().post("/prove/k", BN254.wtns).is(503, &["retry-after"]);
        }
        wait_until(|| service.client().get("/health").status == 503);
        assert_holds(&service.ends_with(1), &["error: ", "illegal memory access"]);
    }
}
