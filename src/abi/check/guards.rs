//! From a line that differs between two passes to the `#if` that makes it differ.
//!
//! This is the only place that reads the sources as they were written.

use std::cell::RefCell;
use std::collections::HashMap;

use super::condition::{self, Asks, Tells};
use super::difference::{Difference, Spot};
use super::finding::{FindingKind, Place};
use crate::abi::cxx::{Conditional, SourceFile, TranslationUnit, words};
use crate::util::collect::CollectVec;
use crate::util::sort;

/// How far one macro is followed into others.
const MAX_DEPTH: usize = 32;
/// How many lines a macro's arguments are followed over.
const MAX_CALL_LINES: u32 = 40;

#[derive(Clone, Debug)]
pub struct Guard {
    pub place: Place,
    pub text: String,
    /// `None` if only the compiler's output shows that it depends on the pass.
    pub asks: Option<Asks>,
    /// It handles the host pass on purpose, as `!defined(__CUDA_ARCH__) || ...` does.
    pub names_host: bool,
    /// The guard behind a macro that this one tests.
    pub behind: Option<Box<Guard>>,
}

impl Guard {
    /// Itself, and the guards behind it.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |guard| guard.behind.as_deref())
    }
}

#[derive(Clone)]
struct Dependence {
    tells: Tells,
    guard: Option<Guard>,
}

/// What the check needs of the project beside the compiler's output.
pub trait Project {
    /// The text of a source file, by the name that the compiler used for it.
    fn read(&self, file: &str) -> Option<String>;
    /// Whether the crate's settings allow this kind of finding in that file.
    fn allows(&self, kind: FindingKind, file: &str) -> bool;
}

pub struct Guards<'a> {
    project: &'a dyn Project,
    pub sources: HashMap<String, SourceFile>,
    /// Where each macro is defined: a file, and an index into its macros.
    definitions: HashMap<String, Vec<(String, usize)>>,
    /// For a file that only some passes read, the line that includes it.
    includers: HashMap<String, Place>,
    known: RefCell<HashMap<String, Option<Dependence>>>,
}

impl<'a> Guards<'a> {
    pub fn read(units: &[&TranslationUnit], project: &'a dyn Project) -> Self {
        let mut sources = HashMap::new();
        let mut includers = HashMap::new();
        for unit in units {
            for file in unit.lines.keys() {
                if sources.contains_key(file) {
                    continue;
                }
                sources.insert(
                    file.clone(),
                    SourceFile::parse(&project.read(file).unwrap_or_default()),
                );
                if units.iter().any(|other| !other.lines.contains_key(file)) {
                    includers.extend(unit.includer(file).map(|at| (file.clone(), Place::new(at))));
                }
            }
        }
        let mut definitions: HashMap<_, Vec<_>> = HashMap::new();
        let mut in_order = sources.iter().collect_vec();
        sort::by_key(&mut in_order, |(file, _)| *file);
        for (file, source) in in_order {
            for (index, defined) in source.macros.iter().enumerate() {
                definitions.entry(defined.name.clone()).or_default().push((file.clone(), index));
            }
        }
        Self { project, sources, definitions, includers, known: RefCell::default() }
    }

    /// Why the two passes differ at `spot`.
    pub fn explain(&self, difference: &Difference, spot: Spot) -> Option<Guard> {
        let Spot { mut file, mut line, .. } = spot;
        let Some(blind) = difference.units.iter().position(|unit| !unit.saw(file, line, line))
        else {
            return self.behind_macros(spot);
        };
        let (blind, seeing) = (difference.units[blind], difference.units[1 - blind]);
        while !blind.lines.contains_key(file) {
            (file, line) = seeing.includer(file)?;
        }
        let around = self.sources.get(file)?.around(line);
        let skipped: Vec<_> =
            around.filter(|(_, branch)| !blind.saw(file, branch.line, branch.last)).collect_vec();
        let known = strongest(skipped.iter().filter_map(|(each, _)| self.guard(file, each, 0)));
        known.or_else(|| self.behind_macros(spot)).or_else(|| {
            let first = skipped.last()?.0.branches.first()?;
            let place = Place::new((file, first.line));
            Some(Guard { place, text: first.text(), asks: None, names_host: false, behind: None })
        })
    }

    /// For a line that only one pass sees, the guard behind a macro on it that gives the
    /// architecture's number or a value for each.
    pub fn value_at(&self, spot: Spot) -> Option<Guard> {
        // A macro that some passes merely lack has one value.
        let is_merely_guarded = |name: &str| match &self.definitions_of(name)[..] {
            [only] => self.around(&only.file, only.line).is_some(),
            _ => false,
        };
        self.behind_some_macros(spot, &|name| !is_merely_guarded(name))
            .filter(|guard| guard.asks == Some(Asks::Value))
    }

    /// The guard around a line, or around the `#include` of its file, going by the source alone.
    pub fn around(&self, file: &str, line: u32) -> Option<Guard> {
        self.around_within(file, line, 0)
    }

    /// Whether `name` is a macro that depends on the pass.
    pub fn dependent(&self, name: &str) -> bool {
        self.dependence(name, 0).is_some()
    }

    /// Where the macro `name` is defined.
    pub fn definitions_of(&self, name: &str) -> Vec<Place> {
        let each = self.definitions.get(name).into_iter().flatten();
        each.map(|(file, index)| Place::new((file, self.sources[file].macros[*index].line)))
            .collect_vec()
    }

    /// Whether a finding with this guard, which changes the line `effect`, is allowed.
    pub fn allows(&self, kind: FindingKind, guard: Option<&Guard>, effect: &Place) -> bool {
        self.project.allows(kind, &guard.map_or(effect, |guard| &guard.place).file)
            || self.allowed(guard, effect).contains(&kind.name())
    }

    /// The kinds that the comments at those places allow, as they are written.
    pub fn allowed(&self, guard: Option<&Guard>, effect: &Place) -> Vec<&str> {
        let places =
            guard.into_iter().flat_map(Guard::chain).map(|guard| &guard.place).chain([effect]);
        let comments = places
            .filter_map(|place| Some(self.sources.get(&place.file)?.comments_at(place.line)))
            .flatten();
        let lists = comments.filter_map(|comment| {
            let request = comment
                .split_once("cubuild:")
                .and_then(|(_, rest)| rest.trim_start().strip_prefix("allow"));
            Some(request?.trim_start().strip_prefix('(')?.split_once(')')?.0)
        });
        lists.flat_map(|kinds| kinds.split(',')).map(str::trim).collect_vec()
    }

    fn around_within(&self, file: &str, line: u32, depth: usize) -> Option<Guard> {
        let around = self.sources.get(file)?.around(line);
        strongest(around.filter_map(|(conditional, _)| self.guard(file, conditional, depth)))
            .or_else(|| {
                let includer = self.includers.get(file).filter(|_| depth < MAX_DEPTH)?;
                self.around_within(&includer.file, includer.line, depth + 1)
            })
    }

    /// `None` if no condition of `conditional` is known to depend on the pass.
    fn guard(&self, file: &str, conditional: &Conditional, depth: usize) -> Option<Guard> {
        let tells = |name: &str| Some(self.dependence(name, depth + 1)?.tells);
        let asking = conditional.branches.iter();
        let asking: Vec<_> = asking
            .filter_map(|branch| Some((branch, condition::asks(&branch.condition, tells)?)))
            .collect_vec();
        let (branch, (_, through)) = asking.first()?;
        let tests_definition = branch.keyword.ends_with("def")
            || words(&branch.condition).any(|word| word == "defined");
        let behind = self.dependence(through, depth + 1).and_then(|found| found.guard);
        Some(Guard {
            place: Place::new((file, branch.line)),
            text: branch.text(),
            asks: asking.iter().map(|(_, (asks, _))| *asks).max(),
            names_host: behind.as_ref().map_or(tests_definition, |behind| behind.names_host),
            behind: behind.map(Box::new),
        })
    }

    /// How the macro `name` depends on the pass, if it does.
    fn dependence(&self, name: &str, depth: usize) -> Option<Dependence> {
        if let Some(tells) = condition::builtin(name) {
            return Some(Dependence { tells, guard: None });
        }
        let definitions = self.definitions.get(name).filter(|_| depth < MAX_DEPTH)?;
        if let Some(known) = self.known.borrow().get(name) {
            return known.clone();
        }
        // `#ifndef X` often guards the definition of X itself.
        self.known.borrow_mut().insert(name.to_owned(), None);
        let mut found: Vec<Dependence> = Vec::new();
        for (file, index) in definitions {
            let defined = &self.sources[file].macros[*index];
            let guard = self.around_within(file, defined.line, depth);
            let asked = condition::asks(&defined.body, |name| {
                Some(self.dependence(name, depth + 1)?.tells)
            });
            if let Some((asks, through)) = asked {
                let inner = self.dependence(through, depth + 1)?;
                let is_alias = inner.tells == Tells::Number
                    && asks == Asks::Side
                    && !defined.body.contains(['>', '!', '=']);
                let tells = if is_alias { Tells::Number } else { Tells::Only(asks) };
                found.push(Dependence { tells, guard: inner.guard.or(guard.clone()) });
            }
            found.extend(guard.map(|guard| Dependence {
                tells: Tells::Only(guard.asks.unwrap_or(Asks::Side)),
                guard: Some(guard),
            }));
        }
        let rank = |each: &Dependence| match each.tells {
            Tells::Only(Asks::Value) => 0,
            Tells::Number => 1,
            Tells::Only(Asks::Side) => 2,
        };
        let found = found.into_iter().min_by_key(rank);
        self.known.borrow_mut().insert(name.to_owned(), found.clone());
        found
    }

    /// The guard behind a macro that is expanded at `spot`.
    fn behind_macros(&self, spot: Spot) -> Option<Guard> {
        self.behind_some_macros(spot, &|_| true)
    }

    /// The same, of the macros whose guard `counts`.
    pub fn behind_a_macro(&self, spot: Spot, counts: &dyn Fn(&Guard) -> bool) -> Option<Guard> {
        let guard = |name: &str| self.dependence(name, 0)?.guard;
        self.behind_some_macros(spot, &|name| guard(name).is_some_and(|guard| counts(&guard)))
    }

    fn behind_some_macros(&self, spot: Spot, counts: &dyn Fn(&str) -> bool) -> Option<Guard> {
        let source = self.sources.get(spot.file)?;
        let mut text = source.line(spot.line).to_owned();
        for line in spot.line.saturating_add(1)..spot.line.saturating_add(MAX_CALL_LINES) {
            if text.matches('(').count() > text.matches(')').count() {
                text = format!("{text} {}", source.line(line));
            }
        }
        let gives_token = |name: &str| {
            let mut definitions = self.definitions.get(name).into_iter().flatten();
            definitions.any(|(file, index)| {
                spot.token
                    .is_some_and(|token| self.sources[file].macros[*index].body.contains(token))
            })
        };
        let candidates = words(&text).filter_map(|name| {
            let Dependence { tells, guard } = self.dependence(name, 0).filter(|_| counts(name))?;
            let asks = Some(match tells {
                Tells::Only(asks) => asks,
                Tells::Number => condition::asks(&text, |each| (each == name).then_some(tells))?.0,
            });
            // With no `#if` of the project's behind the macro, the line is its own guard.
            let guard = guard.unwrap_or_else(|| Guard {
                place: Place::new((spot.file, spot.line)),
                text: source.line(spot.line).trim().to_owned(),
                asks,
                names_host: false,
                behind: None,
            });
            Some((gives_token(name), Guard { asks, ..guard }))
        });
        let rank = |(gives, guard): &(bool, Guard)| std::cmp::Reverse((*gives, guard.asks));
        candidates.min_by_key(rank).map(|(_, guard)| guard)
    }
}

/// Of nested guards, the innermost that asks for the architecture, or else the outermost.
fn strongest(outermost_first: impl Iterator<Item = Guard>) -> Option<Guard> {
    outermost_first
        .reduce(|outer, inner| if inner.asks == Some(Asks::Value) { inner } else { outer })
}
