//! A static library's C header and Rust declarations.

use std::fs;

use super::destination::{Destination, Produced};
use super::interface::{Learnt, with_signatures};
use super::pipeline::Pipeline;
use crate::abi::host_api;
use crate::error::Result;
use crate::generate::rust::RustModule;
use crate::util::collect::CollectVec;

/// `learnt` is `None` in a skipped build.
pub(super) fn add_host_api(
    pipeline: &Pipeline<'_>,
    module: &mut RustModule<'_>,
    name: &str,
    learnt: Option<Learnt<'_>>,
    to: &Destination,
    produced: &mut Produced,
) -> Result<()> {
    if pipeline.host_api_sources().next().is_none() {
        return Ok(());
    }
    let mut is_known = true;
    let sources = with_signatures(pipeline, produced, |mut store| {
        let mut sources = Vec::new();
        for source in pipeline.host_api_sources() {
            let mut units =
                learnt.iter().flat_map(|(job, analyses)| job.units.iter().zip(*analyses));
            let analysis =
                units.find(|(unit, _)| unit.stem == source.stem).map(|(_, analysis)| analysis);
            let mut api = analysis.and_then(|analysis| analysis.examined.host_api.clone());
            // The file may be for another text or another target, so only a skipped build trusts it.
            let is_unknown = analysis.is_some() && api.is_none();
            if let Some(store) = store.as_deref_mut() {
                let settled = store.settle(&format!("{name}/{}", source.word), api, &[]);
                api = (!is_unknown).then_some(settled);
            }
            // An optional source that was left out has no functions to link to.
            if analysis.is_some() || learnt.is_none() {
                is_known &= api.is_some();
                sources.push((source.word.as_str(), api.unwrap_or_default()));
            }
        }
        Ok(sources)
    })?;
    if !is_known && learnt.is_some() {
        produced.messages.push(format!(
            "warning: the compiler cannot be asked for the `extern \"C\"` functions of `{name}`, as nvcc's steps are not known, \
             so none is declared: declare them by hand and set `host_api(false)`, or use a toolkit that `cubuild doctor` accepts"
        ));
    } else if !is_known {
        produced.messages.push(format!(
                "note: the compiler cannot be asked for the `extern \"C\"` functions of `{name}`, so none is declared: \
                 add `signatures(\"kernels/signatures.txt\")`, build once with CUBUILD_UPDATE=1, and commit that file"
            ));
    }
    let api = host_api::merge(sources);
    let declared = api.functions.iter().map(|function| &function.name);
    produced.functions =
        declared.chain(api.refused.iter().map(|(name, _)| name)).cloned().collect_vec();
    let refused = api.refused.iter().filter(|_| learnt.is_some());
    produced.messages.extend(refused.map(|(function, why)| {
        format!("note: `{function}` is not declared in `{name}.h` and `{name}.rs`: {why}")
    }));
    let aliases = host_api::aliases(&api, module.names());
    produced.messages.extend(aliases.iter().map(|(hidden, alias)| {
            format!("note: `{hidden}` of `{name}.h` is `{alias}` in `{name}.rs`, which has another `{hidden}`")
        }));
    let given = &pipeline.settings.host_rust_types;
    module.items += &host_api::rust(&api, &aliases, given)?;
    if learnt.is_some() {
        let known: Vec<&str> =
            api.records.keys().map(|name| host_api::cpp_name(name)).collect_vec();
        produced.messages.extend(given.unused(&known, "host_rust_type", "function"));
    }
    let header = host_api::header(name, &api);
    for path in to.host_headers(name) {
        match fs::read(&path)
            .is_ok_and(|old| !old.is_empty() && !old.starts_with(host_api::BANNER.as_bytes()))
        {
            true => produced.messages.push(format!(
                "note: `{}` is not cubuild's, so the generated header does not replace it",
                path.display()
            )),
            false => to.offer(&path, &header)?,
        }
    }
    Ok(())
}
