//! A request and the machine's facts become a [`Plan`]. Nothing here touches the machine.

mod advice;
mod choose;
mod compression;
mod decisions;
mod driver;
mod features;
mod list;
mod prebuilt;
mod preference;
mod request;
mod selected;
mod selection;
mod stand_in;
#[cfg(test)]
mod tests;

pub use advice::{GET_CUBUILD, install_hint};
pub use choose::{is_settled, plan};
pub use decisions::Plan;
pub use prebuilt::{Images, is_portable};
pub use request::{FileRequest, Output, Request};
pub use stand_in::{assumed, described};
