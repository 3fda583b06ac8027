// What every generated launcher calls. These files are not part of cubuild itself: their text is
// copied into the generated file, with `cudarc.rs` or `cust.rs` as the module `binding`.

mod bits;
mod cudarc;
mod cust;
mod driver;
mod error;
mod explain;
mod extended;
mod function;
mod half;
mod launch;
mod module;
mod pointer;
mod symbol;
