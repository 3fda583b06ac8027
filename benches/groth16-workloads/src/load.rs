//! The service's latency and throughput, and what an eviction costs.

use std::fs;

use anyhow::{Result, ensure};

use crate::programs::{Prover, median, milliseconds};
use crate::service::Service;

fn measure(prover: &Prover, name: &str, log_size: u32, clients: usize) -> Result<()> {
    let key = prover.key(&format!("--curve bn254 --log-size {log_size}"))?;
    let (service, witness) = (Service::start(prover, &[&key], "")?, format!("{key}/witness.wtns"));
    prover.sample(name, &key, &service.prove(0, &fs::read(&witness)?)?)?;
    let load = service.load(0, &witness, clients, 3)?;
    println!(
        "{name}: 2^{log_size}, {clients} at once: median {:.1} ms, 99th percentile {:.1} ms, {:.0} a second\n  mean ms: {}",
        load.median_ms,
        load.p99_ms,
        load.per_second,
        service.phases(0)?
    );
    Ok(())
}

pub fn latency(prover: &Prover) -> Result<()> {
    measure(prover, "latency", prover.size(20, 8), 1)
}

pub fn throughput(prover: &Prover) -> Result<()> {
    measure(prover, "throughput", prover.size(16, 6), prover.size(32, 4))
}

pub fn eviction(prover: &Prover) -> Result<()> {
    let key = prover.key(&format!("--curve bn254 --log-size {}", prover.size(20, 3)))?;
    let (keys, witness) = ([&*key; 3], fs::read(format!("{key}/witness.wtns"))?);
    let backend = prover.size("", "--backend emulator");
    let mut cap: u64 = prover.size(4 << 30, 1 << 20);
    let service = loop {
        let service = Service::start(prover, &keys, &format!("{backend} --gpu-memory {cap}"))?;
        if service.metric(&["key_resident"])? < 3.0 {
            break service;
        }
        cap = cap * 3 / 4;
    };
    let (mut resident, mut reloaded) = (Vec::new(), Vec::new());
    for index in [1, 1, 1, 1, 0, 1, 2, 1, 0, 1, 2] {
        let (loads, mut answer) = (service.metric(&["key_loads_total"])?, String::new());
        let time = milliseconds(|| service.prove(index, &witness).map(|text| answer = text))?;
        prover.sample("eviction", &key, &answer)?;
        let was_resident = service.metric(&["key_loads_total"])? == loads;
        if was_resident { &mut resident } else { &mut reloaded }.push(time);
    }
    let held = service.metric(&["gpu_memory_bytes"])? as u64;
    ensure!(held <= cap && !resident.is_empty() && !reloaded.is_empty(), "see serve.log");
    println!(
        "eviction: {} of 3 keys hold {} MiB under a cap of {} MiB; the busiest gave way {} times\n  \
         median ms: {:.1} with the key resident, {:.1} with it loaded again",
        service.metric(&["key_resident"])?,
        held >> 20,
        cap >> 20,
        service.metric(&["key_evictions_total", "key=\"1\""])?,
        median(resident),
        median(reloaded)
    );
    Ok(())
}
