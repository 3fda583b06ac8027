//! `cubuild plan`, `flags` and `header`: three views of one plan.

use cubuild::{Image, Plan, Result};
use serde_json::{Value, json};

use crate::common::{Sources, print_notes};
use crate::output::json_text;

pub fn plan(sources: &Sources, json: bool) -> Result<String> {
    show(sources, json, |plan| format!("{plan}\n"))
}

pub fn flags(sources: &Sources, json: bool) -> Result<String> {
    show(sources, json, |plan| plan.flags().join(" ") + "\n")
}

pub fn header(sources: &Sources) -> Result<String> {
    let build = sources.common.build(&sources.files)?;
    let (pipeline, plan) = sources.common.plan(&build, sources.emit.into())?;
    print_notes(&plan);
    Ok(pipeline.header(&plan, &plan.decisions().gencodes()))
}

fn show(sources: &Sources, json: bool, text: fn(&Plan) -> String) -> Result<String> {
    let (_, plan) =
        sources.common.plan(&sources.common.build(&sources.files)?, sources.emit.into())?;
    if json {
        return Ok(json_text(&describe(&plan)));
    }
    print_notes(&plan);
    Ok(text(&plan))
}

pub fn describe(plan: &Plan) -> Value {
    let names = |images: Vec<Image>| images.iter().map(Image::to_string).collect::<Vec<_>>();
    let decisions = plan.decisions();
    let files = decisions.files.iter().map(|(path, pairs)| {
        json!({ "path": path.to_string_lossy(), "images": names(pairs.iter().map(|pair| pair.image).collect()) })
    });
    json!({
        "images": names(plan.images()),
        "flags": plan.flags(),
        "compression": decisions.compression.map(|how| how.name()),
        "origin": plan.origin(),
        "notes": plan.notes(),
        "reasons": decisions.pairs.iter().map(|(_, reason)| reason).collect::<Vec<_>>(),
        "files": files.collect::<Vec<_>>(),
        "toolkit": { "nvcc": plan.nvcc().to_string_lossy(), "version": plan.cuda_version().to_string() },
    })
}
