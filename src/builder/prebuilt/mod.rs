//! Modules that ship in the crate, so that its users need no toolkit.

mod content;
mod environment;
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

pub use environment::folders as variable_folders;
pub use folder::Folder;
pub use inputs::Inputs;
pub use reproducible::{check as check_reproducible, prepare};
pub use reuse::{Current, last_signatures, module_names};
pub use survey::Surveyor;
pub use update::{Duty, Fresh};
