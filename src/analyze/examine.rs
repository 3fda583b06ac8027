//! Gives a source's intermediate files to the check and to the reader of its host API.

use std::fs;

use super::extra_steps::{self, Answer, ask_front_end};
use super::interface;
use crate::abi::check::{self, Check, Finding, Outcome, Pass, Spellings};
use crate::abi::cxx::TranslationUnit;
use crate::abi::host_api::{self, Probe};
use crate::abi::host_view::{Bodies, Headers, HostView};
use crate::abi::signature::Signatures;
use crate::arch::Target;
use crate::compile::Compilation;
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::dryrun::Phase;
use crate::nvcc::intermediates::{self, HOST_PASS};
use crate::plan::Output;

const HOST: &str = "the host pass";
/// The views that the front end is offered, each with whether it holds the optional questions.
/// A view learns from the complaints about those before it, so one is offered twice.
const ATTEMPTS: [(Headers, bool); 4] =
    [(Headers::Light, true), (Headers::All, true), (Headers::All, true), (Headers::All, false)];

/// What one source showed.
#[derive(Clone, Debug, Default)]
pub struct Examined {
    pub outcome: Outcome,
    /// Its `extern "C"` functions. `None` if the compiler could not be asked.
    pub host_api: Option<Signatures>,
}

pub(super) struct Examiner<'a> {
    pub source: &'a Compilation<'a>,
    pub check: Check,
}

impl Examiner<'_> {
    pub(super) fn examine(&self) -> Result<Examined> {
        let (job, archs) = (self.source.dir.context.job, self.checked_archs());
        let has_host =
            job.output == Output::Library && self.source.dir.unit.language != Language::Ptx;
        if !has_host && archs.len() < 2 {
            return Ok(Examined { host_api: Some(Signatures::default()), ..Examined::default() });
        }
        let Some(dryrun) = self.source.dir.dryrun() else {
            let note = "nvcc's passes cannot be told apart here, so they are not checked against each other";
            let notes = archs.iter().take(1).map(|_| note.to_owned()).collect();
            return Ok(Examined {
                outcome: Outcome { notes, ..Outcome::default() },
                host_api: None,
            });
        };
        // Digests, not inputs: most runs read few of these files, and a hit makes none.
        let mut settings = vec![
            self.source.dir.inputs.digest(&self.source.dir.paths),
            self.source.dir.context.toolkit_identity(),
            format!("{archs:?}"),
        ];
        for step in dryrun
            .steps
            .iter()
            .filter(|step| matches!(step.phase, Phase::Preprocess(_) | Phase::FrontEnd(_)))
        {
            settings.push(self.source.dir.normalized_args(&self.source.dir.args_of(step)));
            settings.extend(
                step.outputs
                    .iter()
                    .filter_map(|name| Some(self.source.digest(name).ok()?.to_string())),
            );
        }
        let label = if archs.is_empty() { "the host API" } else { "the check" };
        let text = self.source.derive(label, &settings.join("\n"), &[], || {
            let mut outcome = Outcome::default();
            let api = match has_host {
                true => self.examine_library(&archs, &mut outcome)?,
                false => {
                    self.examine_module(&archs, &mut outcome).map(|()| Signatures::default())?
                }
            };
            Ok(format!("{api}\0{}", outcome.to_text()))
        })?;
        let parts = text
            .split_once('\0')
            .and_then(|(api, outcome)| Some((api, Outcome::from_text(outcome)?)));
        let (api, outcome) = parts
            .ok_or_else(|| Error::new(format!("the stored result of {label} cannot be read")))?;
        Ok(Examined { outcome, host_api: Some(api.parse()?) })
    }

    /// The device passes that the check compares.
    fn checked_archs(&self) -> Vec<Target> {
        let is_checked =
            self.check != Check::Off && self.source.dir.unit.language == Language::Cuda;
        if is_checked { self.source.dir.unit.archs() } else { Vec::new() }
    }

    fn examine_module(&self, archs: &[Target], outcome: &mut Outcome) -> Result<()> {
        let signatures = self.device_signatures(archs, outcome);
        if !check::agree(&signatures) {
            let texts = self.device_texts(archs)?;
            let units = self.units(&texts, outcome);
            outcome.findings = self.findings(None, archs, &units, &signatures);
        }
        Ok(())
    }

    /// Returns the host API.
    fn examine_library(&self, archs: &[Target], outcome: &mut Outcome) -> Result<Signatures> {
        let is_c = self.source.dir.unit.language == Language::C;
        let text = if is_c {
            extra_steps::preprocess_as_cxx(self.source)?
        } else {
            self.source.text(HOST_PASS)?
        };
        let Some(host) = TranslationUnit::parse(&text) else {
            outcome.notes.push(self.skipped("the host pass has no line markers"));
            return Ok(Signatures::default());
        };
        outcome.launches = check::launched_elsewhere(&host);
        let probe = Probe::new(&host, is_c);
        let texts = self.device_texts(archs)?;
        let devices = self.units(&texts, outcome);
        let (mut api, mut of_host, mut of_devices) = (None, Signatures::default(), Vec::new());
        if check::may_disagree(&host, &devices) {
            of_devices = self.device_signatures(archs, outcome);
        }
        if !of_devices.is_empty() {
            let view = |(headers, asks): &(Headers, bool), refused: &str| {
                let mut view = HostView::new(&host, Bodies::Launching, *headers, refused);
                view.define_pointees(&of_devices);
                if *asks && !probe.is_empty() {
                    probe.add_to(&mut view, true);
                }
                view
            };
            let answered = match ask_front_end(self.source, &ATTEMPTS, view) {
                Ok(light)
                    if light.attempt.0 == Headers::Light
                        && check::lacks_launches(&host, &light.signatures, &of_devices) =>
                {
                    ask_front_end(self.source, &ATTEMPTS[1..], view).or(Ok(light))
                }
                answered => answered,
            };
            match answered {
                Ok(Answer { attempt: (_, asked), signatures, lowered }) => {
                    of_host = signatures;
                    api = asked.then(|| host_api::read(&probe, &mut of_host, &lowered));
                    self.settle_spellings(&host, &mut of_host, &of_devices);
                }
                Err(why) => outcome.notes.push(
                    self.skipped(&format!("the host's kernels and layouts are not known: {why}")),
                ),
            }
        }
        let pass = Pass { name: HOST, unit: &host, signatures: &of_host };
        outcome.findings = self.findings(Some(pass), archs, &devices, &of_devices);
        Ok(api.unwrap_or_else(|| self.host_api(&host, &probe)))
    }

    /// If the front end refuses, the names stay, and so do the findings about them.
    fn settle_spellings(
        &self,
        host: &TranslationUnit,
        of_host: &mut Signatures,
        of_devices: &[Signatures],
    ) {
        let Some(spellings) = Spellings::in_doubt(of_host, of_devices) else { return };
        let answered = ask_front_end(self.source, &ATTEMPTS, |(headers, _), refused| {
            let mut view = HostView::new(host, Bodies::Shaping, *headers, refused);
            spellings.ask(&mut view);
            view
        });
        if let Ok(answer) = answered {
            spellings.rename(of_host, &answer.signatures);
        }
    }

    fn host_api(&self, host: &TranslationUnit, probe: &Probe) -> Signatures {
        if probe.is_empty() {
            return Signatures::default();
        }

        let answered = ask_front_end(self.source, &ATTEMPTS, |(headers, by_name), refused| {
            let mut view = HostView::new(host, Bodies::Shaping, *headers, refused);
            probe.add_to(&mut view, *by_name);
            view
        });
        match answered {
            Ok(mut answer) => host_api::read(probe, &mut answer.signatures, &answer.lowered),
            Err(why) => {
                probe.refuse_all(&format!("CUDA's front end cannot read its source: {why}"))
            }
        }
    }

    fn device_texts(&self, archs: &[Target]) -> Result<Vec<String>> {
        archs.iter().map(|arch| self.source.text(&intermediates::device_pass(*arch))).collect()
    }

    /// Empty, with a note, unless all are understood.
    fn units<'t>(&self, texts: &'t [String], outcome: &mut Outcome) -> Vec<TranslationUnit<'t>> {
        texts.iter().map(|text| TranslationUnit::parse(text)).collect::<Option<_>>().unwrap_or_else(
            || {
                outcome.notes.push(self.skipped("a device pass has no line markers"));
                Vec::new()
            },
        )
    }

    /// Empty, with a note, unless all are understood.
    fn device_signatures(&self, archs: &[Target], outcome: &mut Outcome) -> Vec<Signatures> {
        let read = |arch: &Target| {
            if self.source.has(&intermediates::ptx(*arch)) {
                return interface::of_pass(self.source, *arch)
                    .map_err(|error| error.message().to_owned());
            }
            // Link-time optimisation leaves no PTX, so the front end is asked as for the host.
            let text = self.source.text(&intermediates::device_pass(*arch)).unwrap_or_default();
            let unit = TranslationUnit::parse(&text).ok_or("a device pass has no line markers")?;
            let view = |headers: &Headers, refused: &str| {
                HostView::new(&unit, Bodies::Launching, *headers, refused)
            };
            Ok(ask_front_end(self.source, &[Headers::Light, Headers::All], view)?.signatures)
        };
        archs.iter().map(read).collect::<Result<_, String>>().unwrap_or_else(|why| {
            outcome.notes.push(self.skipped(&why));
            Vec::new()
        })
    }

    fn findings(
        &self,
        host: Option<Pass>,
        archs: &[Target],
        units: &[TranslationUnit],
        signatures: &[Signatures],
    ) -> Vec<Finding> {
        let (names, unknown): (Vec<String>, _) =
            (archs.iter().map(|arch| pass_name(Some(*arch))).collect(), Signatures::default());
        let pass = |(index, unit)| Pass {
            name: &names[index] as &String,
            unit,
            signatures: signatures.get(index).unwrap_or(&unknown),
        };
        let devices: Vec<Pass> = units.iter().enumerate().map(pass).collect();
        check::examine(host, &devices, &|file| self.read_source(file))
    }

    fn read_source(&self, file: &str) -> Option<String> {
        let bytes =
            fs::read(self.source.dir.context.job.facts.cargo.current_dir.join(file)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn skipped(&self, why: &str) -> String {
        format!(
            "`{}` is not fully checked for code that differs between passes: {why}",
            self.source.dir.unit.source
        )
    }

    /// The guards behind the errors in `output`, which the step of `phase` printed.
    pub(super) fn causes_of_failure(&self, phase: Phase, output: &str) -> Option<Vec<Finding>> {
        let label = &phase.to_string();
        match phase {
            _ if self.source.dir.unit.language != Language::Cuda => None,
            Phase::FrontEnd(arch) => self.hidden_names(Some(arch), label, output),
            Phase::HostFrontEnd => self.hidden_names(None, label, output),
            // The launch stubs come from a device pass, and are compiled with the host's types.
            Phase::HostCompile if output.contains(".stub.c") => {
                let mut findings = self.examine().ok()?.outcome.findings;
                findings
                    .retain(|finding| finding.kind.is_proven() && finding.if_launched.is_none());
                findings.extend(self.hidden_names(None, label, output).unwrap_or_default());
                Some(findings)
            }
            _ => None,
        }
    }

    fn hidden_names(
        &self,
        failed: Option<Target>,
        label: &str,
        output: &str,
    ) -> Option<Vec<Finding>> {
        check::may_be_hidden(output).then_some(())?;
        let others =
            [None].into_iter().chain(self.source.dir.unit.archs().into_iter().rev().map(Some));
        let passes = [failed].into_iter().chain(others.filter(|other| *other != failed));
        let texts: Vec<_> = passes
            .map_while(|arch| {
                Some((pass_name(arch), extra_steps::preprocess_again(self.source, arch, label)?))
            })
            .collect();
        let units: Vec<TranslationUnit> =
            texts.iter().map_while(|(_, text)| TranslationUnit::parse(text)).collect();
        let unknown = Signatures::default();
        let passes = texts.iter().zip(&units).map(|((name, _), unit)| Pass {
            name,
            unit,
            signatures: &unknown,
        });
        let passes: Vec<Pass> = passes.collect();
        let (failed, others) = passes.split_first()?;
        Some(check::hidden_names(output, *failed, others, &|file| self.read_source(file)))
    }
}

fn pass_name(arch: Option<Target>) -> String {
    arch.map_or(HOST.to_owned(), |arch| format!("the compute_{arch} pass"))
}
