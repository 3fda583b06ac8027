//! The libraries that projects take for granted, and a toolkit from packages may lack.

use cubuild::internals::detect::Toolkit;
use cubuild::internals::detect::components::Component;
use cubuild::internals::text::join;

const USUAL: [&str; 6] = ["cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc"];

/// For a failed build. CMake and the linker report a missing library where `exec` cannot read it.
pub fn hint(toolkit: &Toolkit) -> Option<String> {
    let has = |header: &str| toolkit.include.iter().any(|folder| folder.join(header).is_file());
    let is_lacked =
        |name: &&str| !Component::with_library(name).and_then(Component::header).is_some_and(has);
    let lacked: Vec<&str> = USUAL.into_iter().filter(is_lacked).collect();
    let (first, cuda) = (lacked.first()?, toolkit.version());
    // The wheels for Windows hold nothing to link with.
    cfg!(unix).then(|| {
        format!(
            "this toolkit lacks {}; if the build wants one, add it as in `cubuild toolkit install {cuda} --with {first}`",
            join(&lacked, ", ")
        )
    })
}
