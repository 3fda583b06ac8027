//! What property tests share. The command's tests and `tests/suite` include this file by its path.
#![allow(dead_code, reason = "each of the three uses a part")]

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run, unless `PROPTEST_RNG_SEED` names other ones.
///
/// Write `#![proptest_config(seeded(500))]` at the top of a `proptest!` block.
pub fn seeded(cases: u32) -> Config {
    let mut config = Config { cases, failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// A few pieces of a text cut, repeated or replaced by text that parsers trip on.
#[derive(Clone, Debug)]
pub struct Damage(Vec<(Index, usize, Option<&'static str>)>);

impl Damage {
    pub fn any() -> impl Strategy<Value = Damage> {
        #[rustfmt::skip]
        const PIECES: &[&str] = &[
            "", " ", "\n", "\r\n", "\t", "\0", "\"", "'", "\\", ",", ";", ".", "-", "=", "_", "#",
            "$", "<", "0", "9", "a", "f", "é", "\u{feff}", "𝟘", "99999999999999999999",
        ];
        let length = prop_oneof![9 => 0..3usize, 1 => Just(usize::MAX)];
        let piece = proptest::option::weighted(0.8, select(PIECES));
        vec((any::<Index>(), length, piece), 1..4).prop_map(Damage)
    }

    pub fn apply(&self, sample: &str) -> String {
        let mut chars: Vec<char> = sample.chars().collect();
        for (at, length, piece) in &self.0 {
            let start = at.index(chars.len() + 1);
            let end = chars.len().min(start.saturating_add(*length));
            let piece = piece.map_or(chars[start..end].repeat(2), |it| it.chars().collect());
            chars.splice(start..end, piece);
        }
        chars.into_iter().collect()
    }
}

/// One of `samples`, with some [`Damage`].
pub fn damaged<S: ToString>(samples: &[S]) -> impl Strategy<Value = String> + use<S> {
    let samples: Vec<String> = samples.iter().map(S::to_string).collect();
    (select(samples), Damage::any()).prop_map(|(sample, damage)| damage.apply(&sample))
}
