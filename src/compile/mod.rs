//! Runs the compilers. nvcc says which steps it would take; they run here one by one, each on its
//! own job token and through the cache. Start at `run`.

mod archive;
mod assembler;
mod audit;
pub mod clangd;
mod command;
mod compilation;
mod compiler_launcher;
mod context;
mod device_libraries;
mod device_link;
mod driver_stub;
mod front_end;
mod given_code;
mod header_search;
mod host_inputs;
mod host_source;
mod inputs;
mod job;
mod meter;
mod module_id;
mod msvc;
mod msvc_headers;
mod nvcc_call;
mod observer;
mod preprocess;
mod recipe;
mod run;
mod runtime_headers;
mod schedule;
mod single_call;
mod step;
mod tasks;
mod workdir;

pub use command::nvcc;
pub use compilation::Compilation;
pub use device_link::linked_pairs;
pub use driver_stub::DriverLibrary;
pub use job::{HostInput, HostKind, Job, PassText, Unit, Wrapped};
pub use observer::Observer;
pub use recipe::Recipe;
pub use run::{Compiled, compile};
