//! `proof.json`, `public.json` and `verification_key.json`.
//!
//! They are written as snarkjs writes them, and read as editors and shells leave them: with any line ends, as UTF-8 or
//! UTF-16, with or without a byte-order mark. Numbers are decimal or `0x` strings, or small JSON integers.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_ff::{AdditiveGroup, Field, PrimeField, Zero};
use ark_groth16::{Proof, VerifyingKey};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use num_bigint::BigUint;
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use super::container::describe;
use crate::error::require;
use crate::verifier::in_group;
use crate::{Curve, CurveId, Error, Group, Result};

/// The largest file that is read: room for a key with a million public values.
pub const MOST_BYTES: usize = 256 << 20;
/// Nearly twice the digits of the largest coordinate.
const MOST_DIGITS: usize = 200;

/// The curve that a verification key names.
pub fn key_curve(bytes: &[u8]) -> Result<CurveId> {
    let key = object(bytes, "vk_alpha_1", "a verification key")?;
    curve(&key)?.ok_or_else(|| Error::input("`curve` is missing"))
}

/// Reads `verification_key.json`.
pub fn read_verifying_key<E: Curve>(bytes: &[u8]) -> Result<VerifyingKey<E>> {
    let key = object(bytes, "vk_alpha_1", "a verification key")?;
    expect_curve(&key, E::ID)?;
    let inputs = key["IC"].as_array().filter(|inputs| !inputs.is_empty());
    let inputs = inputs.ok_or_else(|| Error::input("`IC` is not a list of points"))?;
    if let Some(count) = key.get("nPublic") {
        let agrees =
            number::<E::ScalarField>(count, "nPublic")? == (inputs.len() as u64 - 1).into();
        require!(
            agrees,
            "`nPublic` is {count}, but `IC` has points for {} values",
            inputs.len() - 1
        );
    }
    Ok(VerifyingKey {
        alpha_g1: point(&key["vk_alpha_1"], "vk_alpha_1")?,
        beta_g2: point(&key["vk_beta_2"], "vk_beta_2")?,
        gamma_g2: point(&key["vk_gamma_2"], "vk_gamma_2")?,
        delta_g2: point(&key["vk_delta_2"], "vk_delta_2")?,
        gamma_abc_g1: inputs
            .iter()
            .enumerate()
            .map(|(i, input)| point(input, &format!("IC[{i}]")))
            .collect::<Result<_>>()?,
    })
}

/// Reads `proof.json`.
pub fn read_proof<E: Curve>(bytes: &[u8]) -> Result<Proof<E>> {
    let proof = object(bytes, "pi_a", "a proof")?;
    expect_curve(&proof, E::ID)?;
    Ok(Proof {
        a: point(&proof["pi_a"], "pi_a")?,
        b: point(&proof["pi_b"], "pi_b")?,
        c: point(&proof["pi_c"], "pi_c")?,
    })
}

/// Reads `public.json`.
pub fn read_public<F: PrimeField>(bytes: &[u8]) -> Result<Vec<F>> {
    match member_or_whole(parse(bytes)?, "publicSignals") {
        // What a C++ prover's JSON library writes for a list to which nothing was added.
        Value::Null => Ok(Vec::new()),
        Value::Array(values) => {
            values.iter().enumerate().map(|(i, value)| number(value, &format!("[{i}]"))).collect()
        }
        other => Err(mistaken(&other, "a list of public values")),
    }
}

/// The text of `verification_key.json`.
pub fn write_verifying_key<E: Curve>(key: &VerifyingKey<E>) -> String {
    let pairing: Vec<_> = E::pairing(key.alpha_g1, key.beta_g2)
        .0
        .to_base_prime_field_elements()
        .map(decimal)
        .collect();
    let alpha_beta: Vec<Vec<_>> = pairing.chunks(6).map(|half| half.chunks(2).collect()).collect();
    text(&json!({
        "protocol": "groth16",
        "curve": snarkjs_name(E::ID),
        "nPublic": key.gamma_abc_g1.len().saturating_sub(1),
        "vk_alpha_1": point_value(&key.alpha_g1),
        "vk_beta_2": point_value(&key.beta_g2),
        "vk_gamma_2": point_value(&key.gamma_g2),
        "vk_delta_2": point_value(&key.delta_g2),
        "vk_alphabeta_12": alpha_beta,
        "IC": key.gamma_abc_g1.iter().map(point_value).collect::<Vec<_>>(),
    }))
}

/// The text of `proof.json`.
pub fn write_proof<E: Curve>(proof: &Proof<E>) -> String {
    text(&json!({
        "pi_a": point_value(&proof.a),
        "pi_b": point_value(&proof.b),
        "pi_c": point_value(&proof.c),
        "protocol": "groth16",
        "curve": snarkjs_name(E::ID),
    }))
}

/// The text of `public.json`.
pub fn write_public<F: PrimeField>(values: &[F]) -> String {
    text(&values.iter().copied().map(decimal).collect())
}

fn snarkjs_name(curve: CurveId) -> &'static str {
    match curve {
        CurveId::Bn254 => "bn128",
        CurveId::Bls12_381 => "bls12381",
    }
}

fn text(value: &Value) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b" "));
    value.serialize(&mut serializer).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

fn decimal<F: PrimeField>(value: F) -> String {
    Into::<BigUint>::into(value).to_string()
}

fn point_value<G: Group>(point: &Affine<G>) -> Value {
    let (zero, one) = (G::BaseField::ZERO, G::BaseField::ONE);
    let coordinate = |value: G::BaseField| {
        let mut parts: Value = value.to_base_prime_field_elements().map(decimal).collect();
        if G::ID.degree == 1 { parts[0].take() } else { parts }
    };
    point.xy().map_or([zero, one, zero], |(x, y)| [x, y, one]).map(coordinate).into()
}

fn parse(bytes: &[u8]) -> Result<Value> {
    require!(
        bytes.len() <= MOST_BYTES,
        "the file has {} bytes, and the limit for JSON is {MOST_BYTES}",
        bytes.len()
    );
    // JSON starts with an ASCII character, so a zero beside it shows UTF-16 that has no byte-order mark.
    let unmarked = match bytes {
        [1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, ..) = unmarked.decode(bytes);
    // Older rapidsnark writes its whole buffer, with NULs after the text.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', ' ', '\t', '\r', '\n']);
    if text.trim_start() == "null" {
        return Ok(Value::Null);
    }
    require!(
        text.trim_start().starts_with(['{', '[']),
        "this is not a JSON object or list: {}",
        describe(if text.is_ascii() && !text.is_empty() { text.as_bytes() } else { bytes })
    );
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let culprit =
            line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
        let invalid = Error::input(format_args!("invalid JSON: {error}"));
        match culprit {
            _ if error.is_eof() => invalid.hint("the file is truncated"),
            Some('\'' | '‘' | '’' | '“' | '”') => {
                invalid.hint("JSON takes only straight double quotes")
            }
            Some('\0') => invalid.hint("there is a NUL byte there, so the file is damaged"),
            Some(odd) if !odd.is_ascii() => {
                invalid.hint(format_args!("remove the character U+{:04X} there", u32::from(odd)))
            }
            _ => invalid,
        }
    })
}

/// `groth16 serve` and snarkjs's `fullProve` give a proof and its public values as members of one object.
fn member_or_whole(mut value: Value, name: &str) -> Value {
    let is_pair = value.get("pi_a").is_none() && value.get("vk_alpha_1").is_none();
    value.get_mut(name).filter(|_| is_pair).map(Value::take).unwrap_or(value)
}

/// A Groth16 file that has the member `mark`.
fn object(bytes: &[u8], mark: &str, what: &str) -> Result<Value> {
    let value = member_or_whole(parse(bytes)?, "proof");
    if let Some(protocol) = value["protocol"].as_str() {
        // snarkjs once called it "groth".
        let known =
            ["groth16", "groth"].iter().any(|name| protocol.trim().eq_ignore_ascii_case(name));
        require!(known, "the protocol is `{protocol:.40}`, not Groth16");
    }
    if value.get(mark).is_some() {
        Ok(value)
    } else {
        Err(mistaken(&value, what).hint(format_args!("`{mark}` is missing")))
    }
}

fn mistaken(value: &Value, wanted: &str) -> Error {
    let found = match value {
        Value::Array(_) => "a list of public values",
        _ if value.get("pi_a").is_some() => "a proof",
        _ if value.get("vk_alpha_1").is_some() => "a verification key",
        _ => return Error::input(format_args!("this is not {wanted}")),
    };
    Error::input(format_args!("this is {found}, not {wanted}; check the order of the arguments"))
}

fn curve(file: &Value) -> Result<Option<CurveId>> {
    file.get("curve")
        .map(|name| name.as_str().ok_or_else(|| Error::input("`curve` is not a string"))?.parse())
        .transpose()
}

fn expect_curve(file: &Value, expected: CurveId) -> Result<()> {
    let curve = curve(file)?.unwrap_or(expected);
    require!(
        curve == expected,
        "wrong curve: this file is for {curve}, and the key is for {expected}"
    );
    Ok(())
}

fn number<F: PrimeField>(value: &Value, name: &str) -> Result<F> {
    let integer = match value {
        Value::String(text) => {
            let text = text.trim();
            require!(
                text.len() <= MOST_DIGITS,
                "`{name}` is out of range: it has {} characters",
                text.len()
            );
            let (digits, radix) = text
                .strip_prefix("0x")
                .or(text.strip_prefix("0X"))
                .map_or((text, 10), |hex| (hex, 16));
            let plain = digits.chars().all(|digit| digit.is_digit(radix));
            BigUint::parse_bytes(digits.as_bytes(), radix).filter(|_| plain)
        }
        // JavaScript rounds larger ones, so snarkjs would read another value.
        Value::Number(small) => small.as_u64().filter(|&small| small < 1 << 53).map(BigUint::from),
        _ => None,
    };
    let Some(integer) = integer else {
        return Err(Error::input(format_args!(
            "`{name}` is not a whole number: {:.40}",
            value.to_string()
        ))
        .hint("write its decimal digits between double quotes"));
    };
    require!(integer < F::MODULUS.into(), "`{name}` is out of range: it is not below the prime");
    Ok(integer.into())
}

fn coordinate<G: Group>(value: &Value, name: &str) -> Result<G::BaseField> {
    let parts = match value {
        Value::Array(parts) if G::ID.degree == 2 => &parts[..],
        single => std::slice::from_ref(single),
    };
    let parts = parts.iter().map(|part| number(part, name)).collect::<Result<Vec<_>>>()?;
    Field::from_base_prime_field_elems(parts)
        .ok_or_else(|| Error::input(format_args!("`{name}` is not made of pairs of numbers")))
}

fn point<G: Group>(value: &Value, name: &str) -> Result<Affine<G>> {
    let coordinates = match value {
        Value::Array(list) if matches!(list.len(), 2 | 3) => list,
        Value::Null => return Err(Error::input(format_args!("`{name}` is missing"))),
        _ => return Err(Error::input(format_args!("`{name}` is not a list of three coordinates"))),
    };
    let coordinates =
        coordinates.iter().map(|value| coordinate::<G>(value, name)).collect::<Result<Vec<_>>>()?;
    let z = coordinates.get(2).copied().unwrap_or(Field::ONE);
    if z.is_zero() {
        return Ok(Affine::identity());
    }
    require!(z == Field::ONE, "the third coordinate of `{name}` is neither 1 nor 0");
    let point = Affine::new_unchecked(coordinates[0], coordinates[1]);
    require!(point.is_on_curve(), "`{name}` is not on the curve");
    require!(in_group(&point), "`{name}` is on the curve, but not in the group of prime order");
    Ok(point)
}
