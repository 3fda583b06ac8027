//! One output of a build script: its pipeline, and what Cargo is told.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::choice::{self, Choice};
use super::destination::Destination;
use super::linking::Linked;
use super::pipeline::{Options, Pipeline};
use super::publish;
use super::request::check_name;
use super::settings::Settings;
use super::shared_inputs::SharedInputs;
use crate::cargo::{self, Cudart, Directives};
use crate::detect::components::Component;
use crate::detect::{Facts, System};
use crate::error::{Error, Result};
use crate::nvcc::Flags;
use crate::nvcc::options::Role;
use crate::plan::{self, Output, Plan};
use crate::util::collect::CollectVec;
use crate::util::memo::lock;

/// The outputs of this script so far. Its lock also keeps two from sharing one job token.
static EARLIER: Mutex<Vec<Made>> = Mutex::new(Vec::new());

struct Made {
    name: String,
    /// None in a skipped build.
    linked: Option<Linked>,
    /// The user's sources and headers.
    inputs: Vec<PathBuf>,
}

/// What an output made.
#[derive(Clone, Debug)]
pub struct Built {
    plan: Option<Plan>,
    files: Vec<PathBuf>,
    rust_module: PathBuf,
}

impl Built {
    /// The plan that was followed, or `None` if the output was skipped: under `DOCS_RS` and
    /// `CUBUILD_SKIP`, or by `toolkit_optional`.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// The modules or the library, in the order of their sources. A skipped build has none.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// `OUT_DIR/name.rs`.
    pub fn rust_module(&self) -> &Path {
        &self.rust_module
    }
}

pub(super) fn plan(settings: &Settings) -> Result<Plan> {
    let facts = Facts::begin(&System)?;
    let (mut directives, skip) = (Directives::new(&facts), facts.variables.skip);
    let planned =
        Pipeline::new(settings, Output::Fatbin, facts, &Options::default()).and_then(|mut it| {
            match choice::settle(&mut it, &mut directives) {
                Err(error) if skip.is_some() => {
                    plan::assumed(&it.request, &it.facts).or(Err(error))
                }
                planned => planned,
            }
        });
    directives.print();
    planned
}

/// With `exits`, the script ends on an error.
pub(super) fn output(
    settings: &Settings,
    output: Output,
    name: &str,
    exits: bool,
) -> Result<Built> {
    check_name(name, output)?;
    let mut earlier = lock(&EARLIER);
    if earlier.iter().any(|other| other.name == name) {
        let error = Error::new(format!("this script has already made an output named `{name}`"));
        return Err(error.hint("give each output its own name: the second would replace the first"));
    }
    let facts = Facts::begin(&System)?;
    let out_dir = facts.cargo.out_dir.clone().ok_or_else(|| {
        Error::new("OUT_DIR is not set, so this is not a build script")
            .hint("call it from `build.rs`, or use `cubuild compile` outside Cargo")
    })?;
    let to = Destination::out_dir(&facts.cargo.current_dir.join(out_dir), name);
    if earlier.is_empty() {
        to.withdraw_earlier_offers();
    }
    let mut directives = Directives::new(&facts);
    let built = Pipeline::new(settings, output, facts, &Options::default())
        .and_then(|pipeline| run(settings, pipeline, name, &to, &mut directives, &mut earlier));
    to.remove_products_except(built.as_ref().map_or(&[], Built::files));
    if built.is_err() {
        // A script that goes on without CUDA must not find last time's code, and must run
        // again when the cause may be gone.
        let _ = fs::remove_file(to.module(name));
        let sources =
            settings.sources.iter().map(|source| source.path.parent().map(Path::to_owned));
        directives.watch(sources.flatten().chain(settings.includes.iter().cloned()));
        directives.watch(settings.sources.iter().map(|source| source.path.clone()));
        if exits {
            directives.keep_only_warnings();
        }
    }
    directives.print();
    built
}

fn run(
    settings: &Settings,
    mut pipeline: Pipeline<'_>,
    name: &str,
    to: &Destination,
    directives: &mut Directives,
    earlier: &mut Vec<Made>,
) -> Result<Built> {
    let shared = SharedInputs::of(earlier.iter().map(|made| (&*made.name, &*made.inputs)));
    directives.declare_cfg(cfg_words(&pipeline, name, None).iter().map(String::as_str));
    let mut linked = None;
    let (plan, produced) = match choice::choose(&mut pipeline, name, directives)? {
        Choice::Skip(cause) => (None, publish::publish_skipped(&pipeline, name, &cause, to)?),
        Choice::Reuse(plan, shipped) => {
            let produced = publish::publish_prebuilt(&pipeline, &plan, &shipped, name, to)?;
            (Some(plan), produced)
        }
        Choice::Compile(plan, duty) => {
            let own = (pipeline.request.output == Output::Library).then_some(name);
            let wanted = cargo::Libraries {
                own,
                rdc: pipeline.request.flags.rdc,
                cudart: match pipeline.request.flags.cudart.as_deref() {
                    None => settings.cudart,
                    Some("static") => Cudart::Static,
                    Some("shared") => Cudart::Shared,
                    Some(_) => Cudart::None,
                },
                others: &settings.libraries,
                lazy: &settings.lazy_libraries,
                whole_archive: settings.whole_archive,
                rpath: !settings.no_rpath,
            };
            let links = wanted.directives(
                &to.product_folder(),
                &plan.0.toolkit,
                &pipeline.facts.cargo,
                &[pipeline.flags.host.clone(), pipeline.request.flags.words(&[])].concat(),
            )?;
            let produced = publish::produce_with(&pipeline, &plan, name, to, duty.as_ref());
            directives.watch(lock(&pipeline.watched).iter().map(PathBuf::from));
            let produced = produced?;
            if pipeline.request.flags.rdc
                && !pipeline.flags.for_link()?.link_values(Role::Library).is_empty()
            {
                directives.extend(vec!["rerun-if-env-changed=LIBRARY_PATH".to_owned()]);
            }
            shared.check(&produced.inputs, &pipeline.facts.cargo.current_dir, &to.root)?;
            let others: Vec<&Linked> = earlier.iter().flat_map(|made| &made.linked).collect_vec();
            let linked =
                linked.insert(Linked::new(name, links, &produced.audit, &produced.functions));
            linked.tell(&others, to, &pipeline.facts.cargo, !settings.no_rpath, directives)?;
            if let Some(library) =
                library_in_flags(settings, &pipeline.request.flags).filter(|_| own.is_some())
            {
                directives.warn(&format!("note: the flag `-l{library}` does not reach Rust's linker: use `link(\"{library}\")`"));
            }
            (Some(plan), produced)
        }
    };
    if let Some(plan) = &plan {
        if settings.binding == Some(crate::abi::launch::Binding::Cust) {
            let roots = &pipeline.facts.variables.cust_roots;
            directives.extend(cargo::driver_for_cust(roots, &plan.0.toolkit));
        }
        cfg_words(&pipeline, name, Some(plan)).iter().for_each(|word| directives.set_cfg(word));
    }
    produced.messages.iter().for_each(|message| directives.warn(message));
    directives.watch(produced.watched);
    directives.watch(pipeline.expanded.folders.clone());
    directives.watch(settings.includes.iter().cloned());
    let has_compiled = plan.as_ref().is_some_and(Plan::has_toolkit);
    for missing in settings.includes.iter().filter(|folder| has_compiled && !folder.exists()) {
        let folder = missing.display();
        directives.warn(&format!("note: the include folder `{folder}` does not exist, and Cargo may not notice when it does"));
    }
    if pipeline.facts.cargo.links.is_some() {
        crate::util::files::create_folder(&to.exported())?;
        directives.export("include", &to.exported());
    }
    earlier.push(Made { name: name.to_owned(), linked, inputs: produced.inputs });
    Ok(Built { plan, files: produced.files, rust_module: to.module(name) })
}

/// The values of `cfg(cubuild_built)` that an output can set, or those that it sets under `plan`.
fn cfg_words(pipeline: &Pipeline<'_>, name: &str, plan: Option<&Plan>) -> Vec<String> {
    let (sources, all_optional) = (&pipeline.sources, pipeline.settings.toolkit_optional);
    let mut words = Vec::new();
    for (index, (source, own)) in sources.iter().enumerate() {
        let is_built = plan.is_none_or(|plan| !plan.0.files[index].1.is_empty());
        words.extend(((source.optional || all_optional) && is_built).then(|| own.word.clone()));
    }
    // Where a source has the output's name, the value is the source's.
    let is_free = sources.iter().all(|(_, own)| own.word != name);
    words.extend((all_optional && is_free).then(|| name.to_owned()));
    words
}

/// A toolkit library that a flag names and `link` does not.
fn library_in_flags(settings: &Settings, flags: &Flags) -> Option<String> {
    let named = flags.values(Role::Library).into_iter();
    let is_linked = |name: &str| settings.libraries.iter().any(|linked| linked.contains(name));
    // The runtime is linked in any case.
    let mut needed = named.filter(|name| {
        *name == "cuda" || Component::with_library(name.trim_end_matches("_static")).is_some()
    });
    needed.find(|name| !is_linked(name))
}
