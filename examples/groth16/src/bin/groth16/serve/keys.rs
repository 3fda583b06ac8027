//! The keys in host memory, from which a GPU loads them, with their curves erased.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::ensure;
use cubuild_groth16::circom::{self, json};
use cubuild_groth16::{Backend, Curve, Key, Options, Prover, Result};
use hyper::body::Bytes;

use crate::files::Input;
use crate::{log, on_curve};

/// A `NAME=KEY` argument.
#[derive(Clone)]
pub struct NamedKey {
    name: String,
    path: PathBuf,
}

impl NamedKey {
    pub fn parse(argument: OsString) -> std::result::Result<Self, &'static str> {
        let text = argument.to_str().ok_or("it is not UTF-8")?;
        let (name, path) =
            text.split_once('=').ok_or("give the key a name, as in `main=circuit.zkey`")?;
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if !plain || name.trim_matches('.').is_empty() {
            return Err("a name is made of ASCII letters, digits, `.`, `_` and `-`");
        }
        Ok(Self { name: name.to_owned(), path: path.into() })
    }
}

pub struct ServedKey {
    pub name: String,
    /// The text of `verification_key.json`.
    pub verifying: Bytes,
    /// The size of every witness file for this key.
    pub witness_bytes: usize,
    pub key: Box<dyn AnyKey>,
}

pub fn read_all(keys: &[NamedKey]) -> anyhow::Result<Vec<ServedKey>> {
    let mut names = HashSet::new();
    for NamedKey { name, .. } in keys {
        ensure!(names.insert(name), "two keys are named `{name}`");
    }
    let read_one = |NamedKey { name, path }: &NamedKey| {
        let file = Input::open(path)?;
        Ok(on_curve!(file.read(circom::zkey_curve)?, read(name, &file))?)
    };
    keys.iter().map(read_one).collect()
}

fn read<E: Curve>(name: &str, file: &Input<'_>) -> Result<ServedKey> {
    /// A `.wtns` file's container and header, on either curve.
    const WTNS_OVERHEAD: usize = 76;
    let key = file.read(circom::read_zkey::<E>)?;
    let (variables, size) = (key.variables(), key.domain_size().ilog2());
    log::fact(
        "key",
        format_args!("{name}, {}, {variables} variables, a domain of 2^{size}", E::ID),
    );
    Ok(ServedKey {
        name: name.to_owned(),
        verifying: json::write_verifying_key(key.verifying_key()).into(),
        witness_bytes: WTNS_OVERHEAD + 32 * variables,
        key: Box::new(key),
    })
}

/// A [`Key`] on either curve.
pub trait AnyKey: Send + Sync {
    fn load(&self, backend: &Backend, options: &Options) -> Result<Box<dyn AnyProver>>;
}

impl<E: Curve> AnyKey for Key<E> {
    fn load(&self, backend: &Backend, options: &Options) -> Result<Box<dyn AnyProver>> {
        Ok(Box::new(Prover::new(self, backend, options)?))
    }
}

/// A verified proof with its public values, and where the time went.
pub struct Answer {
    pub json: String,
    pub phases: [(&'static str, Duration); 5],
}

/// A [`Prover`] on either curve.
pub trait AnyProver: Send + Sync {
    fn prove_file(&self, wtns: &Bytes) -> Result<Answer>;

    /// Whether the key's points did not fit, and go up for each proof.
    fn streams(&self) -> bool;
}

impl<E: Curve> AnyProver for Prover<E> {
    fn prove_file(&self, wtns: &Bytes) -> Result<Answer> {
        let started = Instant::now();
        let witness = circom::read_wtns_in_place(wtns)?;
        let parse = started.elapsed();
        let proved = self.prove_witness(&witness)?;
        let (proof, public) =
            (json::write_proof(&proved.proof), json::write_public(&proved.public));
        Ok(Answer {
            json: format!("{{\"proof\": {proof}, \"publicSignals\": {public}}}\n"),
            phases: [
                ("parse", parse),
                ("submit", proved.timings.submit),
                ("compute", proved.timings.compute),
                ("assemble", proved.timings.assemble),
                ("verify", proved.timings.verify),
            ],
        })
    }

    fn streams(&self) -> bool {
        self.tables().iter().any(|(_, table)| table.streamed_chunks.is_some())
    }
}
