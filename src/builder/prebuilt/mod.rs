//! Modules that ship in the crate, so that its users need no toolkit.

mod content;
mod folder;
mod inputs;
mod record;
mod reproducible;
mod reuse;
mod roots;
mod settings;
mod survey;
mod system_headers;
mod update;

pub use folder::Folder;
pub use reproducible::{check as check_reproducible, hide_paths};
pub use reuse::{Current, last_signatures, module_names};
pub use roots::Roots;
pub use survey::Surveyor;
pub use update::{Duty, Fresh};
