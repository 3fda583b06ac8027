//! Capabilities, suffixes, images and the rules that relate them. Nothing here touches the machine.

mod capability;
mod feature;
mod gencode;
pub mod history;
mod image;
pub mod list;
#[cfg(feature = "config")]
mod serde_impls;
mod target;
mod version;

pub use capability::Capability;
pub use feature::Feature;
pub use gencode::Gencode;
pub use image::Image;
pub use target::{Suffix, Target};
pub use version::Version;
