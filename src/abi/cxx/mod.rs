//! Just enough C++ to find things in a project's text. Pure.
//!
//! Nothing here knows a type or a layout: those always come from the compiler.

mod bodies;
mod head;
pub mod launches;
mod outline;
mod preprocessed;
mod rewrite;
mod source;
mod tokens;
mod unit;

pub use bodies::skippable_bodies;
pub use head::parameter_names;
pub use outline::{Item, Outline};
pub use preprocessed::{Lines, Mentions, Preprocessed};
pub use rewrite::Rewrite;
pub use source::{Conditional, SourceFile};
pub use tokens::{
    Lexer, Token, closing, in_word, is_builtin_type, is_whole_word, unescaped, words,
};
pub use unit::TranslationUnit;
