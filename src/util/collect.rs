//! Collecting into a `Vec` with little code.
//!
//! rustc compiles the standard library's tuned `collect` anew for each chain of adapters, and every user waits for that.

pub trait CollectVec: Iterator + Sized {
    /// As `collect::<Vec<_>>()`.
    fn collect_vec(self) -> Vec<Self::Item> {
        let mut items = Vec::new();
        for item in self {
            items.push(item);
        }
        items
    }
}

impl<I: Iterator> CollectVec for I {}
