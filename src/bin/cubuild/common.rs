//! The options that every planning command takes.

use std::path::PathBuf;

use cubuild::internals::detect::{self, Facts, Given, System};
use cubuild::internals::plan::Output;
use cubuild::internals::text::unwrapped;
use cubuild::internals::{Options, Pipeline};
use cubuild::{Build, Capability, Error, Plan, Result};

/// Stand-ins for detection.
#[derive(clap::Args)]
pub struct Hardware {
    /// Assume this GPU, such as 12.1, or `none`; can be repeated
    #[arg(long, global = true, value_name = "CAPABILITY")]
    gpu: Vec<String>,
    /// Assume a driver for this CUDA release, such as 13.0
    #[arg(long, global = true, value_name = "RELEASE")]
    driver: Option<String>,
}

impl Hardware {
    pub fn given(&self) -> Result<Given> {
        let words = self
            .gpu
            .iter()
            .flat_map(|list| list.split([',', ';', ' ']))
            .map(unwrapped)
            .filter(|word| !word.is_empty());
        let (none, named): (Vec<&str>, Vec<&str>) =
            words.partition(|word| word.eq_ignore_ascii_case("none"));
        if !self.gpu.is_empty() && none.is_empty() == named.is_empty() {
            return Err(Error::new("`--gpu` takes either `none` or capabilities")
                .hint("write `--gpu 8.6`, or `--gpu none`"));
        }
        let gpus: Result<Vec<Capability>> = named.into_iter().map(str::parse).collect();
        let driver = self.driver.as_deref().map(str::parse).transpose();
        Ok(Given {
            gpus: Some(gpus.map_err(|error| error.detail("given by", "--gpu"))?)
                .filter(|_| !self.gpu.is_empty()),
            driver: driver.map_err(|error: Error| error.detail("given by", "--driver"))?,
            host_compiler: None,
        })
    }
}

#[derive(clap::Args)]
pub struct Common {
    /// The architectures, such as "80;90a", `native` or `portable`
    #[arg(long, value_name = "LIST")]
    archs: Option<String>,
    #[command(flatten)]
    hardware: Hardware,
    /// The oldest GPU that the code supports, such as 80
    #[arg(long, value_name = "CAPABILITY")]
    min_arch: Option<String>,
    /// A feature that the code uses, such as wgmma; can be repeated
    #[arg(long, value_name = "FEATURE")]
    requires: Vec<String>,
    /// A feature that the code uses where it can, behind a guard; can be repeated
    #[arg(long, value_name = "FEATURE")]
    prefers: Vec<String>,
    /// Leave these files out of what a quoted pattern gives; can be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<PathBuf>,
    /// The releases that the code supports, such as ">=12.8"
    #[arg(long, value_name = "RANGE")]
    cuda: Option<String>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// How many compilers may run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// The C++ standard, such as c++20
    #[arg(long, value_name = "STANDARD")]
    std: Option<String>,
    /// Link device code across sources
    #[arg(long)]
    rdc: bool,
    /// Optimise device code across sources
    #[arg(long)]
    lto: bool,
    /// Compress all images, in the best way that needs no newer driver than they do
    #[arg(long)]
    compress: bool,
    /// Allow a kind of finding in these files, such as layout=vendor/**; can be repeated
    #[arg(long, value_name = "KIND=PATTERN")]
    allow: Vec<String>,
    /// Do not declare a library's extern "C" functions
    #[arg(long)]
    no_host_api: bool,
    /// Start from the [package.metadata.cubuild] of this Cargo.toml; run it from that folder
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Plan for the machine that `cubuild doctor --json` described in this file
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// Flags for nvcc
    #[arg(last = true, value_name = "NVCC FLAGS")]
    flags: Vec<String>,
}

impl Common {
    /// The settings, with `files` as further sources.
    pub fn build(&self, files: &[PathBuf]) -> Result<Build> {
        let mut build =
            self.manifest.as_deref().map_or_else(|| Ok(Build::new()), Build::from_manifest_at)?;
        build.files(files);
        if let Some(typed) = &self.min_arch {
            build.min_arch(
                typed
                    .parse::<Capability>()
                    .map_err(|error| error.detail("given by", "--min-arch"))?
                    .number(),
            );
        }
        self.requires.iter().for_each(|feature| _ = build.requires(feature));
        self.prefers.iter().for_each(|feature| _ = build.prefers(feature));
        self.exclude.iter().for_each(|pattern| _ = build.exclude(pattern));
        self.cuda.iter().for_each(|range| _ = build.cuda(range));
        self.std.iter().for_each(|standard| _ = build.std(standard));
        self.include.iter().for_each(|folder| _ = build.include(folder));
        self.define.iter().for_each(|define| _ = build.define(define, None));
        self.flags.iter().for_each(|flag| _ = build.flag(flag));
        for typed in &self.allow {
            let (kind, pattern) = typed.split_once('=').unwrap_or((typed, ""));
            build.allow(kind, pattern);
        }
        if self.no_host_api {
            build.host_api(false);
        }
        if self.rdc {
            build.rdc(true);
        }
        if self.lto {
            build.lto(true);
        }
        if self.compress {
            build.compress(true);
        }
        Ok(build)
    }

    /// The options' flags alone, for one source of cubuild's own.
    pub fn build_of_one(&self, source: &std::path::Path) -> Build {
        let mut build = Build::new();
        self.flags.iter().fold(build.file(source), Build::flag);
        build
    }

    /// Whether the facts come from a file.
    pub fn is_replay(&self) -> bool {
        self.facts.is_some()
    }

    /// The pipeline before detection.
    pub fn begin<'a>(&self, build: &'a Build, output: Output) -> Result<Pipeline<'a>> {
        let archs = self.archs.clone().filter(|list| !unwrapped(list).is_empty());
        let options =
            Options { given: self.hardware.given()?, archs, jobs: self.jobs.map(usize::from) };
        let facts = match &self.facts {
            Some(path) => detect::saved::open(path, &options.given)?,
            None => Facts::begin(&System)?,
        };
        Pipeline::new(build.settings(), output, facts, &options)
    }

    /// Completes the facts, unless they come from a file. See [`Pipeline::detect`].
    pub fn detect(&self, pipeline: &mut Pipeline<'_>, every: bool) -> Result<()> {
        if self.facts.is_some() { Ok(()) } else { pipeline.detect(&System, every) }
    }

    /// Detects and plans.
    pub fn plan<'a>(&self, build: &'a Build, output: Output) -> Result<(Pipeline<'a>, Plan)> {
        self.settle(self.begin(build, output)?)
    }

    fn settle<'a>(&self, mut pipeline: Pipeline<'a>) -> Result<(Pipeline<'a>, Plan)> {
        self.detect(&mut pipeline, false)?;
        let plan = pipeline.plan()?;
        Ok((pipeline, plan))
    }

    /// Checks the sources, then detects and plans on this machine.
    pub fn plan_to_compile<'a>(
        &self,
        build: &'a Build,
        output: Output,
    ) -> Result<(Pipeline<'a>, Plan)> {
        if self.facts.is_some() {
            return Err(Error::new(
                "`--facts` describes another machine, so nothing can be compiled with it",
            )
            .hint("use it with `plan`"));
        }
        let pipeline = self.begin(build, output)?;
        cubuild::internals::check_sources(&pipeline)?;
        self.settle(pipeline)
    }
}

/// What a build makes.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Emit {
    /// One module for each source, with every image
    Fatbin,
    /// One file of machine code for each source and image
    Cubin,
    /// One PTX file for each source and architecture
    Ptx,
    /// One static library, with host code
    Lib,
}

impl From<Emit> for Output {
    fn from(emit: Emit) -> Self {
        match emit {
            Emit::Fatbin => Self::Fatbin,
            Emit::Cubin => Self::Cubin,
            Emit::Ptx => Self::Ptx,
            Emit::Lib => Self::Library,
        }
    }
}

/// Sources, what to make of them, and the common options.
#[derive(clap::Args)]
pub struct Sources {
    /// The sources
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// What to make
    #[arg(long, value_name = "KIND", default_value = "fatbin", ignore_case = true)]
    pub emit: Emit,
    #[command(flatten)]
    pub common: Common,
}

/// Shows a plan's notes as messages.
pub fn print_notes(plan: &Plan) {
    plan.notes().iter().for_each(|note| eprintln!("note: {note}"));
}
