//! What to do about a failure, judged from the tool's own words. To add a hint, see `table.rs`.

mod advise;
mod matching;
mod table;
#[cfg(test)]
mod tests;

pub use advise::{blames_machine, explain, is_conclusive, lacked_memory, releases_that_fit};
pub use table::SWITCHES;
