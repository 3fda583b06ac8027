//! Many requests for two keys, a tenth of them bad. Every answer is checked against its request.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::programs::{Prover, command, output};
use crate::service::{Running, Service};

struct Case {
    key: usize,
    file: String,
    status: &'static str,
    /// What `groth16 prove` gives for a good witness.
    public: Value,
}

/// For each key, 18 good requests over two witnesses, and two bad ones.
fn cases(prover: &Prover, keys: [&str; 2]) -> Result<Vec<Case>> {
    let mut good = Vec::new();
    for (key, folder) in keys.iter().enumerate() {
        let witness = fs::read(format!("{folder}/witness.wtns"))?;
        // The first triple holds the public value. Swapping two triples gives another valid witness.
        let mut other = witness.clone();
        other[FIRST_TRIPLE..][..192].rotate_left(96);
        for (index, bytes) in [witness, other].into_iter().enumerate() {
            let file = format!("soak/good-{key}-{index}.wtns");
            fs::write(&file, &bytes)?;
            output(&mut prover.command(&format!("prove {folder}/insecure.zkey {file}")))?;
            good.push((key, file, serde_json::from_slice::<Value>(&fs::read("public.json")?)?));
        }
    }
    let case = |index: usize| -> Result<Case> {
        let (key, file, public) = good[(index + index / 10) % good.len()].clone();
        let mut bytes = fs::read(&file)?;
        let status = match index {
            0 => {
                bytes[FIRST_TRIPLE] ^= 1;
                "422"
            }
            10 => {
                bytes.truncate(bytes.len() / 2);
                "400"
            }
            20 => {
                bytes.push(0);
                "413"
            }
            30 => {
                bytes[FIRST_TRIPLE..][..32].fill(0xff);
                "400"
            }
            _ => return Ok(Case { key, file, status: "200", public }),
        };
        let file = format!("soak/bad-{index}.wtns");
        fs::write(&file, bytes)?;
        Ok(Case { key, file, status, public })
    };
    (0..40).map(case).collect()
}

/// Where a test circuit's values start in its `.wtns` file, after the leading one.
const FIRST_TRIPLE: usize = 76 + 32;

pub fn run(prover: &Prover) -> Result<()> {
    let (clients, each) = prover.size((16, 625), (4, 30));
    let bn254 = prover.key(&format!("--curve bn254 --log-size {}", prover.size(16, 6)))?;
    let bls = prover.key(&format!("--curve bls12-381 --log-size {}", prover.size(14, 5)))?;
    let keys = [&*bn254, &*bls];
    _ = fs::remove_dir_all("soak");
    fs::create_dir("soak")?;
    fs::write("soak.lua", include_str!("soak.lua"))?;
    let cases = cases(prover, keys)?;

    let service = Service::start(prover, &keys, "")?;
    let line = format!("-t{clients} -c{clients} -d1h --timeout 60 -s soak.lua");
    let mut wrk = command("wrk", &format!("{line} http://{} {each}", service.address));
    wrk.args(cases.iter().flat_map(|case| [format!("/prove/{}", case.key), case.file.clone()]));
    let (started, mut wrk) = (Instant::now(), Running(wrk.stdout(Stdio::null()).spawn()?));
    let logs: Vec<String> = (0..clients).map(|client| format!("soak/{client}.log")).collect();
    let (mut host, mut gpu) = (Vec::new(), Vec::new());
    while !logs.iter().all(|log| Path::new(log).exists()) {
        ensure!(wrk.0.try_wait()?.is_none(), "wrk ended early");
        std::thread::sleep(Duration::from_millis(200));
        host.push(service.resident_mebibytes()?);
        gpu.push(service.metric(&["gpu_memory_bytes"])? as u64 >> 20);
    }
    let seconds = started.elapsed().as_secs_f64();
    // wrk sends a request again if its connection breaks, which only the service's count would show.
    let counted = service.metric(&["requests_total"])?;
    ensure!(counted == f64::from(clients * each), "the service counted {counted} requests");
    drop((wrk, service));

    let verified: usize = std::thread::scope(|scope| {
        let checks: Vec<_> =
            logs.iter().map(|log| scope.spawn(|| check(prover, keys, &cases, log))).collect();
        checks.into_iter().map(|check| check.join().expect("no panic")).sum::<Result<_>>()
    })?;
    let peaks = |samples: &[u64]| -> Vec<u64> {
        samples
            .chunks(samples.len().div_ceil(10))
            .flat_map(|part| part.iter().max())
            .copied()
            .collect()
    };
    println!(
        "soak: {counted} requests from {clients} clients in {seconds:.1} s; {verified} proofs verified, the rest refused rightly\n  \
         peak MiB in each tenth: host {:?}, GPU {:?}",
        peaks(&host),
        peaks(&gpu)
    );
    Ok(())
}

/// Checks one client's answers, and gives the number of proofs.
fn check(prover: &Prover, keys: [&str; 2], cases: &[Case], log: &str) -> Result<usize> {
    let (mut verified, file) = (0, format!("{log}.json"));
    for line in fs::read_to_string(log)?.lines() {
        let [index, status, body] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            bail!("`{log}` holds `{line}`")
        };
        let case = cases.get(index.parse::<usize>()?).context("no such case")?;
        ensure!(status == case.status, "`{}` got {status}: {body}", case.file);
        if status == "200" {
            let answer: Value = serde_json::from_str(body)?;
            ensure!(answer["publicSignals"] == case.public, "`{}` got another's proof", case.file);
            if log.ends_with("/0.log") {
                prover.sample(&format!("soak-{}", verified % 20), keys[case.key], body)?;
            } else {
                fs::write(&file, body)?;
                prover.verify(keys[case.key], &file, &file)?;
            }
            verified += 1;
        }
    }
    Ok(verified)
}
