//! Keeps what nvcc would have written and printed, as each source's steps end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::call::Call;
use super::depfile;
use crate::compile::{Compilation, Observer};
use crate::error::{Error, Result};
use crate::nvcc::dryrun::{Dryrun, Phase};
use crate::nvcc::intermediates;
use crate::util::files;
use crate::util::memo::lock;

/// One source's results.
#[derive(Debug)]
pub struct Made {
    pub product: Vec<u8>,
    pub depfile: Option<(PathBuf, String)>,
    /// What its steps printed, in nvcc's order.
    pub messages: String,
    /// Whether its device code holds a module id that another checkout made.
    pub has_foreign_id: bool,
}

/// A step that failed.
#[derive(Clone, Debug)]
pub struct Failed {
    /// What it and the steps before it printed.
    pub messages: String,
    pub code: Option<i32>,
}

pub struct Collector<'a> {
    call: &'a Call,
    /// Where each source's product belongs.
    outputs: &'a [PathBuf],
    pub made: Mutex<BTreeMap<usize, Made>>,
    /// By the source's stem and the step's place.
    pub failed: Mutex<BTreeMap<(String, usize), Failed>>,
}

impl<'a> Collector<'a> {
    pub fn new(call: &'a Call, outputs: &'a [PathBuf]) -> Self {
        Self { call, outputs, made: Mutex::default(), failed: Mutex::default() }
    }
}

impl Observer for Collector<'_> {
    fn begin(&self) {
        lock(&self.made).clear();
        lock(&self.failed).clear();
    }

    fn built(&self, index: usize, source: &Compilation<'_>) -> Result<()> {
        let unknown = || Error::new("nvcc's last step names no output");
        let dryrun = source.dir.dryrun().ok_or_else(unknown)?;
        let last =
            dryrun.steps.iter().rfind(|step| !step.outputs.is_empty()).ok_or_else(unknown)?;
        let product = last.value_of("-o").map_or(intermediates::FATBIN, |path| &path[2..]);
        let made = Made {
            product: files::read(&source.file(product)?)?,
            depfile: depfile::of(self.call, source, &self.outputs[index]),
            messages: said_before(source, dryrun, dryrun.steps.len()),
            has_foreign_id: has_foreign_id(source, dryrun)?,
        };
        lock(&self.made).insert(index, made);
        Ok(())
    }

    fn failed(
        &self,
        source: &Compilation<'_>,
        phase: Option<Phase>,
        _: &str,
        error: Error,
    ) -> Error {
        let step = source.dir.dryrun().zip(phase).and_then(|(dryrun, phase)| {
            let place = dryrun.steps.iter().position(|step| step.phase == phase)?;
            Some((dryrun, place, source.dir.failure_of(&phase.to_string())?))
        });
        if let Some((dryrun, place, failure)) = step {
            let mut messages = said_before(source, dryrun, place) + &failure.output;
            if let Some((phase, ending)) = phase.zip(failure.ending) {
                messages += &format!("nvcc error   : {phase} ended with {ending}\n");
            }
            let failed = Failed { messages, code: failure.code };
            lock(&self.failed).insert((source.dir.unit.stem.clone(), place), failed);
        }
        error
    }
}

fn said_before(source: &Compilation<'_>, dryrun: &Dryrun, place: usize) -> String {
    let said = dryrun.steps[..place].iter().map(|step| source.dir.said_by(&step.phase.to_string()));
    said.flatten().fold(dryrun.messages.clone(), |all, more| all + &more)
}

/// Internal names in device code hold the module id, as in `_GLOBAL__N__5795cece_5_an_cu_`. It starts
/// with the CRC-32 of the source's real path. If a toolkit ever uses another checksum, every id
/// seems foreign, which costs only time.
fn has_foreign_id(source: &Compilation<'_>, dryrun: &Dryrun) -> Result<bool> {
    let own = format!("{:08x}", crc32fast::hash(source.dir.identifying_path().as_bytes()));
    // The length of the source's name follows it.
    let is_foreign = |(checksum, length): (&str, &str)| {
        checksum.len() == 8
            && checksum != own
            && checksum.bytes().all(|byte| byte.is_ascii_hexdigit())
            && length.parse::<u16>().is_ok()
    };
    for step in dryrun.steps.iter().filter(|step| matches!(step.phase, Phase::FrontEnd(_))) {
        // LTO code cannot be searched.
        let Some(ptx) = step.outputs.iter().find(|name| name.ends_with(".ptx")) else {
            return Ok(true);
        };
        let ptx = source.text(ptx)?;
        if ptx.split('_').zip(ptx.split('_').skip(1)).any(is_foreign) {
            return Ok(true);
        }
    }
    Ok(false)
}
