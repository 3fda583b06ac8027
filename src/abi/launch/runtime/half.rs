//! The two 16-bit floats, for crates that bring none of their own.

use std::fmt;

macro_rules! narrow_float {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name {
            bits: u16,
        }

        impl $name {
            /// The number with these bits.
            pub const fn from_bits(bits: u16) -> Self {
                Self { bits }
            }

            /// Its bits.
            pub const fn to_bits(self) -> u16 {
                self.bits
            }
        }

        impl From<$name> for f32 {
            fn from(value: $name) -> f32 {
                value.to_f32()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }
    };
}

narrow_float! {
    /// CUDA's `__half`.
    F16
}

narrow_float! {
    /// CUDA's `__nv_bfloat16`.
    Bf16
}

/// `bits >> shift`, to the nearest, and to the even one of two.
fn rounded(bits: u32, shift: u32) -> u32 {
    (bits + (1 << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift
}

impl F16 {
    /// The nearest to `value`.
    pub fn from_f32(value: f32) -> Self {
        let (sign, bits) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
        let magnitude = match bits >> 23 {
            _ if value.is_nan() => 0x7e00,
            0..=101 => 0,
            exponent @ 102..=112 => rounded(bits & 0x7f_ffff | 0x80_0000, 126 - exponent),
            _ => rounded(bits - (112 << 23), 13).min(0x7c00),
        };
        Self::from_bits((sign | magnitude) as u16)
    }

    /// Its exact value.
    pub fn to_f32(self) -> f32 {
        let (sign, bits) = (u32::from(self.bits & 0x8000) << 16, u32::from(self.bits & 0x7fff));
        let magnitude = match bits >> 10 {
            0 => (bits as f32 / 16_777_216.0).to_bits(),
            31 => bits << 13 | 0x7f80_0000,
            _ => (bits << 13) + (112 << 23),
        };
        f32::from_bits(sign | magnitude)
    }
}

impl Bf16 {
    /// The nearest to `value`.
    pub fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        Self::from_bits(if value.is_nan() { bits >> 16 | 0x40 } else { rounded(bits, 16) } as u16)
    }

    /// Its exact value.
    pub fn to_f32(self) -> f32 {
        f32::from_bits(u32::from(self.bits) << 16)
    }
}
