//! A running `groth16 serve`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

use super::client::{Client, wait_until};
use crate::support::{Folder, program};

/// A process that does not outlive its test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Service {
    process: Running,
    stderr: BufReader<ChildStderr>,
    pub address: String,
}

impl Service {
    pub fn start(folder: &Folder, arguments: &str) -> Self {
        Self::start_with(folder, arguments, &[])
    }

    /// Starts on a free port, unless `arguments` name one, and waits until it listens.
    pub fn start_with(folder: &Folder, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(program());
        command.arg("serve").args(arguments.split_whitespace()).current_dir(folder.path("."));
        if !arguments.contains("--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        command.env_remove("GROTH16_TOKEN").envs(variables.iter().copied());
        let mut process = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let (mut stderr, mut log) =
            (BufReader::new(process.0.stderr.take().unwrap()), String::new());
        loop {
            assert!(stderr.read_line(&mut log).unwrap() > 0, "{log}");
            if let Some((_, address)) = log.split_once("serving:  http://") {
                return Self { process, stderr, address: address.trim().to_owned() };
            }
        }
    }

    pub fn client(&self) -> Client {
        Client::connect(&self.address)
    }

    /// The sum of the samples whose name and labels hold each of `words`.
    pub fn metric(&self, words: &[&str]) -> f64 {
        let text = self.client().get("/metrics").body;
        let samples = text.lines().filter(|line| !line.starts_with('#'));
        let samples = samples.filter(|line| words.iter().all(|word| line.contains(word)));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.process.0.id())).unwrap()
    }

    pub fn terminate(&self) {
        // SAFETY: the call touches no memory, and the child has not been reaped.
        assert_eq!(unsafe { libc::kill(self.process.0.id() as i32, libc::SIGTERM) }, 0);
    }

    /// Waits for the process to end with `code`, and gives what it logged since it began to listen.
    #[track_caller]
    pub fn ends_with(mut self, code: i32) -> String {
        wait_until(|| self.process.0.try_wait().unwrap().is_some());
        let mut log = String::new();
        self.stderr.read_to_string(&mut log).unwrap();
        assert_eq!(self.process.0.wait().unwrap().code(), Some(code), "{log}");
        log
    }
}

/// A folder with `insecure.zkey`, whose proofs take a while. Also gives a witness and the verification key.
pub fn slower_key() -> (Folder, Vec<u8>, String) {
    let folder = Folder::new();
    folder.groth16("testkey . --curve bn254 --log-size 10 --sparse --backend cpu");
    let witness = std::fs::read(folder.path("witness.wtns")).unwrap();
    let key = folder.read("verification_key.json");
    (folder, witness, key)
}
