//! The two curves, and how their values lie in 32-bit words: as the kernels and snarkjs's files have them.

use std::fmt;
use std::str::FromStr;

use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::{BigInt, Field, Fp, Fp2, Fp2Config, MontBackend, MontConfig, PrimeField};

use crate::Error;

/// Words in a scalar of either curve.
pub(crate) const SCALAR_WORDS: usize = 8;

/// A curve, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CurveId {
    /// Also called BN128 or alt_bn128.
    Bn254,
    /// BLS12-381.
    Bls12_381,
}

impl CurveId {
    pub(crate) const ALL: [Self; 2] = [Self::Bn254, Self::Bls12_381];

    /// The order of the groups, in little-endian limbs.
    pub(crate) fn order(self) -> &'static [u64] {
        match self {
            Self::Bn254 => &ark_bn254::Fr::MODULUS.0,
            Self::Bls12_381 => &ark_bls12_381::Fr::MODULUS.0,
        }
    }

    /// The modulus of the base field.
    pub(crate) fn characteristic(self) -> &'static [u64] {
        match self {
            Self::Bn254 => &ark_bn254::Fq::MODULUS.0,
            Self::Bls12_381 => &ark_bls12_381::Fq::MODULUS.0,
        }
    }

    pub(crate) fn scalar_bits(self) -> usize {
        256 - self.order()[3].leading_zeros() as usize
    }
}

impl fmt::Display for CurveId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bn254 => "BN254",
            Self::Bls12_381 => "BLS12-381",
        })
    }
}

impl FromStr for CurveId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let letters: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
        match letters.to_ascii_lowercase().as_str() {
            "bn254" | "bn128" | "altbn128" => Ok(Self::Bn254),
            "bls12381" => Ok(Self::Bls12_381),
            _ => Err(Error::input(format_args!("unknown curve `{name:.40}`"))
                .hint("use `bn254` or `bls12-381`")),
        }
    }
}

/// One of a curve's two groups, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupId {
    /// The curve.
    pub curve: CurveId,
    /// 1 for G1, 2 for G2: the degree of the coordinates' field, and the GPU threads that hold a point.
    pub degree: usize,
}

impl GroupId {
    /// The number by which the host library knows the group.
    pub(crate) fn index(self) -> u32 {
        2 * self.curve as u32 + self.degree as u32 - 1
    }

    #[inline]
    pub(crate) fn affine_words(self) -> usize {
        2 * self.degree * 2 * self.curve.characteristic().len()
    }

    /// The b of y^2 = x^3 + b.
    pub(crate) fn coefficient_b(self) -> Vec<u32> {
        fn of<G: Group>() -> Vec<u32> {
            let mut words = vec![0; G::BaseField::WORDS];
            G::COEFF_B.write(&mut words);
            words
        }
        match (self.curve, self.degree) {
            (CurveId::Bn254, 1) => of::<ark_bn254::g1::Config>(),
            (CurveId::Bn254, _) => of::<ark_bn254::g2::Config>(),
            (CurveId::Bls12_381, 1) => of::<ark_bls12_381::g1::Config>(),
            (CurveId::Bls12_381, _) => of::<ark_bls12_381::g2::Config>(),
        }
    }

    pub(crate) fn xyzz_words(self) -> usize {
        2 * self.affine_words()
    }
}

/// A field whose elements are stored as little-endian words in Montgomery form.
pub trait Words: Field {
    /// Words in an element.
    const WORDS: usize;

    /// Reads the first `WORDS` words, which must be [in range](Words::in_range).
    fn read(words: &[u32]) -> Self;

    /// Writes the first `WORDS` words.
    fn write(&self, words: &mut [u32]);

    /// Whether each component is below the modulus.
    fn in_range(words: &[u32]) -> bool;
}

pub(crate) fn read_integer<const N: usize>(words: &[u32]) -> BigInt<N> {
    BigInt(std::array::from_fn(|i| u64::from(words[2 * i]) | u64::from(words[2 * i + 1]) << 32))
}

pub(crate) fn write_integer(limbs: &[u64], words: &mut [u32]) {
    for (limb, pair) in limbs.iter().zip(words.chunks_exact_mut(2)) {
        pair.copy_from_slice(&[*limb as u32, (limb >> 32) as u32]);
    }
}

impl<C: MontConfig<N>, const N: usize> Words for Fp<MontBackend<C, N>, N> {
    const WORDS: usize = 2 * N;

    fn read(words: &[u32]) -> Self {
        Self::new_unchecked(read_integer(words))
    }

    fn write(&self, words: &mut [u32]) {
        write_integer(&self.0.0, words);
    }

    fn in_range(words: &[u32]) -> bool {
        read_integer(words) < C::MODULUS
    }
}

impl<C: Fp2Config<Fp: Words>> Words for Fp2<C> {
    const WORDS: usize = 2 * C::Fp::WORDS;

    fn read(words: &[u32]) -> Self {
        Self::new(Words::read(words), Words::read(&words[C::Fp::WORDS..]))
    }

    fn write(&self, words: &mut [u32]) {
        self.c0.write(words);
        self.c1.write(&mut words[C::Fp::WORDS..]);
    }

    fn in_range(words: &[u32]) -> bool {
        C::Fp::in_range(words) && C::Fp::in_range(&words[C::Fp::WORDS..])
    }
}

/// A group that has kernels.
pub trait Group:
    SWCurveConfig<BaseField: Words, ScalarField: Words + PrimeField<BigInt = BigInt<4>>>
{
    /// Which one.
    const ID: GroupId;
}

/// A curve that has kernels: `ark_bn254::Bn254` or `ark_bls12_381::Bls12_381`.
pub trait Curve:
    Pairing<
        ScalarField: Words + PrimeField<BigInt = BigInt<4>>,
        G1Affine = Affine<<Self as Curve>::Group1>,
        G2Affine = Affine<<Self as Curve>::Group2>,
        G1 = Projective<<Self as Curve>::Group1>,
        G2 = Projective<<Self as Curve>::Group2>,
    >
{
    /// Which one.
    const ID: CurveId;
    /// G1's parameters.
    type Group1: Group<ScalarField = <Self as Pairing>::ScalarField>;
    /// G2's parameters.
    type Group2: Group<ScalarField = <Self as Pairing>::ScalarField>;
}

macro_rules! curve {
    ($library:ident, $name:ident) => {
        impl Curve for $library::$name {
            const ID: CurveId = CurveId::$name;
            type Group1 = $library::g1::Config;
            type Group2 = $library::g2::Config;
        }
        impl Group for $library::g1::Config {
            const ID: GroupId = GroupId { curve: CurveId::$name, degree: 1 };
        }
        impl Group for $library::g2::Config {
            const ID: GroupId = GroupId { curve: CurveId::$name, degree: 2 };
        }
    };
}
curve!(ark_bn254, Bn254);
curve!(ark_bls12_381, Bls12_381);
