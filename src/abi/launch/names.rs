//! C++ names as Rust identifiers.

use crate::abi::signature::{ANONYMOUS, Type};
use crate::util::collect::CollectVec;

/// Longer spellings first. `long` reads the same on every host, whatever its size.
const SHORT_TYPES: [(&str, &str); 17] = [
    ("unsigned long long", "u64"),
    ("unsigned __int128", "u128"),
    ("unsigned long", "u64"),
    ("unsigned int", "u32"),
    ("unsigned short", "u16"),
    ("unsigned char", "u8"),
    ("signed char", "i8"),
    ("long double", "long_double"),
    ("long long", "i64"),
    ("__int128", "i128"),
    ("long", "i64"),
    ("int", "i32"),
    ("short", "i16"),
    ("float", "f32"),
    ("double", "f64"),
    ("__half", "f16"),
    ("__nv_bfloat16", "bf16"),
];

/// The words of `ns::fill<unsigned int, -3>`: ns, fill, u32, neg3.
fn words(name: &str) -> Vec<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let name = name.replace(ANONYMOUS, "");
    let (mut words, mut rest) = (Vec::new(), name.as_str());
    while let Some(first) = rest.chars().next() {
        let short = SHORT_TYPES.iter().find_map(|(spelled, short)| {
            let after = rest.strip_prefix(spelled).filter(|after| !after.starts_with(is_word))?;
            Some((*short, after))
        });
        let after_first = &rest[first.len_utf8()..];
        let end = after_first.find(|c| !is_word(c)).unwrap_or(after_first.len());
        let (word, after) = match (short, first) {
            (Some(short), _) => short,
            (_, '*') => ("ptr", after_first),
            _ if first == '-' || is_word(first) => rest.split_at(first.len_utf8() + end),
            _ => ("", after_first),
        };
        let parts = word.split('_').filter(|part| !part.is_empty());
        words.extend(parts.map(|part| part.replace('-', "neg")));
        rest = after;
    }
    words
}

/// `ns::vectorAdd<float>` is `ns_vector_add_f32`.
pub fn snake(name: &str) -> String {
    let mut snake = String::new();
    for word in words(name) {
        let letters: Vec<char> = word.chars().collect_vec();
        for (at, c) in letters.iter().enumerate() {
            let after_lower = at > 0 && letters[at - 1].is_lowercase();
            let before_lower = letters.get(at + 1).is_some_and(|next| next.is_lowercase());
            if !snake.is_empty() && (at == 0 || c.is_uppercase() && (after_lower || before_lower)) {
                snake.push('_');
            }
            snake.push(c.to_ascii_lowercase());
        }
    }
    snake
}

/// `bn::Tile<8, 16>` is `BnTile8_16`.
pub fn camel(name: &str) -> String {
    let mut camel = String::new();
    for word in words(name) {
        let is_digit = |c: char| c.is_ascii_digit();
        if camel.ends_with(is_digit) && word.starts_with(is_digit) {
            camel.push('_');
        }
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

/// What tells an overload's parameter from its siblings'.
pub fn type_word(ty: &Type) -> String {
    match ty.innermost() {
        Type::Scalar(scalar) => scalar.name().to_owned(),
        Type::Record(name) => snake(name),
        Type::Opaque(layout) => format!("opaque{}", layout.size),
        _ => "void".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_readable() {
        let cases = [
            ("saxpy", "saxpy", "Saxpy"),
            ("block_q4_0", "block_q4_0", "BlockQ4_0"),
            ("ns::vectorAdd<float, 8>", "ns_vector_add_f32_8", "NsVectorAddF32_8"),
            ("NTTPass<unsigned long, -3>", "ntt_pass_u64_neg3", "NTTPassU64Neg3"),
            ("{anonymous}::k<__half const*>", "k_f16_const_ptr", "KF16ConstPtr"),
            ("integer<float4, G1>", "integer_float4_g1", "IntegerFloat4G1"),
            ("conv2D", "conv2d", "Conv2D"),
        ];
        for (name, as_function, as_type) in cases {
            assert_eq!((&*snake(name), &*camel(name)), (as_function, as_type));
        }
    }
}
