//! Bit-fields, which every CUDA host packs from the lowest bit of the first byte.

pub fn get(bytes: &[u8], first: usize, width: usize, signed: bool) -> u128 {
    let bit = |index: usize| u128::from(bytes[(first + index) / 8] >> ((first + index) % 8) & 1);
    let value = (0..width).fold(0, |value, index| value | bit(index) << index);
    let unused = 128 - width;
    if signed { ((value << unused) as i128 >> unused) as u128 } else { value }
}

pub fn set(bytes: &mut [u8], first: usize, width: usize, value: u128) {
    for index in 0..width {
        let (byte, shift) = (&mut bytes[(first + index) / 8], (first + index) % 8);
        *byte = *byte & !(1 << shift) | ((value >> index & 1) as u8) << shift;
    }
}
