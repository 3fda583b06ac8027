//! Running `groth16` and other programs, in the benchmark's folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub struct Prover {
    pub program: PathBuf,
    pub small: bool,
    pub serve: Vec<String>,
}

impl Prover {
    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.small { small } else { full }
    }

    /// A command that proves or makes keys, on the run's backend unless `line` names one.
    pub fn command(&self, line: &str) -> Command {
        let mut command = command(&self.program, line);
        if !line.contains("--backend") {
            command.args(["--backend", self.size("gpu", "cpu")]);
        }
        command
    }

    /// The folder of the key that `testkey` makes with `options`.
    pub fn key(&self, options: &str) -> Result<String> {
        let folder = format!("key{}", options.replace("--", "").replace([' ', '/'], "_"));
        if !Path::new(&folder).join("insecure.zkey").exists() {
            output(&mut self.command(&format!("testkey {folder} {options}")))?;
        }
        Ok(folder)
    }

    pub fn verify(&self, key: &str, public: &str, proof: &str) -> Result<()> {
        let line = format!("verify {key}/verification_key.json {public} {proof}");
        output(&mut command(&self.program, &line)).map(drop)
    }

    /// Verifies an answer of the service, and keeps it with its key, for another verifier.
    pub fn sample(&self, name: &str, key: &str, answer: &str) -> Result<()> {
        let path = format!("samples/{name}.answer.json");
        std::fs::write(&path, answer)?;
        std::fs::copy(format!("{key}/verification_key.json"), format!("samples/{name}.key.json"))?;
        self.verify(key, &path, &path)
    }

    /// The median milliseconds of a whole `prove` process, which leaves `proof.json` and `public.json`.
    pub fn whole_prove(&self, key: &str, witness: &str) -> Result<f64> {
        median_run(&mut self.command(&format!("prove {key}/insecure.zkey {witness}")))
    }
}

pub fn command(program: impl AsRef<Path>, line: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(line.split_whitespace());
    command
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn milliseconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    work().map(|_| started.elapsed().as_secs_f64() * 1e3)
}

pub fn median_run(command: &mut Command) -> Result<f64> {
    Ok(median((0..3).map(|_| milliseconds(|| output(command))).collect::<Result<_>>()?))
}
