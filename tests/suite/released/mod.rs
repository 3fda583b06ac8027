//! What 0.1.0 released keeps working. `tests/fixtures/released/README.md` says where the expected
//! values come from.

mod command_line;
mod generated;
mod pins;
mod public_items;
mod rust_items;
mod stored;
