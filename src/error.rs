//! The one error type: what is wrong, where the value came from, and the fix.

use std::fmt;
use std::io;
use std::path::Path;

/// A result whose error explains itself.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a build cannot go on, and how to fix it.
///
/// `Debug` prints the same text as `Display`, so `unwrap` gives advice too.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Report>);

/// What a build script may want to tell from other failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A CUDA toolkit is needed, and the machine has none. One that is broken or does not suit, or
    /// a variable that names none, is [`Other`](Self::Other).
    NoToolkit,
    /// Any other failure. Later releases may give some of these a kind of their own.
    Other,
}

#[derive(Clone, PartialEq, Eq)]
struct Report {
    kind: ErrorKind,
    message: String,
    details: Vec<(String, String)>,
    output: String,
    hints: Vec<String>,
}

impl Error {
    /// Tells a missing toolkit from other failures.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The ways to fix it.
    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }

    /// What the tool that failed printed.
    pub(crate) fn tool_output(&self) -> &str {
        &self.0.output
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Puts what follows from it in front of the message.
    pub(crate) fn about(mut self, consequence: &str) -> Self {
        self.0.message = format!("{consequence}: {}", self.0.message);
        self
    }

    pub(crate) fn detail_of(&self, label: &str) -> Option<&str> {
        self.0.details.iter().find(|detail| detail.0 == label).map(|detail| &*detail.1)
    }
}

// Public only for the `cubuild` command.
#[doc(hidden)]
impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Report {
            kind: ErrorKind::Other,
            message: message.into(),
            details: Vec::new(),
            output: String::new(),
            hints: Vec::new(),
        }))
    }

    /// `action` completes "cannot ...".
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        let error = Self::new(format!("cannot {action} `{}`: {cause}", path.display()));
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => error.hint(
                "that disk is full: free space on it, or move the folder (TMPDIR moves the temporary one)",
            ),
            _ => error,
        }
    }

    /// Adds a labelled line, such as where a value came from.
    #[must_use]
    pub fn detail(mut self, label: &str, value: impl fmt::Display) -> Self {
        self.0.details.push((label.to_owned(), value.to_string()));
        self
    }

    /// Adds a tool's own words, which are shown whole.
    #[must_use]
    pub fn output(mut self, text: impl AsRef<str>) -> Self {
        if !self.0.output.is_empty() {
            self.0.output.push('\n');
        }
        self.0.output.push_str(text.as_ref().trim_end());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        let hint = hint.into();
        if !self.0.hints.contains(&hint) {
            self.0.hints.push(hint);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = &self.0;
        f.write_str(&report.message)?;
        let width = report.details.iter().map(|(label, _)| label.len()).max();
        for (label, value) in &report.details {
            let padding = width.unwrap_or(0) - label.len();
            write!(f, "\n  {label}: {:padding$}{value}", "")?;
        }
        if !report.output.is_empty() {
            write!(f, "\n\n{}\n", report.output)?;
        }
        for hint in &report.hints {
            write!(f, "\n  hint: {hint}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// What serde's derive would write. Compiling the derive would cost `config` a fifth of its time.
#[cfg(feature = "config")]
mod serde_impls {
    use std::fmt;

    use serde_core::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
    use serde_core::ser::SerializeStruct;
    use serde_core::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Error, ErrorKind, Report};

    const FIELDS: &[&str] = &["message", "details", "output", "hints"];

    impl Serialize for Error {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_newtype_struct("Error", &self.0)
        }
    }

    impl Serialize for Report {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut fields = serializer.serialize_struct("Report", FIELDS.len())?;
            fields.serialize_field("message", &self.message)?;
            fields.serialize_field("details", &self.details)?;
            fields.serialize_field("output", &self.output)?;
            fields.serialize_field("hints", &self.hints)?;
            fields.end()
        }
    }

    impl<'de> Deserialize<'de> for Error {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_newtype_struct("Error", ErrorVisitor)
        }
    }

    struct ErrorVisitor;

    impl<'de> Visitor<'de> for ErrorVisitor {
        type Value = Error;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an error of cubuild")
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Error, D::Error> {
            inner.deserialize_struct("Report", FIELDS, self)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Error, A::Error> {
            Ok(Error(Box::new(Report {
                kind: ErrorKind::Other,
                message: fields.next_element()?.ok_or(A::Error::missing_field("message"))?,
                details: fields.next_element()?.ok_or(A::Error::missing_field("details"))?,
                output: fields.next_element()?.ok_or(A::Error::missing_field("output"))?,
                hints: fields.next_element()?.ok_or(A::Error::missing_field("hints"))?,
            })))
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Error, A::Error> {
            let (mut message, mut details, mut output, mut hints) = (None, None, None, None);
            while let Some(name) = fields.next_key::<String>()? {
                match name.as_str() {
                    "message" => message = Some(fields.next_value()?),
                    "details" => details = Some(fields.next_value()?),
                    "output" => output = Some(fields.next_value()?),
                    "hints" => hints = Some(fields.next_value()?),
                    _ => _ = fields.next_value::<IgnoredAny>()?,
                }
            }
            Ok(Error(Box::new(Report {
                kind: ErrorKind::Other,
                message: message.ok_or(A::Error::missing_field("message"))?,
                details: details.ok_or(A::Error::missing_field("details"))?,
                output: output.ok_or(A::Error::missing_field("output"))?,
                hints: hints.ok_or(A::Error::missing_field("hints"))?,
            })))
        }
    }

    #[test]
    fn an_error_is_a_map_or_a_sequence_of_four_fields() {
        let error = Error::new("m").detail("l", "v").output("o").hint("h");
        let map = r#"{"message":"m","details":[["l","v"]],"output":"o","hints":["h"]}"#;
        assert_eq!(serde_json::to_string(&error).unwrap(), map);
        let extended = map.replace('{', r#"{"later":[1],"#);
        for text in [map, &extended, r#"["m",[["l","v"]],"o",["h"]]"#] {
            assert_eq!(serde_json::from_str::<Error>(text).unwrap(), error);
        }
        let refusal = serde_json::from_str::<Error>(r#"{"message":"m"}"#).unwrap_err();
        assert!(refusal.to_string().contains("missing field `details`"), "{refusal}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_line_up_and_hints_come_last() {
        let error =
            Error::new("bad").hint("fix it").detail("asked for by", "A").detail("toolkit", "B");
        let expected = "bad\n  asked for by: A\n  toolkit:      B\n  hint: fix it";
        assert_eq!(error.to_string(), expected);
        assert_eq!(format!("{error:?}"), expected);
    }
}
