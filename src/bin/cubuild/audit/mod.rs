//! The part of `cubuild doctor` that looks beyond cubuild's own builds: Python's ptxas, and cust.

pub mod cust;
mod packages;
mod python;
mod report;
mod warnings;

pub use report::Audit;
