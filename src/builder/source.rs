//! One source and what it alone needs.

use std::path::{Path, PathBuf};

/// A source with settings of its own, for [`Build::source`](crate::Build::source).
///
/// ```no_run
/// use cubuild::{Build, Source};
///
/// Build::new()
///     .file("kernels/portable.cu")
///     .source(Source::new("kernels/hopper.cu").requires("wgmma").optional())
///     .fatbin("kernels");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Source {
    pub(super) path: PathBuf,
    pub(super) name: Option<String>,
    pub(super) features: Vec<String>,
    pub(super) preferred: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) optional: bool,
    pub(super) host_api: bool,
    pub(super) flags: Vec<String>,
    pub(super) defines: Vec<String>,
}

impl Source {
    /// A source with no settings yet.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let (features, preferred, excluded, flags, defines) = Default::default();
        Self {
            path: path.as_ref().to_owned(),
            name: None,
            features,
            preferred,
            excluded,
            optional: false,
            host_api: true,
            flags,
            defines,
        }
    }

    /// Names its module, instead of its stem. With this, one file can be built several ways.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.name = Some(name.as_ref().to_owned());
        self
    }

    /// Declares that it uses a feature, such as `wgmma` or `tma`.
    ///
    /// It is built for the targets that have the feature, each with the suffix that this needs.
    pub fn requires(mut self, feature: impl AsRef<str>) -> Self {
        self.features.push(feature.as_ref().to_owned());
        self
    }

    /// Declares that it has a fast path under `#if CUBUILD_HAS(feature)`, and a fallback.
    ///
    /// It is built for every target, with a suffix where that gives the feature: `80;90;120` with
    /// `wgmma` is 80, 90a and 120.
    pub fn prefers(mut self, feature: impl AsRef<str>) -> Self {
        self.preferred.push(feature.as_ref().to_owned());
        self
    }

    /// Takes files out of this pattern alone. See [`Build::exclude`](crate::Build::exclude).
    pub fn exclude(mut self, pattern: impl AsRef<Path>) -> Self {
        self.excluded.push(pattern.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Skips it, rather than failing, when no target has its features.
    ///
    /// If it is built, Rust sees `cfg(cubuild_built = "NAME")` and C++ sees `CUBUILD_BUILT_NAME` as 1.
    pub fn optional(mut self) -> Self {
        self.optional = true;
        self
    }

    /// With `false`, its `extern "C"` functions are left out of a static library's declarations.
    pub fn host_api(mut self, declare: bool) -> Self {
        self.host_api = declare;
        self
    }

    /// Adds an nvcc flag for this source.
    pub fn flag(mut self, flag: impl AsRef<str>) -> Self {
        self.flags.push(flag.as_ref().to_owned());
        self
    }

    /// Defines a macro for this source.
    pub fn define<'a>(mut self, name: &str, value: impl Into<Option<&'a str>>) -> Self {
        self.defines.push(define(name, value.into()));
        self
    }
}

pub(super) fn define(name: &str, value: Option<&str>) -> String {
    value.map_or_else(|| name.to_owned(), |value| format!("{name}={value}"))
}
