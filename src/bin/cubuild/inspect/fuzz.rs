//! Seeded mutation of real files. `CUBUILD_FUZZ_ROUNDS`, set when compiling, makes a longer run.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::module::Depth;
use super::{container, report, verdict};
use crate::testing::seeded;

macro_rules! samples {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../../../tests/fixtures/inspect/", $name)) as &[u8])),*]
    };
}

const SAMPLES: [(&str, &[u8]); 8] = samples![
    "concat.fatbin",
    "lz4.fatbin",
    "zstd.fatbin",
    "sm_90a.cubin",
    "kernel.ptx",
    "embedded.o",
    "windows.obj",
    "library.a"
];

/// Whether the bytes were read. Everything that `inspect` does with them is done.
fn inspect(bytes: &[u8], depth: Depth) -> bool {
    let Ok(modules) = container::read(bytes, depth) else { return false };
    let judgements = [verdict::judge(&modules, "9.0".parse().unwrap(), "12.4".parse().ok())];
    report::text(&modules, &judgements, false);
    report::json(&modules, &judgements);
    let stored: u64 = modules.iter().flat_map(|module| &module.entries).map(|e| e.size).sum();
    assert!(stored <= bytes.len() as u64, "the images are larger than their file");
    true
}

#[derive(Clone, Debug)]
enum Change {
    Flip {
        bit: u8,
    },
    Cut,
    Insert {
        sample: usize,
        from: Option<Index>,
        length: usize,
    },
    /// Sets a field to a value, or with `None` to the file's length.
    Set {
        width: usize,
        value: Option<u64>,
    },
}

/// A change, and its place: anywhere, or near the start or the end, where headers and tables are.
fn mutations() -> impl Strategy<Value = (Change, u8, Index)> {
    let edges = select(&[0, 1, 16, 64, 0x7fff_ffff, u64::MAX - 15, u64::MAX][..]);
    let change = prop_oneof![
        3 => (0..8u8).prop_map(|bit| Change::Flip { bit }),
        1 => Just(Change::Cut),
        1 => (0..SAMPLES.len(), any::<Option<Index>>(), 0..512usize)
            .prop_map(|(sample, from, length)| Change::Insert { sample, from, length }),
        3 => (select(&[1, 2, 4, 8][..]), proptest::option::weighted(0.9, edges))
            .prop_map(|(width, value)| Change::Set { width, value }),
    ];
    (change, 0..4u8, any::<Index>())
}

fn mutate(bytes: &mut Vec<u8>, (change, region, place): (Change, u8, Index)) {
    let size = bytes.len();
    let at = match region {
        0 => place.index(size.min(128)),
        1 => size - 1 - place.index(size.min(1024)),
        _ => place.index(size),
    };
    match change {
        Change::Flip { bit } => bytes[at] ^= 1 << bit,
        Change::Cut => bytes.truncate(at + 1),
        Change::Insert { sample, from, length } => {
            let donor = SAMPLES[sample].1;
            let piece = &donor[from.map_or(0, |from| from.index(donor.len()))..];
            bytes.splice(at..at, piece.iter().copied().take(length));
        }
        Change::Set { width, value } => {
            let field = bytes[at - at % width..].iter_mut().take(width);
            field
                .zip(value.unwrap_or(size as u64).to_le_bytes())
                .for_each(|(byte, new)| *byte = new);
        }
    }
}

#[test]
fn mutated_files_are_read_or_refused() {
    let rounds = option_env!("CUBUILD_FUZZ_ROUNDS").map_or(2000, |text| text.parse().unwrap());
    for (name, sample) in SAMPLES {
        assert!(inspect(sample, Depth::Kernels), "{name}");
        let read = Cell::new(0);
        // Unpacking is slow.
        let depths = prop_oneof![9 => Just(Depth::Images), 1 => Just(Depth::Kernels)];
        proptest!(seeded(rounds), |(_sample in Just(name), depth in depths, mutations in vec(mutations(), 1..5))| {
            let mut bytes = sample.to_vec();
            mutations.into_iter().for_each(|mutation| mutate(&mut bytes, mutation));
            read.update(|count| count + u32::from(inspect(&bytes, depth)));
        });
        assert!((1..rounds).contains(&read.get()), "{name}: {read:?} of {rounds} were read");
    }
}

#[test]
fn a_binary_file_cut_anywhere_is_refused() {
    for (name, sample) in SAMPLES {
        if name.ends_with(".fatbin") || name.ends_with(".cubin") || name.ends_with(".o") {
            for length in 0..sample.len() {
                assert!(!inspect(&sample[..length], Depth::Images), "{name} cut to {length} bytes");
            }
        }
    }
}
