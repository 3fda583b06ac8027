//! Settings from `[package.metadata.cubuild]`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::git::git_dependency;
use super::settings::Settings;
use super::source::{Source, define};
use crate::abi::check::Check;
use crate::abi::launch::Binding;
use crate::cargo::Cudart;
use crate::detect::{Facts, System};
use crate::error::{Error, Result};
use crate::generate::constant::Constant;
use crate::util::packaged;
use crate::util::text::{join, nearest, truncate};

type Value<'a> = Spanned<DeValue<'a>>;
type Setter<T> = fn(&Manifest<'_>, &mut T, &Value<'_>) -> Result<()>;

const BUILD_KEYS: &[(&str, Setter<Settings>)] = &[
    ("files", |r, build, v| r.sources(v).map(|sources| build.sources.extend(sources))),
    ("exclude", |r, build, v| r.texts(v).map(|patterns| build.excluded = patterns)),
    ("git-dependencies", |r, build, v| {
        r.items(v).into_iter().try_for_each(|item| r.git_dependency(build, item))
    }),
    ("include", |r, build, v| {
        r.texts(v).map(|folders| build.includes.extend(folders.iter().map(PathBuf::from)))
    }),
    ("defines", |r, build, v| r.defines(v).map(|defines| build.defines = defines)),
    ("constants", |r, build, v| r.constants(v).map(|constants| build.constants = constants)),
    ("flags", |r, build, v| r.texts(v).map(|flags| build.flags = flags)),
    ("host-flags", |r, build, v| r.texts(v).map(|flags| build.host_flags = flags)),
    ("std", |r, build, v| r.text(v).map(|text| build.std = Some(text))),
    ("archs", |r, build, v| r.texts(v).map(|list| build.archs = Some(list.join(";")))),
    ("archs-variable", |r, build, v| r.text(v).map(|name| build.archs_variable = Some(name))),
    ("min-arch", |r, build, v| r.capability(v).map(|number| build.min_arch = Some(number))),
    ("cuda", |r, build, v| r.text(v).map(|text| build.cuda = Some(text))),
    ("requires", |r, build, v| r.texts(v).map(|features| build.features = features)),
    ("prefers", |r, build, v| r.texts(v).map(|features| build.preferred = features)),
    ("rdc", |r, build, v| r.switch(v).map(|on| build.rdc = on)),
    ("lto", |r, build, v| r.switch(v).map(|on| build.lto = on)),
    ("device-debug", |r, build, v| r.switch(v).map(|on| build.device_debug = on)),
    ("cudart", |r, build, v| {
        let choices =
            [("static", Cudart::Static), ("shared", Cudart::Shared), ("none", Cudart::None)];
        r.choice(v, &choices).map(|cudart| build.cudart = cudart)
    }),
    ("link", |r, build, v| r.texts(v).map(|libraries| build.libraries.extend(libraries))),
    ("link-lazily", |r, build, v| {
        build.lazy_libraries = r.texts(v)?;
        r.texts(v).map(|libraries| build.libraries.extend(libraries))
    }),
    ("compress", |r, build, v| r.switch(v).map(|on| build.compress = Some(on))),
    ("whole-archive", |r, build, v| r.switch(v).map(|on| build.whole_archive = on)),
    ("rpath", |r, build, v| r.switch(v).map(|on| build.no_rpath = !on)),
    ("export-headers", |r, build, v| {
        r.texts(v).map(|paths| build.exported.extend(paths.iter().map(PathBuf::from)))
    }),
    ("compile-commands", |r, build, v| {
        r.text(v).map(|path| build.compile_commands = Some(path.into()))
    }),
    ("resource-usage", |r, build, v| r.switch(v).map(|on| build.resource_usage = on)),
    ("check", |r, build, v| r.choice(v, &Check::NAMES).map(|check| build.check = check)),
    ("allow", |r, build, v| {
        r.table(v)?.iter().try_for_each(|(kind, patterns)| {
            let pair = |pattern| (kind.get_ref().to_string(), pattern);
            r.texts(patterns).map(|all| build.allowed.extend(all.into_iter().map(pair)))
        })
    }),
    ("host-api", |r, build, v| r.switch(v).map(|on| build.no_host_api = !on)),
    ("host-rust-types", |r, build, v| {
        r.table(v)?.iter().try_for_each(|(cpp, rust)| {
            r.text(rust).map(|rust| build.host_rust_types.0.push((cpp.get_ref().to_string(), rust)))
        })
    }),
    ("launchers", |r, build, v| {
        let choices = [("cudarc", Binding::Cudarc), ("cust", Binding::Cust)];
        r.choice(v, &choices).map(|binding| build.binding = Some(binding))
    }),
    ("rust-types", |r, build, v| {
        let mut pairs = r.table(v)?.iter();
        pairs.try_for_each(|(cpp, rust)| {
            r.text(rust).map(|rust| build.rust_types.0.push((cpp.get_ref().to_string(), rust)))
        })
    }),
    ("signatures", |r, build, v| r.text(v).map(|path| build.signatures = Some(path.into()))),
    ("prebuilt", |r, build, v| r.text(v).map(|folder| build.prebuilt = Some(folder.into()))),
    ("toolkit-optional", |r, build, v| r.switch(v).map(|on| build.toolkit_optional = on)),
];

const SOURCE_KEYS: &[(&str, Setter<Source>)] = &[
    ("path", |r, source, v| r.text(v).map(|path| source.path = path.into())),
    ("name", |r, source, v| r.text(v).map(|name| source.name = Some(name))),
    ("requires", |r, source, v| r.texts(v).map(|features| source.features = features)),
    ("prefers", |r, source, v| r.texts(v).map(|features| source.preferred = features)),
    ("exclude", |r, source, v| r.texts(v).map(|patterns| source.excluded = patterns)),
    ("optional", |r, source, v| r.switch(v).map(|on| source.optional = on)),
    ("host-api", |r, source, v| r.switch(v).map(|on| source.host_api = on)),
    ("flags", |r, source, v| r.texts(v).map(|flags| source.flags = flags)),
    ("defines", |r, source, v| r.defines(v).map(|defines| source.defines = defines)),
];

/// A repository, and what the build takes from its checkout.
#[derive(Default)]
struct GitDependency {
    url: String,
    commit: String,
    includes: Vec<String>,
    sources: Vec<Source>,
}

const GIT_KEYS: &[(&str, Setter<GitDependency>)] = &[
    ("url", |r, git, v| r.text(v).map(|url| git.url = url)),
    ("commit", |r, git, v| r.text(v).map(|commit| git.commit = commit)),
    ("include", |r, git, v| r.texts(v).map(|folders| git.includes = folders)),
    ("files", |r, git, v| r.sources(v).map(|sources| git.sources = sources)),
];

/// The manifest of the package whose script is running.
pub(super) fn own_path() -> Result<PathBuf> {
    let path = Facts::begin(&System)?.cargo.manifest;
    path.ok_or_else(|| Error::new("CARGO_MANIFEST_DIR is not set").hint("call it from `build.rs`"))
}

pub(super) fn read(path: &Path) -> Result<Settings> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, &cause))?;
    // `cargo package` respells numbers, and to C `0xFFFF0000` and `4294901760` differ in type.
    let typed = std::fs::read_to_string(path.with_extension("toml.orig")).unwrap_or_default();
    let (own, original) = (Manifest { path, text: &text }, Manifest { path, text: &typed });
    let is_respelled = packaged::root_of(path).is_some()
        && own.values().ok().zip(original.values().ok()).is_some_and(|(a, b)| is_same(&a, &b));
    let settings = if is_respelled { original } else { own }.settings()?;
    Ok(Settings { manifest: Some(path.to_owned()), ..settings })
}

/// Whether two values are equal, however their numbers are spelled.
fn is_same(a: &Value<'_>, b: &Value<'_>) -> bool {
    match (a.get_ref(), b.get_ref()) {
        (DeValue::Table(a), DeValue::Table(b)) => {
            let is_in_both = |(key, a)| b.get::<Spanned<_>>(key).is_some_and(|b| is_same(a, b));
            a.len() == b.len() && a.iter().all(is_in_both)
        }
        (DeValue::Array(a), DeValue::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| is_same(a, b))
        }
        (DeValue::Integer(a), DeValue::Integer(b)) => {
            i128::from_str_radix(a.as_str(), a.radix())
                == i128::from_str_radix(b.as_str(), b.radix())
        }
        (DeValue::Float(a), DeValue::Float(b)) => a.as_str().parse::<f64>() == b.as_str().parse(),
        (DeValue::String(a), DeValue::String(b)) => a == b,
        (DeValue::Boolean(a), DeValue::Boolean(b)) => a == b,
        _ => false,
    }
}

struct Manifest<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Manifest<'_> {
    fn settings(&self) -> Result<Settings> {
        self.fill(Settings::default(), self.table(&self.values()?)?, BUILD_KEYS)
    }

    /// What stands under `package.metadata.cubuild`.
    fn values(&self) -> Result<Value<'_>> {
        let root = DeTable::parse(self.text)
            .map_err(|cause| self.error(cause.span().unwrap_or_default(), cause.message()))?;
        let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
        let mut value = &root;
        for key in ["package", "metadata", "cubuild"] {
            value = self.table(value)?.get(key).ok_or_else(|| {
                Error::new(format!("`{}` has no [package.metadata.cubuild]", self.path.display()))
                    .hint("add that table, with `files = [\"kernels/name.cu\"]` in it")
            })?;
        }
        Ok(value.clone())
    }

    fn error(&self, span: Range<usize>, message: &str) -> Error {
        let line =
            self.text.as_bytes().iter().take(span.start).filter(|byte| **byte == b'\n').count() + 1;
        Error::new(message).detail("at", format!("{}:{line}", self.path.display()))
    }

    fn expected(&self, value: &Value<'_>, what: &str) -> Error {
        let typed = truncate(self.text.get(value.span()).unwrap_or_default());
        self.error(value.span(), &format!("`{typed}` is not {what}"))
    }

    fn fill<T>(&self, mut filled: T, table: &DeTable<'_>, keys: &[(&str, Setter<T>)]) -> Result<T> {
        for (key, value) in table {
            let typed: &str = key.get_ref();
            // The setters are spelled with `_`, and Cargo's keys with `-`.
            let Some((name, set)) = keys.iter().find(|(name, _)| *name == typed.replace('_', "-"))
            else {
                let error = self.error(
                    key.span(),
                    &format!("`{}` is not a key that cubuild knows", truncate(typed)),
                );
                let names = || keys.iter().map(|(name, _)| *name);
                return Err(match nearest(typed, names()) {
                    Some(name) => error.hint(format!("did you mean `{name}`?")),
                    None => error.hint(format!("the keys are {}", join(names(), ", "))),
                });
            };
            if *name != typed && table.contains_key(*name) {
                return Err(self.error(key.span(), &format!("`{name}` is set twice")));
            }
            set(self, &mut filled, value)?;
        }
        Ok(filled)
    }

    fn table<'v, 'i>(&self, value: &'v Value<'i>) -> Result<&'v DeTable<'i>> {
        value.get_ref().as_table().ok_or_else(|| self.expected(value, "a table"))
    }

    /// A string, or a number as it was typed: `8.0` and `12.10` keep their digits.
    fn text(&self, value: &Value<'_>) -> Result<String> {
        match value.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(_) | DeValue::Float(_) => {
                Ok(self.text.get(value.span()).unwrap_or_default().replace('_', ""))
            }
            _ => Err(self.expected(value, "text")),
        }
    }

    /// An array's items. A lone value is a list of one.
    fn items<'v, 'i>(&self, value: &'v Value<'i>) -> Vec<&'v Value<'i>> {
        value.get_ref().as_array().map_or_else(|| vec![value], |items| items.iter().collect())
    }

    fn texts(&self, value: &Value<'_>) -> Result<Vec<String>> {
        self.items(value).into_iter().map(|item| self.text(item)).collect()
    }

    fn switch(&self, value: &Value<'_>) -> Result<bool> {
        value.get_ref().as_bool().ok_or_else(|| self.expected(value, "`true` or `false`"))
    }

    fn choice<T: Copy>(&self, value: &Value<'_>, choices: &[(&str, T)]) -> Result<T> {
        let typed = self.text(value)?;
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()));
        let names = || join(choices.iter().map(|(name, _)| format!("`{name}`")), ", ");
        chosen
            .map(|(_, choice)| *choice)
            .ok_or_else(|| self.expected(value, &format!("one of {}", names())))
    }

    fn capability(&self, value: &Value<'_>) -> Result<u32> {
        let capability: Result<crate::Capability> = self.text(value)?.parse();
        capability
            .map(|capability| capability.number())
            .map_err(|_| self.expected(value, "a compute capability, like 80"))
    }

    fn sources(&self, value: &Value<'_>) -> Result<Vec<Source>> {
        let source = |item: &Value<'_>| match item.get_ref().as_table() {
            Some(table) if table.contains_key("path") => {
                self.fill(Source::new(""), table, SOURCE_KEYS)
            }
            Some(table) => self
                .fill(Source::new(""), table, SOURCE_KEYS)
                .and(Err(self.error(item.span(), "this file has no `path`"))),
            None => self.text(item).map(Source::new),
        };
        self.items(value).into_iter().map(source).collect()
    }

    fn git_dependency(&self, build: &mut Settings, value: &Value<'_>) -> Result<()> {
        let git = self.fill(GitDependency::default(), self.table(value)?, GIT_KEYS)?;
        if git.url.is_empty() || git.commit.is_empty() {
            return Err(self.error(value.span(), "a git dependency needs `url` and `commit`"));
        }
        let checkout = git_dependency(&git.url, &git.commit)?;
        build.includes.extend(git.includes.iter().map(|folder| checkout.join(folder)));
        let inside = |source: Source| Source { path: checkout.join(&source.path), ..source };
        build.sources.extend(git.sources.into_iter().map(inside));
        Ok(())
    }

    /// `{ A = 1, B = true }`, or `["A=1", "B"]`.
    fn defines(&self, value: &Value<'_>) -> Result<Vec<String>> {
        let Some(table) = value.get_ref().as_table() else { return self.texts(value) };
        let one = |(name, value): (&Spanned<std::borrow::Cow<'_, str>>, &Value<'_>)| match value
            .get_ref()
            .as_bool()
        {
            Some(on) => on.then(|| Ok(define(name.get_ref(), None))),
            None => Some(self.text(value).map(|text| define(name.get_ref(), Some(&text)))),
        };
        table.iter().filter_map(one).collect()
    }

    fn constants(&self, value: &Value<'_>) -> Result<Vec<(String, Constant)>> {
        let named = self.table(value)?.iter();
        named.map(|(name, value)| Ok((name.get_ref().to_string(), self.constant(value)?))).collect()
    }

    /// A bare value has the type that Rust would give it. `{ u32 = 64 }` names one.
    fn constant(&self, value: &Value<'_>) -> Result<Constant> {
        let (ty, value) = match value.get_ref().as_table() {
            None => (None, value),
            Some(table) => match table.iter().collect::<Vec<_>>()[..] {
                [(ty, value)] => (Some(&**ty.get_ref()), value),
                _ => return Err(self.expected(value, "a typed value, like `{ u32 = 64 }`")),
            },
        };
        let float = || self.text(value).ok()?.parse::<f64>().ok();
        let constant = match (value.get_ref(), ty) {
            (DeValue::Boolean(on), None | Some("bool")) => Some((*on).into()),
            (DeValue::String(text), None | Some("str")) => Some((**text).into()),
            (DeValue::Float(_), None) | (DeValue::Float(_) | DeValue::Integer(_), Some("f64")) => {
                float().map(Constant::from)
            }
            (DeValue::Float(_) | DeValue::Integer(_), Some("f32")) => {
                self.text(value)?.parse::<f32>().ok().map(Constant::from)
            }
            (DeValue::Integer(integer), ty) => {
                i128::from_str_radix(integer.as_str(), integer.radix())
                    .ok()
                    .and_then(|n| Constant::integer(n, ty.unwrap_or("i32")))
            }
            // TOML's integers end at 2^63 - 1, and Cargo refuses larger ones.
            (DeValue::String(text), Some(ty)) => {
                let digits = text.replace('_', "");
                let number = digits
                    .strip_prefix("0x")
                    .map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16));
                number.ok().and_then(|number| Constant::integer(number, ty))
            }
            _ => None,
        };
        constant.ok_or_else(|| {
            self.expected(value, &format!("a value of type `{}`", truncate(ty.unwrap_or("i32"))))
                .hint("name a type that holds it, like `{ u64 = 4294967296 }`: u8 to u64, i8 to i64, usize, isize, f32 or f64")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(settings: &str) -> Result<Settings> {
        let text = format!(
            "\u{feff}[package]\r\nname = \"a\"\r\n[package.metadata.cubuild]\r\n{settings}"
        );
        Manifest { path: Path::new("Cargo.toml"), text: &text }.settings()
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let build = read(
            "files = ['a.cu', { path = 'b.cu', requires = 'wgmma', optional = true }]\narchs = [8.0, 90, '120f']\nmin_arch = 7.5\n\
             defines = { A = 1, B = true, C = false, D = 'x,y' }\n\
             constants = { N = 3, P = { u64 = '0xffff_ffff_0000_0001' }, F = { f32 = 0.1 }, S = 'é' }",
        )
        .unwrap();
        assert_eq!(
            build.sources,
            [Source::new("a.cu"), Source::new("b.cu").requires("wgmma").optional()]
        );
        assert_eq!((build.archs.unwrap().as_str(), build.min_arch), ("8.0;90;120f", Some(75)));
        assert_eq!(build.defines, ["A=1", "B", "D=x,y"]);
        let values: Vec<Constant> = build.constants.into_iter().map(|(_, value)| value).collect();
        assert_eq!(values, [0.1f32.into(), 3.into(), 0xffff_ffff_0000_0001u64.into(), "é".into()]);
    }

    #[test]
    fn a_packaged_crate_keeps_its_numbers_as_they_were_typed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Cargo.toml");
        let table =
            "[package.metadata.cubuild]\ncuda = 12.10\ndefines = { A = 0xFFFF0000, B = 1.50 }";
        std::fs::write(folder.path().join("Cargo.toml.orig"), table).unwrap();
        let packaged = |a: &str| {
            let text = format!(
                "# THIS FILE IS AUTOMATICALLY GENERATED BY CARGO\n[package.metadata.cubuild]\ncuda = 12.1\n\
                 [package.metadata.cubuild.defines]\nB = 1.5\nA = {a}"
            );
            std::fs::write(&path, text).unwrap();
            let settings = super::read(&path).unwrap();
            format!("{} {}", settings.cuda.unwrap(), settings.defines.join(" "))
        };
        assert_eq!(packaged("4294901760"), "12.10 A=0xFFFF0000 B=1.50");
        // A patch to the packaged manifest counts.
        assert_eq!(packaged("7"), "12.1 A=7 B=1.5");
    }

    #[test]
    fn mistakes_name_their_line() {
        for (settings, expected) in [
            ("std = 17\nflgas = []", "Cargo.toml:5\n  hint: did you mean `flags`?"),
            (
                "files = [{ path = 'a.cu', optinal = true }]",
                "Cargo.toml:4\n  hint: did you mean `optional`?",
            ),
            ("rdc = 'yes'", "`'yes'` is not `true` or `false`\n  at: Cargo.toml:4"),
            (
                "\nconstants.N = { u8 = 256 }",
                "`256` is not a value of type `u8`\n  at: Cargo.toml:5",
            ),
            ("min-arch = 80\nmin_arch = 90", "set twice"),
        ] {
            let error = read(settings).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
