//! The way from settings to products: detect, plan, generate, compile. `Build` and the command
//! line both take it.

use std::collections::HashMap;
use std::path::PathBuf;

use super::flags::AllFlags;
use super::units::argument;
use super::{Build, Source, pattern};
use crate::analyze::Analyzer;
use crate::arch::Gencode;
use crate::compile::{self, Job};
use crate::detect::{Facts, Given, Machine, Variable};
use crate::error::Result;
use crate::generate::names::Name;
use crate::generate::target_header::TargetHeader;
use crate::plan::{self, Output, Plan, Request};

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
    pub(super) build: &'a Build,
    pub(super) sources: Vec<(Source, Name)>,
    /// The folders where a new file would be a source.
    pub(super) searched: Vec<PathBuf>,
    /// The sources as the patterns gave them, repeats and all.
    expanded: Vec<Source>,
    given: Given,
    pub(super) flags: AllFlags,
    /// What is known of the machine so far.
    pub facts: Facts,
    /// What the settings ask for.
    pub request: Request,
}

impl<'a> Pipeline<'a> {
    /// Checks the settings against the variables in `facts`. Nothing is run yet.
    pub fn new(
        build: &'a Build,
        output: Output,
        mut facts: Facts,
        options: &Options,
    ) -> Result<Self> {
        if let Some(value) = options.archs.clone() {
            facts.variables.lists.insert(0, Variable { name: "--archs".to_owned(), value });
        }
        facts.cargo.jobs = options.jobs.unwrap_or(facts.cargo.jobs).max(1);
        let (expanded, searched) = pattern::expand(&build.sources, &facts.cargo.current_dir)?;
        let sources = build.named_sources(&expanded)?;
        let of_sources = sources.iter().map(|(source, _)| source);
        let flags = AllFlags::read(&build.flags, &build.host_flags, of_sources, &facts)?;
        let request = build.request(output, &sources, &flags)?;
        let given =
            Given { host_compiler: request.flags.host_compiler.clone(), ..options.given.clone() };
        Ok(Self { build, sources, searched, expanded, given, flags, facts, request })
    }

    /// Finds the GPUs, and toolkits until one suits. With `every`, it goes on to the last.
    pub fn detect(&mut self, machine: &dyn Machine, every: bool) -> Result<()> {
        let request = &self.request;
        self.facts
            .complete(machine, &self.given, &|facts| !every && plan::is_settled(request, facts))
    }

    /// Chooses the toolkit and the images.
    pub fn plan(&self) -> Result<Plan> {
        plan::plan(&self.request, &self.facts)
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
            special: special.map(|((_, name), (_, pairs))| (name, pairs.as_slice())).collect(),
            constants: &self.build.constants,
        };
        header.text(pairs)
    }

    /// All that the compilers need to know. Its units are the sources that have images.
    pub(super) fn job<'b>(
        &'b self,
        plan: &'b Plan,
        name: &'b str,
        own_store: Option<PathBuf>,
    ) -> Result<Job<'b>> {
        let toolkit = &plan.0.toolkit;
        let host = toolkit.host_for(&self.request.flags)?;
        let (mut headers, mut units) = (Vec::new(), Vec::new());
        let mut header_of: HashMap<&[Gencode], usize> = HashMap::new();
        for (index, (_, pairs)) in
            plan.0.files.iter().enumerate().filter(|(_, (_, pairs))| !pairs.is_empty())
        {
            let header = *header_of.entry(pairs).or_insert_with(|| {
                headers.push(self.header(plan, pairs));
                headers.len() - 1
            });
            units.push(self.unit(index, pairs, host, header)?);
        }
        Ok(Job {
            facts: &self.facts,
            toolkit,
            host,
            name,
            output: self.request.output,
            rdc: self.request.flags.rdc,
            lto: self.request.flags.lto,
            link_flags: self.link_flags(host)?,
            archiver: self
                .request
                .flags
                .archiver
                .clone()
                .map_or(host.archiver.clone(), |it| vec![it]),
            includes: self
                .build
                .includes
                .iter()
                .map(|folder| argument(folder))
                .collect::<Result<_>>()?,
            headers,
            units,
            needs_ptx: self.wants_launchers()?,
            observe_only: false,
            // Cargo forbids a script to write in its package.
            keep_dir: self.facts.cargo.current_dir.join(
                self.facts
                    .cargo
                    .out_dir
                    .as_ref()
                    .map_or(PathBuf::new(), |out| out.join(name).join("kept")),
            ),
            own_store,
        })
    }

    /// Compiles the sources and writes the products. After a failure none is written.
    pub fn produce(
        &self,
        plan: &Plan,
        name: &str,
        to: &super::Destination,
    ) -> Result<super::publish::Produced> {
        super::request::check_name(name, self.request.output)?;
        let job = self.job(plan, name, to.own_store.clone())?;
        let analyzer = Analyzer::new(job.needs_ptx, self.check_level()?);
        let compiled = compile::compile(&job, &analyzer);
        pattern::check_unchanged(
            &self.build.sources,
            &self.facts.cargo.current_dir,
            &self.expanded,
        )?;
        self.publish(plan, &job, compiled?, &analyzer.take_analyses(), to)
    }
}
