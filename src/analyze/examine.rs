//! Gives a source's intermediate files to the check and to the reader of its host API.

use std::fs;

use super::dialect;
use super::passes::{self, ATTEMPTS, Answer};
use super::tools::Tools;
use crate::abi::check::{self, Allowances, Finding, Outcome, Pass, Project, Spellings};
use crate::abi::cxx::{Preprocessed, TranslationUnit};
use crate::abi::host_api::{self, Probe};
use crate::abi::host_view::{Bodies, Headers, HostView};
use crate::abi::signature::{Side, Signatures};
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::nvcc::dryrun::Phase;
use crate::nvcc::{Language, intermediates};
use crate::plan::Output;
use crate::util::collect::CollectVec;
use crate::util::text::truncate;

const HOST: &str = "the host pass";

/// What one source showed.
#[derive(Clone, Debug, Default)]
pub struct Examined {
    pub outcome: Outcome,
    /// Its `extern "C"` functions. `None` if the compiler could not be asked.
    pub host_api: Option<Signatures>,
}

pub struct Examiner<'a> {
    pub tools: Tools<'a>,
    /// The device passes that the check compares. None where it is off.
    pub archs: Vec<Target>,
    pub wants_host_api: bool,
    pub allowances: &'a Allowances,
}

impl Examiner<'_> {
    pub fn examine(&self) -> Result<Examined> {
        let (source, archs) = (self.tools.source, &self.archs);
        let dir = &source.dir;
        let has_host =
            dir.context.job.output == Output::Library && dir.unit.language != Language::Ptx;
        if !(has_host && self.wants_host_api) && archs.len() + usize::from(has_host) < 2 {
            return Ok(Examined { host_api: Some(Signatures::default()), ..Examined::default() });
        }
        let Some(dryrun) = dir.dryrun() else {
            let note = "nvcc's passes cannot be told apart here, so they are not checked against each other";
            let notes = archs.iter().take(1).map(|_| note.to_owned()).collect_vec();
            return Ok(Examined {
                outcome: Outcome { notes, ..Outcome::default() },
                host_api: None,
            });
        };
        // Digests, not inputs: most runs read few of these files, and a hit makes none.
        let mut settings = vec![
            dir.inputs.digest(&dir.paths),
            dir.context.toolkit_identity(),
            dir.context.host_identity().to_owned(),
            dir.paths
                .normalize(&format!("{archs:?} {} {:?}", self.wants_host_api, self.allowances)),
        ];
        let is_read = |phase| matches!(phase, Phase::Preprocess(_) | Phase::FrontEnd(_));
        for step in dryrun.steps.iter().filter(|step| is_read(step.phase)) {
            settings.push(dir.normalized_args(&dir.args_of(step)));
            let digests = step.outputs.iter().filter_map(|name| source.digest(name).ok());
            settings.extend(digests.map(|digest| digest.to_string()));
        }
        let label = if archs.is_empty() { "the host API" } else { "the check" };
        let text = source.derive(label, &settings.join("\n"), &[], || {
            let (mut outcome, mut api) = (Outcome::default(), Signatures::default());
            match has_host {
                true => api = self.examine_library(&mut outcome)?,
                false => self.examine_module(&mut outcome)?,
            }
            Ok(format!("{api}\0{}", outcome.to_text()))
        })?;
        let parts = text.split_once('\0');
        let parts = parts.and_then(|(api, outcome)| Some((api, Outcome::from_text(outcome)?)));
        let (api, outcome) = parts
            .ok_or_else(|| Error::new(format!("the stored result of {label} cannot be read")))?;
        Ok(Examined { outcome, host_api: Some(api.parse()?) })
    }

    fn examine_module(&self, outcome: &mut Outcome) -> Result<()> {
        let signatures = self.device_signatures(&self.archs, outcome);
        if !check::agree(&signatures) {
            let texts = self.device_texts()?;
            let units = self.units(&texts, outcome);
            outcome.findings = self.findings(None, &units, &signatures);
        }
        Ok(())
    }

    /// Returns the host API.
    fn examine_library(&self, outcome: &mut Outcome) -> Result<Signatures> {
        let is_c = self.tools.source.dir.unit.language == Language::C;
        let text = self.tools.host_text()?;
        let Some(preprocessed) = Preprocessed::parse(&text) else {
            self.note(outcome, "the host pass has no line markers");
            return Ok(Signatures::default());
        };
        if self.archs.is_empty() && !is_c && !preprocessed.own_text_has("\"C\"") {
            return Ok(Signatures::default());
        }
        let host = TranslationUnit::new(preprocessed);
        let probe =
            self.wants_host_api.then(|| Probe::new(&host, is_c)).filter(|it| !it.is_empty());
        let api = self.check_library(&host, probe.as_ref(), outcome)?;
        Ok(api.or_else(|| Some(self.host_api(&host, &probe?, outcome))).unwrap_or_default())
    }

    /// Returns the host API, if the check's run of the front end could answer `probe` too.
    fn check_library(
        &self,
        host: &TranslationUnit,
        probe: Option<&Probe>,
        outcome: &mut Outcome,
    ) -> Result<Option<Signatures>> {
        let Some(last) = self.archs.last() else { return Ok(None) };
        outcome.launches = check::launched_elsewhere(host);
        let texts = self.device_texts()?;
        let devices = self.units(&texts, outcome);
        let may_disagree = check::may_disagree(host, &devices);
        let archs = if may_disagree { &self.archs } else { std::slice::from_ref(last) };
        let of_devices = self.device_signatures(archs, outcome);
        let (mut api, mut of_host) = (None, Signatures::default());
        if may_disagree && !of_devices.is_empty() {
            match self.host_signatures(host, probe, &of_devices) {
                Ok(Answer { attempt: (_, is_full), signatures, lowered }) => {
                    of_host = signatures;
                    let probe = probe.filter(|_| is_full);
                    api = probe.map(|probe| self.read_api(probe, &mut of_host, &lowered, outcome));
                    self.settle_spellings(host, &mut of_host, &of_devices);
                    of_host.prune_records();
                    self.note_unknown(&of_host, outcome);
                }
                Err(why) => {
                    self.note(
                        outcome,
                        &format!("the host's kernels and layouts are not known: {why}"),
                    );
                }
            }
        }
        let pass = |name, signatures| Pass { name, unit: host, signatures };
        let compared = if may_disagree { &of_devices[..] } else { &[] };
        outcome.findings = self.findings(Some(pass(HOST, &of_host)), &devices, compared);
        if let Some(of_device) = of_devices.last() {
            let on_host = passes::of_device_pass(&self.tools, *last, Side::Host)?;
            self.note_unknown(&on_host, outcome);
            let name = pass_name(Some(*last));
            let passes = [pass(HOST, &on_host), Pass { name: &name, ..pass("", of_device) }];
            outcome.findings.extend(check::compare_compilers(passes, self));
        }
        Ok(api)
    }

    fn host_signatures(
        &self,
        host: &TranslationUnit,
        probe: Option<&Probe>,
        of_devices: &[Signatures],
    ) -> Result<Answer, String> {
        let add = |view: &mut HostView, is_full: bool| {
            view.define_pointees(of_devices);
            probe.into_iter().filter(|_| is_full).for_each(|probe| probe.add_to(view, true));
        };
        let ask =
            |attempts| passes::of_host_view(&self.tools, host, Bodies::Launching, attempts, &add);
        let first = ask(&ATTEMPTS)?;
        let is_incomplete = first.attempt.0 == Headers::Light
            && check::lacks_launches(host, &first.signatures, of_devices);
        if is_incomplete { ask(&ATTEMPTS[1..]).or(Ok(first)) } else { Ok(first) }
    }

    /// If the front end refuses, the names stay, and so do the findings about them.
    fn settle_spellings(
        &self,
        host: &TranslationUnit,
        of_host: &mut Signatures,
        of_devices: &[Signatures],
    ) {
        let Some(spellings) = Spellings::in_doubt(of_host, of_devices) else { return };
        let add = |view: &mut HostView, _| spellings.ask(view);
        if let Ok(answer) =
            passes::of_host_view(&self.tools, host, Bodies::Shaping, &ATTEMPTS, &add)
        {
            spellings.rename(of_host, &answer.signatures);
        }
    }

    fn host_api(&self, host: &TranslationUnit, probe: &Probe, outcome: &mut Outcome) -> Signatures {
        let add = |view: &mut HostView, by_name| probe.add_to(view, by_name);
        match passes::of_host_view(&self.tools, host, Bodies::Shaping, &ATTEMPTS, &add) {
            Ok(mut answer) => {
                self.read_api(probe, &mut answer.signatures, &answer.lowered, outcome)
            }
            Err(why) => {
                probe.refuse_all(&format!("CUDA's front end cannot read its source: {why}"))
            }
        }
    }

    /// The host compiler reads the source once more only where it may differ from the front end.
    fn read_api(
        &self,
        probe: &Probe,
        host: &mut Signatures,
        lowered: &str,
        outcome: &mut Outcome,
    ) -> Signatures {
        let (tools, source) = (&self.tools, &self.tools.source.dir.unit.source);
        host_api::read(probe, host, lowered, &mut |records| {
            let is_in_doubt = || {
                probe.is_c
                    || tools.has_layout_flags()
                    || probe.has_odd_attributes()
                    || cfg!(windows) && probe.has_bases()
            };
            if records.is_empty() || probe.are_plain(records) && !is_in_doubt() {
                return Vec::new();
            }
            let compile = |code: &str| tools.check_after_source(code);
            let names = host_api::unconfirmed(records, probe.is_c, &is_in_doubt, &compile);
            outcome.notes.extend((!names.is_empty()).then(|| format!(
                "`{}` of `{source}` is opaque in the host API: the host compiler does not confirm the layout that CUDA's front end gives",
                truncate(&names.join("`, `"))
            )));
            names
        })
    }

    fn device_texts(&self) -> Result<Vec<String>> {
        let text = |arch: &Target| self.tools.text(&intermediates::device_pass(*arch));
        self.archs.iter().map(text).collect()
    }

    /// Empty, with a note, unless all are understood.
    fn units<'t>(&self, texts: &'t [String], outcome: &mut Outcome) -> Vec<TranslationUnit<'t>> {
        let units: Option<_> = texts.iter().map(|text| TranslationUnit::parse(text)).collect();
        units.unwrap_or_else(|| {
            self.note(outcome, "a device pass has no line markers");
            Vec::new()
        })
    }

    /// Empty, with a note, unless all are understood.
    fn device_signatures(&self, archs: &[Target], outcome: &mut Outcome) -> Vec<Signatures> {
        let read = |arch: &Target| match self.tools.source.dir.context.job.needs_ptx {
            true => passes::of_launchers(&self.tools, *arch),
            false => passes::of_device_pass(&self.tools, *arch, Side::Device),
        };
        let all: Vec<_> = archs.iter().map(read).collect::<Result<_>>().unwrap_or_else(|error| {
            self.note(outcome, error.message());
            Vec::new()
        });
        all.iter().for_each(|signatures| self.note_unknown(signatures, outcome));
        all
    }

    fn findings(
        &self,
        host: Option<Pass>,
        units: &[TranslationUnit],
        signatures: &[Signatures],
    ) -> Vec<Finding> {
        let names: Vec<String> = self.archs.iter().map(|arch| pass_name(Some(*arch))).collect_vec();
        let unknown = Signatures::default();
        let pass = |(index, unit)| {
            let name: &String = &names[index];
            Pass { name, unit, signatures: signatures.get(index).unwrap_or(&unknown) }
        };
        let devices: Vec<Pass> = units.iter().enumerate().map(pass).collect_vec();
        check::examine(host, &devices, self)
    }

    fn note_unknown(&self, signatures: &Signatures, outcome: &mut Outcome) {
        for line in signatures.unknown_layouts() {
            self.note(outcome, &line);
        }
    }

    fn note(&self, outcome: &mut Outcome, why: &str) {
        let source = &self.tools.source.dir.unit.source;
        let note =
            format!("`{source}` is not fully checked for code that differs between passes: {why}");
        if !outcome.notes.contains(&note) {
            outcome.notes.push(note);
        }
    }

    /// The guards behind the errors in `output`, which the step of `phase` printed.
    pub fn causes_of_failure(&self, phase: Phase, output: &str) -> Option<Vec<Finding>> {
        let label = &phase.to_string();
        match phase {
            _ if self.tools.source.dir.unit.language != Language::Cuda => None,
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
        let archs = self.tools.source.dir.unit.archs().into_iter().rev().map(Some);
        let others = [None].into_iter().chain(archs).filter(|other| *other != failed);
        let text = |arch| Some((pass_name(arch), self.tools.preprocess_again(arch, label)?));
        let texts: Vec<_> = [failed].into_iter().chain(others).map_while(text).collect_vec();
        let units: Vec<_> =
            texts.iter().map_while(|(_, text)| TranslationUnit::parse(text)).collect_vec();
        let signatures = &Signatures::default();
        let passes =
            texts.iter().zip(&units).map(|((name, _), unit)| Pass { name, unit, signatures });
        let passes: Vec<Pass> = passes.collect_vec();
        let (failed, others) = passes.split_first()?;
        let checkout = self.tools.source.dir.context.job.checkout().to_string_lossy();
        Some(check::hidden_names(&dialect::errors(output, &checkout), *failed, others, self))
    }
}

impl Project for Examiner<'_> {
    fn read(&self, file: &str) -> Option<String> {
        let bytes = fs::read(self.tools.source.dir.context.job.checkout().join(file)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn allows(&self, kind: check::FindingKind, file: &str) -> bool {
        self.allowances.cover(kind, self.tools.source.dir.context.job.checkout(), file)
    }
}

fn pass_name(arch: Option<Target>) -> String {
    arch.map_or(HOST.to_owned(), |arch| format!("the compute_{arch} pass"))
}
