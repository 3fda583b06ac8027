//! An HTTP client that can stop in the middle of a request, as no library's will.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use cubuild_groth16::circom::json;
use cubuild_groth16::{Curve, Verifier};

use crate::support::assert_holds;

/// Longer than anything takes on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: String,
}

impl Answer {
    /// Expects `status`, and each of `words` in the headers or the body.
    #[track_caller]
    pub fn is(&self, status: u16, words: &[&str]) {
        assert_eq!(self.status, status, "{self:?}");
        assert_holds(&format!("{}{}", self.headers, self.body), words);
    }

    /// Expects a proof that holds under the text of a `verification_key.json`.
    #[track_caller]
    pub fn verifies<E: Curve>(&self, key: &str) {
        self.is(200, &["content-type: application/json", "\"proof\"", "\"publicSignals\""]);
        let (key, body) = (json::read_verifying_key(key.as_bytes()).unwrap(), self.body.as_bytes());
        let (public, proof) = (json::read_public(body).unwrap(), json::read_proof(body).unwrap());
        assert!(Verifier::<E>::new(&key).accepts(&public, &proof).unwrap());
    }
}

pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Sends a method with its path, and headers.
    pub fn head(&mut self, request: &str, headers: &[&str]) -> &mut Self {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        self.send(format!("{request} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n"))
    }

    pub fn get(&mut self, path: &str) -> Answer {
        self.head(&format!("GET {path}"), &[]).answer()
    }

    pub fn post(&mut self, path: &str, body: &[u8]) -> Answer {
        let length = format!("Content-Length: {}", body.len());
        self.head(&format!("POST {path}"), &[&length]).send(body).answer()
    }

    /// Announces a body. The status is 100 once the service starts to read it.
    pub fn offer(&mut self, path: &str, size: usize) -> Answer {
        let length = format!("Content-Length: {size}");
        self.head(&format!("POST {path}"), &[&length, "Expect: 100-continue"]).answer()
    }

    pub fn answer(&mut self) -> Answer {
        let lines = (&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let headers: String = lines.map(|line| line.to_lowercase() + "\n").collect();
        let status = headers.split(' ').nth(1).expect("an answer").parse().unwrap();
        let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Answer { status, headers, body: String::from_utf8(body).unwrap() }
    }

    pub fn expect_end(&mut self) {
        self.0.read_to_end(&mut Vec::new()).unwrap();
    }
}
