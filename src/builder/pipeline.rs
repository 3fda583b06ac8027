//! One output up to its plan: the settings checked, the machine detected, the images chosen.
//! `Build` and the command line both start here, and go on with `publish::produce`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::flags::AllFlags;
use super::settings::Settings;
use super::source::Source;
use super::{pattern, request};
use crate::abi::check::{Allowances, Check};
use crate::analyze::Wanted;
use crate::arch::Gencode;
use crate::compile::HostKind;
use crate::detect::{Facts, Given, Gpus, Machine, Variable};
use crate::error::{Error, Result};
use crate::generate::names::Name;
use crate::generate::target_header::TargetHeader;
use crate::nvcc::{Language, fast};
use crate::plan::{self, Output, Plan, Request};
use crate::util::collect::CollectVec;

/// What the command line can say beyond a crate's settings.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What stands in for detection.
    pub given: Given,
    /// `--archs`.
    pub archs: Option<String>,
    /// `-j`.
    pub jobs: Option<usize>,
}

/// One output on its way.
#[derive(Debug)]
pub struct Pipeline<'a> {
    pub(super) settings: &'a Settings,
    pub(super) sources: Vec<(Source, Name)>,
    /// The objects, archives and assembly files.
    pub(super) host_inputs: Vec<Source>,
    /// The sources as the patterns gave them, repeats and all.
    pub(super) expanded: pattern::Expanded,
    /// What the compilers read or looked for.
    pub(super) watched: Mutex<BTreeSet<String>>,
    pub(super) given: Given,
    pub(super) flags: AllFlags,
    /// For prebuilt modules: the variable that names the host compiler, and the flags in it.
    pub(super) compiler_flags: (String, Vec<String>),
    /// What is known of the machine so far.
    pub facts: Facts,
    /// What the settings ask for.
    pub request: Request,
}

impl<'a> Pipeline<'a> {
    /// Checks the settings against the variables in `facts`. Nothing is run yet.
    pub fn new(
        settings: &'a Settings,
        output: Output,
        mut facts: Facts,
        options: &Options,
    ) -> Result<Self> {
        if let Some(value) = options.archs.clone() {
            facts.variables.lists.insert(0, Variable { name: "--archs".to_owned(), value });
        }
        facts.cargo.jobs = options.jobs.unwrap_or(facts.cargo.jobs).max(1);
        let expanded = pattern::expand(settings, &facts.cargo.current_dir)?;
        let (host_inputs, sources): (Vec<Source>, Vec<Source>) =
            expanded.sources.iter().cloned().partition(|it| HostKind::of(&it.path).is_some());
        let sources = request::named_sources(settings, &sources)?;
        let of_sources = sources.iter().map(|(source, _)| source);
        let flags = AllFlags::read(&settings.flags, &settings.host_flags, of_sources, &facts)?;
        let request = request::request(settings, output, &sources, &flags)?;
        let given =
            Given { host_compiler: request.flags.host_compiler.clone(), ..options.given.clone() };
        let (watched, compiler_flags) = Default::default();
        Ok(Self {
            settings,
            sources,
            host_inputs,
            expanded,
            watched,
            given,
            flags,
            compiler_flags,
            facts,
            request,
        })
    }

    /// Finds the GPUs, and toolkits until one suits. With `every`, it goes on to the last.
    pub fn detect(&mut self, machine: &dyn Machine, every: bool) -> Result<()> {
        self.read_own_list(machine)?;
        let request = &self.request;
        self.facts
            .complete(machine, &self.given, &|facts| !every && plan::is_settled(request, facts))?;
        self.facts.find_externals(machine, &self.settings.libraries)
    }

    /// Finds all that decides the list, and no toolkit.
    pub(super) fn detect_gpus(&mut self, machine: &dyn Machine) -> Result<()> {
        self.facts.gpus = Gpus::detect(machine, &self.given);
        self.read_own_list(machine)
    }

    fn read_own_list(&mut self, machine: &dyn Machine) -> Result<()> {
        let name = self.settings.archs_variable.as_ref();
        name.map_or(Ok(()), |name| self.facts.add_list(machine, name))
    }

    /// Chooses the toolkit and the images.
    pub fn plan(&self) -> Result<Plan> {
        let mut plan = plan::plan(&self.request, &self.facts)?;
        plan.0.notes.extend(self.expanded.notes.iter().cloned());
        if self.facts.variables.fast {
            plan.0.notes.push(fast::note(plan.cuda_version(), self.request.flags.lto));
        }
        Ok(plan)
    }

    /// The target header of a source that is built with `pairs`.
    pub fn header(&self, plan: &Plan, pairs: &[Gencode]) -> String {
        let (toolkit, files) = (&plan.0.toolkit, &plan.0.files);
        let special = self
            .sources
            .iter()
            .zip(files)
            .filter(|((source, _), _)| source.optional || !source.features.is_empty());
        let header = TargetHeader {
            cuda: toolkit.version(),
            ptx: toolkit.ptx_version(),
            targets: &toolkit.targets,
            special: special.map(|((_, name), (_, pairs))| (name, pairs.as_slice())).collect_vec(),
            constants: &self.settings.constants,
        };
        header.text(pairs)
    }

    pub(super) fn language(&self, index: usize) -> Result<Language> {
        let file = &self.request.files[index];
        let language =
            file.flags.language.or(self.request.flags.language).or(Language::of(&file.path));
        let refuse = |why: &str| Error::new(format!("`{}` {why}", file.path.display()));
        match (language, self.request.output) {
            (None, _) => Err(refuse("is not a source that cubuild knows")
                .hint("sources end in `.cu`, `.ptx`, `.c`, `.cpp`, `.cc`, `.cxx` or `.S`; headers are found by `#include`")
                .hint("the flag `-x cu` compiles any file as CUDA")),
            (Some(Language::Ptx), Output::Library) => {
                Err(refuse("is PTX, which has no host code to link").hint("make a `fatbin` of it"))
            }
            (Some(Language::C | Language::Cxx), Output::Fatbin | Output::Cubin | Output::Ptx) => {
                Err(refuse("is host code, and a module holds none")
                    .hint("make a `static_lib`, or compile it as CUDA with the flag `-x cu`"))
            }
            (Some(language), _) => Ok(language),
        }
    }

    pub(super) fn reports_resources(&self) -> bool {
        self.settings.resource_usage || self.facts.variables.resource_usage
    }

    pub(super) fn check_level(&self) -> Result<Check> {
        self.facts.variables.check.as_deref().map_or(Ok(self.settings.check), Check::of_variable)
    }

    /// The sources whose `extern "C"` functions are declared.
    pub(super) fn host_api_sources(&self) -> impl Iterator<Item = &Name> {
        let is_on = self.request.output == Output::Library && !self.settings.no_host_api;
        self.sources
            .iter()
            .filter(move |(source, _)| is_on && source.host_api)
            .map(|(_, name)| name)
    }

    /// What a build has to find out beside its products.
    pub(super) fn wanted(&self) -> Result<Wanted> {
        Ok(Wanted {
            signatures: self.wants_launchers()?,
            check: self.check_level()? != Check::Off,
            allowances: Allowances::parse(&self.settings.allowed)?,
            host_api: self.host_api_sources().map(|name| name.stem.clone()).collect(),
        })
    }

    pub(super) fn wants_launchers(&self) -> Result<bool> {
        let wanted = self.settings.binding.is_some();
        if wanted && self.request.output == Output::Library {
            return Err(Error::new(
                "a static library has no launchers: its own host code launches",
            )
            .hint("make a `fatbin`, or leave out `launchers`"));
        }
        Ok(wanted)
    }
}
