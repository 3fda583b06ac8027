//! bfloat16, which is the upper half of an `f32`.

pub fn widen(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// `count` values from -1 to 1 that differ for each `seed`.
pub fn sample(count: usize, seed: u32) -> Vec<u16> {
    let value =
        |i: usize| ((i as u32 ^ seed << 20).wrapping_mul(2_654_435_761) >> 24) as f32 / 128.0 - 1.0;
    (0..count).map(|i| (value(i).to_bits() >> 16) as u16).collect()
}

/// Panics unless each result is as near as the format's eight bits allow.
pub fn assert_near(results: &[u16], expected: &[f32], what: &str) {
    assert_eq!(results.len(), expected.len());
    let largest = expected.iter().fold(0.0_f32, |largest, x| largest.max(x.abs()));
    for (index, (result, expected)) in results.iter().map(|it| widen(*it)).zip(expected).enumerate()
    {
        assert!(
            (result - expected).abs() <= largest / 128.0,
            "{what}[{index}] is {result}, not {expected}"
        );
    }
    println!("{what} agrees with the CPU on {} values", expected.len());
}
