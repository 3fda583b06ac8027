//! nvcc's command line and its dry run, as types. Nothing here touches the machine.

pub mod command_line;
mod compression;
pub mod depfile;
pub mod dryrun;
pub mod fast;
pub mod fatbin;
mod flags;
mod forwarded;
pub mod host;
pub mod intermediates;
mod language;
pub mod options;
pub mod options_file;

pub use compression::Compression;
pub use flags::Flags;
pub use forwarded::check as check_forwarded;
pub use language::Language;
