//! The steps that run now, in all processes that share a `CUBUILD_HOME`: when each may start,
//! that none runs twice at once, and what each cost. There is no daemon, only files and their locks.

mod admission;
mod claim;
mod gate;
mod hold;
mod progress;
mod table;
pub mod timings;

pub use claim::{Claim, now};
pub use gate::{Cost, Gate};
pub use hold::Hold;
pub use progress::Tally;
pub use table::claims;
