//! Folders that differ between builds of the same code. The cache holds stand-ins for them, as
//! ccache does for its base directory.

use std::borrow::Cow;
use std::path::{Path, is_separator};

use crate::util::bytes::{contains, find_byte, replace};
use crate::util::collect::CollectVec;
use crate::util::markers::each_marker;
use crate::util::{paths, sort};

/// How each stand-in starts.
pub const STAND_IN: &str = "/@cubuild/";

/// The folders whose names a result depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathDependence {
    None,
    Checkout,
    CheckoutAndOutDir,
}

impl PathDependence {
    pub const ALL: [Self; 3] = [Self::None, Self::Checkout, Self::CheckoutAndOutDir];
}

#[derive(Clone, Debug)]
struct Root {
    real: String,
    stand_in: String,
    /// What a result that spells it out depends on.
    dependence: PathDependence,
}

#[cfg(not(windows))]
impl Root {
    fn hide(&self, text: String) -> String {
        swap(text, &self.real, &self.stand_in)
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        contains(bytes, self.real.as_bytes())
    }
}

#[cfg(windows)]
impl Root {
    fn hide(&self, mut text: String) -> String {
        while let Some(place) = paths::find_spelled(text.as_bytes(), &self.real) {
            text.replace_range(place, &self.stand_in);
        }
        text
    }

    /// Each tool has its own encoding for letters outside ASCII.
    fn is_in(&self, bytes: &[u8]) -> bool {
        !self.real.is_ascii() || paths::find_spelled(bytes, &self.real).is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub struct PathMap(Vec<Root>);

impl PathMap {
    /// Adds a folder. One that a C string would escape is left as it is, and so stays in keys.
    /// On Windows, every spelling of it is found.
    #[must_use]
    pub fn with(mut self, name: &str, folder: Option<&Path>, dependence: PathDependence) -> Self {
        let usable = |real: &&str| match cfg!(windows) {
            true => Path::new(real).is_absolute(),
            false => real.len() > 1 && !real.contains(['"', '\\', '\n']),
        };
        if let Some(real) = folder.and_then(Path::to_str).filter(usable) {
            self.0.push(Root {
                // `subst` makes a drive of a checkout.
                real: real.trim_end_matches(|c| cfg!(windows) && is_separator(c)).to_owned(),
                stand_in: format!("{STAND_IN}{name}"),
                dependence,
            });
            // `OUT_DIR` is usually inside the checkout.
            sort::by_key(&mut self.0, |root| std::cmp::Reverse(root.real.len()));
        }
        self
    }

    /// An argument, a path or a message without the folders.
    pub fn normalize(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, root| root.hide(text))
    }

    /// Undoes [`normalize`](Self::normalize).
    pub fn restore(&self, text: &str) -> String {
        if find_byte(text.as_bytes(), b'@', 0).is_none() {
            return text.to_owned();
        }
        self.0.iter().fold(text.to_owned(), |text, root| swap(text, &root.stand_in, &root.real))
    }

    /// Source text whose line markers are without the folders.
    pub fn normalize_markers<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        swap_in_markers(text, self.0.iter().map(|root| (&root.real, &root.stand_in)))
    }

    /// Undoes [`normalize_markers`](Self::normalize_markers).
    pub fn restore_markers<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        swap_in_markers(text, self.0.iter().map(|root| (&root.stand_in, &root.real)))
    }

    /// Source text without the folders, in its strings too. Only UTF-8 can have them there.
    pub fn normalize_text<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        match str::from_utf8(text) {
            Ok(_) => swap_in_text(text, self.0.iter().map(|root| (&root.real, &root.stand_in))),
            Err(_) => self.normalize_markers(text),
        }
    }

    /// Undoes [`normalize_text`](Self::normalize_text).
    pub fn restore_text<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        match str::from_utf8(text) {
            Ok(_) => swap_in_text(text, self.0.iter().map(|root| (&root.stand_in, &root.real))),
            Err(_) => self.restore_markers(text),
        }
    }

    /// What `bytes` depend on because they spell out a folder.
    pub fn dependence_of(&self, bytes: &[u8]) -> PathDependence {
        let named = |root: &&Root| root.dependence > PathDependence::None && root.is_in(bytes);
        self.0
            .iter()
            .filter(named)
            .map(|root| root.dependence)
            .max()
            .unwrap_or(PathDependence::None)
    }

    /// The real folders that a result with this dependence is good for.
    pub fn spell(&self, dependence: PathDependence) -> String {
        let named = self
            .0
            .iter()
            .filter(|root| root.dependence > PathDependence::None && root.dependence <= dependence);
        named.map(|root| format!("{}={};", root.stand_in, root.real)).collect()
    }
}

fn swap(text: String, from: &str, to: &str) -> String {
    if text.len() >= from.len() && text.contains(from) { text.replace(from, to) } else { text }
}

fn swap_in_text<'a, 'r>(
    text: &'a [u8],
    pairs: impl Iterator<Item = (&'r String, &'r String)>,
) -> Cow<'a, [u8]> {
    pairs.fold(text.into(), |text, (from, to)| {
        replace(&text, from.as_bytes(), to.as_bytes()).map_or(text, Cow::Owned)
    })
}

fn swap_in_markers<'a, 'r>(
    text: &'a [u8],
    pairs: impl Iterator<Item = (&'r String, &'r String)>,
) -> Cow<'a, [u8]> {
    let pairs: Vec<(&String, &String)> = pairs.collect_vec();
    // Most texts name none of the folders, and this is far quicker than reading every marker.
    if !cfg!(windows) && !pairs.iter().any(|(from, _)| contains(text, from.as_bytes())) {
        return Cow::Borrowed(text);
    }
    let (mut swapped, mut copied) = (Vec::with_capacity(text.len()), 0);
    each_marker(text, |marker| {
        let length = |from: &str| match cfg!(windows) {
            true => paths::spelled_length(marker.rest, from),
            false => marker.rest.starts_with(from.as_bytes()).then_some(from.len()),
        };
        if let Some((length, to)) = pairs.iter().find_map(|(from, to)| Some((length(from)?, *to))) {
            let to = if cfg!(windows) { &to.replace('\\', r"\\") } else { to };
            swapped.extend_from_slice(&text[copied..marker.start]);
            swapped.extend_from_slice(to.as_bytes());
            copied = marker.start + length;
        }
    });
    swapped.extend_from_slice(&text[copied..]);
    Cow::Owned(swapped)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn paths(checkout: &str) -> PathMap {
        let out = Path::new(checkout).join("target/out");
        let paths =
            PathMap::default().with("checkout", Some(checkout.as_ref()), PathDependence::Checkout);
        paths.with("out", Some(&out), PathDependence::CheckoutAndOutDir)
    }

    #[test]
    fn markers_move_to_another_checkout_and_other_text_does_not() {
        let text = b"# 1 \"/one/a.h\" 1\n#line 2 \"/one/target/out/b.h\"\nchar *f = \"/one/a.h\";";
        let hidden = paths("/one").normalize_markers(text);
        assert_eq!(paths("/one").dependence_of(&hidden), PathDependence::Checkout);
        let moved = paths("/two").restore_markers(&hidden);
        assert_eq!(
            &*moved,
            b"# 1 \"/two/a.h\" 1\n#line 2 \"/two/target/out/b.h\"\nchar *f = \"/one/a.h\";"
        );
    }
}
