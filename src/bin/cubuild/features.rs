//! `cubuild features`: the names that `requires` and `CUBUILD_HAS` take.

use cubuild::internals::arch::Feature;
use serde_json::json;

use crate::output::json_text;

pub fn run(json: bool) -> String {
    if json {
        let features = Feature::all().map(
            |feature| json!({ "name": feature.name(), "targets": feature.describe_targets() }),
        );
        return json_text(&json!({ "features": features.collect::<Vec<_>>() }));
    }
    let aliases =
        Feature::ALIASES.iter().map(|(alias, name)| format!("{alias:<30} short for {name}\n"));
    Feature::all()
        .map(|feature| format!("{:<30} {}\n", feature.name(), feature.describe_targets()))
        .chain(aliases)
        .collect()
}
