//! What a build script tells Cargo.

mod directives;
mod driver;
mod group;
mod link;
mod symlinks;
mod watch;

pub use directives::Directives;
pub use driver::driver_for_cust;
pub use group::Links;
pub use link::{Cudart, Libraries};
