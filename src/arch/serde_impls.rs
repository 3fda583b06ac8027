//! Capabilities, targets and versions are serialised as people spell them.

use serde_core::de::Error as _;
use serde_core::{Deserialize, Deserializer, Serialize, Serializer};

use super::capability::Capability;
use super::target::Target;
use super::version::Version;

macro_rules! as_text {
    ($type:ty, $parse:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                $parse(&text).ok_or_else(|| D::Error::custom(format!("`{text}` is not understood")))
            }
        }
    };
}

as_text!(Capability, |text: &str| text.parse().ok());
as_text!(Version, |text: &str| text.parse().ok());
as_text!(Target, Target::parse);
