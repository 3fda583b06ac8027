//! Why a pass does not know a name that the source plainly declares.

use super::difference::{Difference, Spot};
use super::draft::{self, Draft};
use super::examine::Pass;
use super::finding::{Finding, FindingKind, Place};
use super::guards::{Guard, Guards, Project};
use crate::abi::cxx::{Lexer, Outline, TranslationUnit, is_whole_word};
use crate::util::collect::CollectVec;
use crate::util::markers::each_marker;
use crate::util::sort;
use crate::util::text::truncate;

/// Errors that quote the unknown name, with how many quoted texts come before it.
const QUOTING: [(&str, usize); 7] = [
    (" has no member ", 1),
    (" is undefined", 0),
    (" was not declared", 0),
    (" has not been declared", 0),
    (" is not a member of ", 0),
    (" undeclared identifier", 0),
    (": identifier not found", 0),
];
/// Errors that an unknown name can cause, and that leave it to be found on the line.
const VAGUE: [&str; 8] = [
    "must be a class or namespace name",
    "is not a template",
    "incomplete type",
    "incomplete class type",
    "not a class or struct name",
    "is not a type name",
    "is not a nonstatic data member",
    "no instance of ",
];
const MAX_ERRORS: usize = 20;

/// The guards that keep from the pass that `failed` the names which its errors are about.
pub fn hidden_names(
    output: &str,
    failed: Pass,
    others: &[Pass],
    project: &dyn Project,
) -> Vec<Finding> {
    let units: Vec<&TranslationUnit> =
        [&failed].into_iter().chain(others).map(|pass| pass.unit).collect_vec();
    let guards = Guards::read(&units, project);
    let differences: Vec<_> =
        others.iter().map(|other| Difference::between(other.unit, failed.unit)).collect_vec();
    let mut drafts = Vec::new();
    for Suspects { used, names, is_quoted } in
        output.lines().filter_map(|line| suspects(line, &guards)).take(MAX_ERRORS)
    {
        let found = names.iter().find_map(|name| {
            let declared = others.iter().zip(&differences).find_map(|(other, difference)| {
                let spot = declaration(difference, name, is_quoted)
                    .or_else(|| inclusion(difference, name))?;
                Some((
                    guards.explain(difference, spot)?,
                    Place::new((spot.file, spot.line)),
                    other.name,
                ))
            });
            Some((name, declared.or_else(|| definition(&guards, name))?))
        });
        let Some((name, (guard, effect, seen_by))) = found else { continue };
        let needs = used.map(|place| format!(", which needs it at {place}")).unwrap_or_default();
        let message = format!(
            "`{}` is declared in {seen_by}, but hidden from {}{needs}",
            truncate(name),
            failed.name
        );
        drafts.push(Draft::new(FindingKind::HiddenName, name, message, Some(guard), effect));
    }
    draft::join(&drafts, &guards)
}

/// Whether any of the errors in `output` could come from a hidden name.
pub fn may_be_hidden(output: &str) -> bool {
    QUOTING.iter().map(|(words, _)| words).chain(&VAGUE).any(|words| output.contains(words))
}

/// The names that an error may be about.
struct Suspects {
    /// Where the error is, if that is in the project.
    used: Option<Place>,
    names: Vec<String>,
    /// The error gives the name itself.
    is_quoted: bool,
}

fn suspects(line: &str, guards: &Guards) -> Option<Suspects> {
    let (place, message) = line.split_once(": error")?;
    let place = place.strip_suffix(')').and_then(|place| place.rsplit_once('('));
    let place = place.and_then(|(file, line)| Some(Place::new((file, line.parse().ok()?))));
    let source = place.as_ref().and_then(|place| guards.sources.get(&place.file));
    let names = |text: &str| {
        Lexer::new(text)
            .filter(|token| token.is_name())
            .map(|token| token.text.to_owned())
            .collect_vec()
    };
    let quoting = QUOTING.iter().find(|(words, _)| message.contains(words));
    let names = match quoting {
        Some((_, before)) => {
            let mut quoted = message.split(['"', '\'', '‘', '’']).skip(1).step_by(2);
            // `the global scope has no member "x"` quotes one text only.
            names(quoted.clone().nth(*before).or(quoted.next())?).pop().into_iter().collect_vec()
        }
        None if VAGUE.iter().any(|words| message.contains(words)) => {
            let line = source?.line(place.as_ref()?.line);
            let mut names = names(line);
            if message.contains("followed by \"::\"") {
                let tokens: Vec<_> = Lexer::new(line).map(|token| token.text).collect_vec();
                sort::by_key(&mut names, |name| {
                    !tokens.windows(2).any(|pair| pair == [name, "::"])
                });
            }
            names
        }
        None => return None,
    };
    Some(Suspects { used: place.filter(|_| source.is_some()), names, is_quoted: quoting.is_some() })
}

/// Where the first side declares `name` and the second does not. Any function can have a local
/// variable of that name, so those count only if the error `is_quoted`.
fn declaration<'a>(difference: &Difference<'a>, name: &str, is_quoted: bool) -> Option<Spot<'a>> {
    let [seeing, blind] = difference.units.map(|unit| &unit.outline);
    let hidden = seeing.named(name).iter().map(|index| &seeing.items[*index]).filter(|item| {
        let others = difference.counterparts(0, item);
        let own = seeing.named(name).iter().map(|index| &seeing.items[*index]);
        let own = own.filter(|each| each.scope == item.scope);
        let own = own.filter(|each| seeing.owner(each) == seeing.owner(item));
        if item.is_class() {
            others.iter().all(|other| !other.is_class() && !other.head.alias)
        } else {
            // No name is unknown for want of a constructor.
            others.len() < own.count() && !(is_quoted && seeing.owner(item) == Some(name))
        }
    });
    let tokens = hidden.filter_map(|item| {
        item.tokens.clone().chain(item.trailer.clone()).find(|at| seeing.text(*at) == name)
    });
    // Namespaces and local variables are no items.
    let is_item = !seeing.named(name).is_empty() || !blind.named(name).is_empty();
    let is_declared = |at: usize| match is_quoted {
        true => is_declared_at(seeing, at),
        false => {
            matches!(seeing.text(at.wrapping_sub(1)), "namespace" | "struct" | "class" | "using")
        }
    };
    let first_use = (0..seeing.tokens.len())
        .find(|at| !is_item && seeing.text(*at) == name && is_declared(*at));
    tokens.chain(first_use).find_map(|at| difference.spot(0, at))
}

fn is_declared_at(outline: &Outline, at: usize) -> bool {
    let before = at.checked_sub(1).map(|before| &outline.tokens[before]);
    before.is_some_and(|before| {
        before.is_word() && before.text != "return" || matches!(before.text, "*" | "&" | ">")
    })
}

/// The project's `#include` through which only the first side gets a header that has `name`.
fn inclusion<'a>(difference: &Difference<'a>, name: &str) -> Option<Spot<'a>> {
    let [seeing, blind] = difference.units;
    let is_read = |file: &str| blind.preprocessed.files.iter().any(|each| each.name == file);
    let unread =
        || seeing.preprocessed.files.iter().filter(|file| !file.own && !is_read(&file.name));
    let by_name = unread().find(|file| file.name.rsplit(['/', '\\']).next() == Some(name));
    let by_text = || {
        unread().next()?;
        let text = seeing.preprocessed.text;
        let mut markers = Vec::new();
        each_marker(text.as_bytes(), |marker| markers.push(marker));
        let places =
            text.match_indices(name).filter(|(at, _)| is_whole_word(text, *at, name.len()));
        places.take(MAX_ERRORS).find_map(|(at, _)| {
            let path =
                markers[..markers.partition_point(|marker| marker.start < at)].last()?.path();
            unread().find(|file| file.name == path)
        })
    };
    let mut place = seeing.includer(&by_name.or_else(by_text)?.name)?;
    while !seeing.lines.contains_key(place.0) {
        place = seeing.includer(place.0)?;
    }
    Some(Spot { file: place.0, line: place.1, token: None })
}

/// The guard around a macro. Had the pass seen it, no error could name it.
fn definition(guards: &Guards, name: &str) -> Option<(Guard, Place, &'static str)> {
    let guarded =
        |place: Place| Some((guards.around(&place.file, place.line)?, place, "some passes"));
    guards.definitions_of(name).into_iter().find_map(guarded)
}
