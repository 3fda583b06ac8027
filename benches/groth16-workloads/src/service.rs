//! A running `groth16 serve`, and wrk against it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::programs::{Prover, command, output};

/// A process that ends with the benchmark.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Service {
    process: Running,
    pub address: String,
}

/// What wrk saw.
pub struct Load {
    pub median_ms: f64,
    pub p99_ms: f64,
    pub per_second: f64,
}

impl Service {
    /// Serves the keys of these folders as `0`, `1` and so on.
    pub fn start(prover: &Prover, keys: &[&str], options: &str) -> Result<Self> {
        let mut serve = prover.command(&format!("serve --listen 127.0.0.1:0 {options}"));
        serve.args(keys.iter().enumerate().map(|(i, key)| format!("{i}={key}/insecure.zkey")));
        serve.args(&prover.serve).env_remove("GROTH16_TOKEN").stderr(File::create("serve.log")?);
        let mut process = Running(serve.spawn()?);
        loop {
            std::thread::sleep(Duration::from_millis(20));
            let ended = process.0.try_wait()?.is_some();
            let log = fs::read_to_string("serve.log")?;
            match log.split_once("http://").and_then(|(_, rest)| rest.split_once('\n')) {
                Some((address, _)) => return Ok(Self { process, address: address.to_owned() }),
                None if ended => bail!("the service did not start:\n{log}"),
                None => {}
            }
        }
    }

    fn request(&self, line: &str, body: &[u8]) -> Result<String> {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address)?, String::new());
        let head = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(head.as_bytes())?;
        stream.write_all(body)?;
        stream.read_to_string(&mut answer)?;
        ensure!(answer.split(' ').nth(1) == Some("200"), "{line}: {answer}");
        Ok(answer.split_once("\r\n\r\n").context("no body")?.1.to_owned())
    }

    pub fn prove(&self, key: usize, witness: &[u8]) -> Result<String> {
        self.request(&format!("POST /prove/{key}"), witness)
    }

    /// The sum of the samples whose name and labels hold each of `words`.
    pub fn metric(&self, words: &[&str]) -> Result<f64> {
        let text = self.request("GET /metrics", &[])?;
        let samples = text.lines().filter(|line| !line.starts_with('#'));
        let samples = samples.filter(|line| words.iter().all(|word| line.contains(word)));
        samples.map(|line| Ok(line.rsplit(' ').next().unwrap_or(line).parse::<f64>()?)).sum()
    }

    /// The mean milliseconds of each phase of a key's requests.
    pub fn phases(&self, key: usize) -> Result<String> {
        let mean = |phase: &str| {
            let label = format!("key=\"{key}\",phase=\"{phase}\"");
            let mean = self.metric(&["_sum", &label])? / self.metric(&["_count", &label])?;
            Ok(format!("{phase} {:.2}", mean * 1e3))
        };
        let phases = ["upload", "queue", "parse", "submit", "compute", "assemble", "verify"];
        Ok(phases.map(mean).into_iter().collect::<Result<Vec<_>>>()?.join(", "))
    }

    pub fn resident_mebibytes(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        Ok(line.context("the service has ended")?.replace("kB", "").trim().parse::<u64>()? >> 10)
    }

    /// Posts one witness from `clients` connections. Every answer must be a proof.
    pub fn load(&self, key: usize, witness: &str, clients: usize, seconds: u32) -> Result<Load> {
        fs::write("post.lua", include_str!("post.lua"))?;
        let (threads, address) = (clients.min(4), &self.address);
        let line = format!(
            "-t{threads} -c{clients} -d{seconds} --timeout 60 -s post.lua http://{address}/prove/{key} {witness}"
        );
        let report = output(&mut command("wrk", &line))?;
        let figures = report.lines().last().unwrap_or_default().split(' ').map(str::parse);
        match figures.collect::<Result<Vec<f64>, _>>().as_deref() {
            Ok(&[median_ms, p99_ms, per_second, 0.0]) if per_second > 0.0 => {
                Ok(Load { median_ms, p99_ms, per_second })
            }
            _ => bail!("some requests failed:\n{report}"),
        }
    }
}
