//! Values that are set once and reach C++ and Rust alike.

use super::c_string;
use crate::error::{Error, Result};
use crate::util::text::truncate;

/// The longest string that Visual C++ takes as one literal.
const MAX_TEXT_LENGTH: usize = 16_000;

/// A value for [`Build::constant`](crate::Build::constant): an integer, a float, a `bool` or text.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant(Value);

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Bool(bool),
    /// With its Rust type.
    Integer(i128, &'static str),
    F32(f32),
    F64(f64),
    Text(String),
}

macro_rules! integers {
    ($($type:ident)*) => {
        $(impl From<$type> for Constant {
            fn from(value: $type) -> Self {
                Self(Value::Integer(value as i128, stringify!($type)))
            }
        })*

        impl Constant {
            /// `value` as the Rust integer type `name`, if there is one and the value fits.
            #[cfg(feature = "config")]
            pub(crate) fn integer(value: i128, name: &str) -> Option<Self> {
                match name {
                    $(stringify!($type) => $type::try_from(value).ok().map(Self::from),)*
                    _ => None,
                }
            }
        }
    };
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! others {
    ($($type:ty => $variant:ident),*) => {
        $(impl From<$type> for Constant {
            fn from(value: $type) -> Self {
                Self(Value::$variant(value.into()))
            }
        })*
    };
}
others!(bool => Bool, f32 => F32, f64 => F64, &str => Text, String => Text);

impl Constant {
    /// Refuses what one of the two languages cannot hold.
    pub(crate) fn check(&self, name: &str) -> Result<()> {
        let refuse = |why: &str| Error::new(format!("the constant `{}` {why}", truncate(name)));
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // Keywords and helpers are in lower case, and types and variants like `Some`.
        let has_capital = name.contains(char::is_uppercase);
        let is_like_a_type =
            name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        if !is_word
            || !has_capital
            || is_like_a_type
            || name == "NULL"
            || !name.starts_with(char::is_alphabetic)
        {
            return Err(refuse("has a name that could clash in C++ or Rust")
                .hint("name it like `TILE_SIZE` or `kTileSize`"));
        }
        match &self.0 {
            Value::F32(value) if !value.is_finite() => Err(refuse("is not a finite number")),
            Value::F64(value) if !value.is_finite() => Err(refuse("is not a finite number")),
            Value::Text(text) if text.len() > MAX_TEXT_LENGTH => {
                Err(refuse(&format!("is longer than {MAX_TEXT_LENGTH} bytes")))
            }
            Value::Text(text) if text.contains('\0') => {
                Err(refuse("holds a NUL, where C would end it"))
            }
            _ => Ok(()),
        }
    }

    /// Its type and value in Rust.
    pub(crate) fn in_rust(&self) -> (&'static str, String) {
        match &self.0 {
            Value::Bool(value) => ("bool", value.to_string()),
            Value::Integer(value, name) => (name, value.to_string()),
            Value::F32(value) => ("f32", format!("{value:?}")),
            Value::F64(value) => ("f64", format!("{value:?}")),
            Value::Text(text) => ("&str", format!("{text:?}")),
        }
    }

    /// Its type in C++, and a value that C and `#if` can read too.
    pub(crate) fn in_c(&self) -> (String, String) {
        let bracketed =
            |text: String| if text.starts_with('-') { format!("({text})") } else { text };
        match &self.0 {
            Value::Bool(value) => ("bool".into(), u8::from(*value).to_string()),
            Value::F32(value) => ("float".into(), bracketed(format!("{value:?}f"))),
            Value::F64(value) => ("double".into(), bracketed(format!("{value:?}"))),
            Value::Text(text) => ("const char *".into(), c_string(text)),
            Value::Integer(value, name) => {
                let (ty, suffix) = match *name {
                    "usize" => ("size_t".to_owned(), "ull"),
                    "isize" => ("ptrdiff_t".to_owned(), "ll"),
                    "u64" => ("uint64_t".to_owned(), "ull"),
                    "i64" => ("int64_t".to_owned(), "ll"),
                    "u32" => ("uint32_t".to_owned(), "u"),
                    _ if name.starts_with('u') => (format!("uint{}_t", &name[1..]), ""),
                    _ => (format!("int{}_t", &name[1..]), ""),
                };
                // C has no literal for a type's lowest value.
                let is_lowest = *value == i32::MIN.into() || *value == i64::MIN.into();
                (
                    ty,
                    bracketed(if is_lowest {
                        format!("{}{suffix} - 1", value + 1)
                    } else {
                        format!("{value}{suffix}")
                    }),
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_that_a_language_cannot_hold_are_refused() {
        for name in ["TILE_2", "kTile"] {
            Constant::from(1).check(name).unwrap();
        }
        for name in ["", "int", "Some", "Null", "2X", "A-B", "_X", "É"] {
            assert!(Constant::from(1).check(name).is_err(), "{name}");
        }
        for value in [
            f32::NAN.into(),
            f64::INFINITY.into(),
            "a\0b".into(),
            Constant::from("x".repeat(16_001)),
        ] {
            assert!(value.check("X").is_err());
        }
    }
}
