//! Hands a job's objects and device variables to the audit of symbols.

use std::fs;
use std::path::Path;

use super::compilation::Compilation;
use super::context::Context;
use super::host_inputs::Member;
use crate::cache::Digest;
use crate::nvcc::intermediates;
use crate::plan::Output;
use crate::symbols::variables::{self, Variable};
use crate::symbols::{Archive, Audit};
use crate::util::collect::CollectVec;
use crate::util::files;

/// What the audit needs of a source's intermediate files.
pub struct Source {
    object: Option<Digest>,
    variables: Vec<Variable>,
}

impl Source {
    pub fn of(source: &Compilation<'_>) -> Self {
        // The highest architecture's stubs are the ones that the host compiles.
        let arch = source.dir.unit.archs().pop().filter(|_| !source.dir.context.job.rdc);
        let stub = arch.map(|arch| source.dir.folder.join(intermediates::stub(arch)));
        Self {
            object: source.digest(intermediates::OBJECT).ok(),
            variables: variables::registered(
                &stub.and_then(|it| fs::read(it).ok()).unwrap_or_default(),
            ),
        }
    }
}

/// `library` is the archive, if there is one, and its members in the order of `sources` and `given`.
pub fn run(
    context: &Context<'_>,
    sources: &[Source],
    given: &[Member<'_>],
    library: Option<(&Path, &[String])>,
) -> Audit {
    let job = context.job;
    let paths = || job.units.iter().map(|unit| unit.source.as_str());
    let mut audit = library.map_or_else(Audit::default, |(path, members)| {
        let objects = sources.iter().filter_map(|source| Some(source.object?.to_string()));
        let digest = |member: &Member<'_>| files::digest(&context.scratch.join(&member.name));
        let objects = objects.chain(given.iter().filter_map(digest).map(|it| it.to_string()));
        let inputs = paths().chain(given.iter().map(|member| member.input.path.as_str()));
        let tools = [context.host_identity(), &job.toolkit.nvcc.build].map(str::to_owned);
        let archive = Archive {
            path,
            members: members.iter().map(String::as_str).zip(inputs).collect_vec(),
            identity: objects.chain(tools).collect_vec(),
            toolkit: job.toolkit,
            host: job.host,
            cargo: &job.facts.cargo,
        };
        Audit::of(&archive, &context.cache)
    });
    let declared: Vec<_> =
        paths().zip(sources.iter().map(|source| &*source.variables)).collect_vec();
    let mut messages =
        variables::warnings(&declared, matches!(job.output, Output::Library | Output::Fatbin));
    messages.extend(Some(audit.messages).filter(|text| !text.is_empty()));
    audit.messages = messages.join("\n");
    audit
}
