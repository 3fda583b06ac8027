//! The store of finished work, and the ways to know that an entry still holds. It knows no nvcc step.

mod digest;
mod edits;
mod entry;
mod folder_index;
mod history;
mod includes;
mod manifest;
mod path_map;
mod search;
mod stamp;
mod store;
#[cfg(test)]
mod tests;
mod upkeep;

pub use digest::{Digest, digest_of};
pub use edits::Edits;
pub use entry::Part;
pub use history::{Cause, History, Spent, recent_misses};
pub use includes::{Includes, probes_headers};
pub use manifest::{Manifest, Run};
pub use path_map::{PathDependence, PathMap, STAND_IN};
pub use search::{Search, embeds_files, names_time};
pub use stamp::Stamp;
pub use store::Cache;
pub use upkeep::{Usage, clear, folder_in, usage};
