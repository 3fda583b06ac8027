//! A plan becomes C headers and Rust modules. Nothing here touches the machine.

pub mod compile_commands;
pub mod constant;
mod coverage;
pub mod lazy;
pub mod names;
pub mod resources;
pub mod rust;
pub mod target_header;

use std::fmt::Write;

/// `text` as a C string literal that holds the same bytes under any compiler's settings.
pub fn c_string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            // `?` could start a trigraph.
            b'"' | b'\\' | b'?' => literal.extend(['\\', byte as char]),
            b' '..=b'~' => literal.push(byte as char),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}
