//! From a mismatch to its guard, by following names from declaration to declaration.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::Range;

use super::difference::{Difference, Spot};
use super::finding::{FindingKind, Place};
use super::guards::{Guard, Guards};
use super::mismatch::Mismatch;
use crate::abi::cxx::launches::{self, LIBRARIES};
use crate::abi::cxx::{Item, Lexer, Outline, words};
use crate::abi::signature::base_name;
use crate::util::collect::CollectVec;
use crate::util::sort;

/// How many calls can lie between a guard and the launch that it hides.
const MAX_CALLERS: usize = 8;

/// A guard, and the line that it makes differ.
pub type Cause = (Guard, Place);

pub struct Blame<'a> {
    pub difference: &'a Difference<'a>,
    pub guards: &'a Guards<'a>,
    pub kind: FindingKind,
}

impl<'a> Blame<'a> {
    pub fn cause(&self, mismatch: &Mismatch) -> Option<Cause> {
        let subject = base_name(&mismatch.subject);
        if mismatch.kind == FindingKind::MissingKernel {
            return self.absent(subject).or_else(|| self.at_launches(mismatch));
        }
        let clash = mismatch.clash.as_ref();
        let in_record = clash.and_then(|clash| {
            let [ours, theirs] = clash.record.as_ref()?;
            let field = clash.field.as_deref().filter(|_| !clash.moved);
            // Where the two are different types, something else chose between them.
            (ours == theirs).then_some(())?;
            let class = base_name(ours);
            let in_field = field.and_then(|field| self.through(self.members(class, field)));
            if clash.is_further && field.is_none() {
                let own = self.named([class]).into_iter();
                return self.first(own.flat_map(|(side, at)| {
                    self.difference.departures(side, &self.outline(side).items[at])
                }));
            }
            in_field
                .or_else(|| self.through(self.named([class])))
                .or_else(|| self.through(self.named(words(ours))))
        });
        let in_record = match in_record {
            Some(cause) if !self.is_allowed(&cause) => Some(cause),
            allowed => self.packing(mismatch).or(allowed),
        };
        if mismatch.is_further() {
            return in_record;
        }
        in_record
            .or_else(|| self.through(self.parameter_type(subject, mismatch.parameter.as_deref()?)))
            .or_else(|| self.through(self.named([subject])))
            .or_else(|| self.through(self.named(words(&mismatch.subject))))
            .or_else(|| self.at_launches(mismatch))
    }

    fn outline(&self, side: usize) -> &'a Outline<'a> {
        &self.difference.units[side].outline
    }

    fn is_allowed(&self, (guard, effect): &Cause) -> bool {
        self.guards.allows(self.kind, Some(guard), effect)
    }

    /// The first cause that is not allowed, since an `allow` covers its own guard alone. Else the first.
    fn first(&self, spots: impl IntoIterator<Item = Spot<'a>>) -> Option<Cause> {
        let mut allowed = None;
        for spot in spots {
            let place = Place::new((spot.file, spot.line));
            let Some(guard) = self.guards.explain(self.difference, spot) else { continue };
            let counts = |guard: &Guard| !self.guards.allows(self.kind, Some(guard), &place);
            if counts(&guard) {
                return Some((guard, place));
            }
            // In `int a[N * M]`, each macro can have a guard of its own.
            let is_shared =
                self.difference.units.iter().all(|it| it.saw(spot.file, spot.line, spot.line));
            if let Some(other) = self.guards.behind_a_macro(spot, &counts).filter(|_| is_shared) {
                return Some((other, place));
            }
            allowed = allowed.or(Some((guard, place)));
        }
        allowed
    }

    /// The items of both sides that declare any of `names`.
    fn named<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<(usize, usize)> {
        let mut items = Vec::new();
        for name in names {
            for side in [0, 1] {
                items.extend(self.outline(side).named(name).iter().map(|index| (side, *index)));
            }
        }
        items
    }

    fn members(&self, class: &str, name: &str) -> Vec<(usize, usize)> {
        let mut items = self.named([name]);
        items.retain(|(side, index)| {
            self.outline(*side).owner(&self.outline(*side).items[*index]) == Some(class)
        });
        items
    }

    /// What the declaration of one of a kernel's parameters names.
    fn parameter_type(&self, kernel: &str, parameter: &str) -> Vec<(usize, usize)> {
        let outline = self.outline(0);
        let lists = outline
            .named(kernel)
            .iter()
            .filter_map(|index| outline.items[*index].head.parameters.clone());
        let declarations =
            lists.flat_map(|list| outline.tokens[list].split(|token| token.text == ","));
        let declarations =
            declarations.filter(|tokens| tokens.iter().any(|token| token.text == parameter));
        self.named(declarations.flatten().map(|token| token.text).filter(|word| *word != parameter))
    }

    /// The nearest declaration with another shape on the other side, starting from `roots`.
    fn through(&self, roots: Vec<(usize, usize)>) -> Option<Cause> {
        let mut seen: HashSet<_> = roots.iter().copied().collect();
        let (mut queue, mut allowed) = (VecDeque::from(roots), None);
        while let Some((side, index)) = queue.pop_front() {
            let outline = self.outline(side);
            let item = &outline.items[index];
            // Past an allowed guard, only aliases and constants: a class has a clash of its own.
            if allowed.is_none() || !item.is_class() {
                match self.first(self.difference.departures(side, item)) {
                    Some(cause) if !self.is_allowed(&cause) => return Some(cause),
                    cause => allowed = allowed.or(cause),
                }
            }
            if allowed.is_some() && item.is_class() {
                continue;
            }
            let names = outline.shape(item).into_iter().map(|at| outline.text(at));
            let names = names.filter(|name| !item.head.names.contains(name));
            let next = self.shaping(self.named(names)).into_iter();
            queue.extend(next.filter(|each| seen.insert(*each)));
        }
        allowed
    }

    /// Those of `items` that a type or a constant can be made from.
    fn shaping(&self, mut items: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
        items.retain(|(side, index)| {
            let item = &self.outline(*side).items[*index];
            let Item { head, class, .. } = item;
            match item.is_function() {
                true => item.runs_at_compile_time(),
                false => {
                    class.is_none() || head.constant || head.alias || head.class || head.enumeration
                }
            }
        });
        items
    }

    /// The `#pragma pack` in force where the record is defined. It is no token of any declaration.
    fn packing(&self, mismatch: &Mismatch) -> Option<Cause> {
        let record = mismatch.clash.as_ref()?.record.as_ref()?;
        let in_force = |(side, index): (usize, usize)| {
            let unit = self.difference.units[side];
            let start = unit.outline.tokens.get(unit.outline.items[index].tokens.start)?.offset;
            let (file, line) = unit.preprocessed.pack_at(start)?;
            Some(Spot { file, line, token: None }).filter(|_| self.difference.differs((file, line)))
        };
        // An unnamed member's type is called after the class that holds it.
        let class = base_name(record[0].split("::{").next()?);
        let classes = self
            .named([class])
            .into_iter()
            .filter(|(side, at)| self.outline(*side).items[*at].is_class());
        self.first(classes.filter_map(in_force))
    }

    /// The guard that hides the definition of `name` from the second side.
    pub fn absent(&self, name: &str) -> Option<Cause> {
        let outline = self.outline(0);
        let defined = |outline: &Outline| {
            outline.named(name).iter().filter(|index| outline.items[**index].body.is_some()).count()
        };
        let hidden =
            defined(outline) > defined(self.outline(1)) || self.outline(1).named(name).is_empty();
        let items =
            outline.named(name).iter().rev().map(|index| &outline.items[*index]).filter(|_| hidden);
        let named = |item: &Item| item.tokens.clone().find(|at| outline.text(*at) == name);
        self.first(items.filter_map(|item| self.difference.spot(0, named(item)?)))
    }

    /// The guard that makes the host name another kernel than the second side does.
    fn at_launches(&self, mismatch: &Mismatch) -> Option<Cause> {
        let outline = self.outline(0);
        let subject = base_name(&mismatch.subject);
        let in_name: BTreeSet<&str> =
            Lexer::new(&mismatch.subject).map(|token| token.text).collect();
        let mut names = match outline.named(subject) {
            [] => LIBRARIES.to_vec(),
            _ => vec![subject],
        };
        let mut callers = Vec::new();
        for _ in 0..MAX_CALLERS {
            let mentions = names.iter().flat_map(|name| launches::mentions(outline, name));
            let mut mentions: Vec<_> =
                mentions.map(|(item, at)| (item, at, statement(outline, item, at))).collect_vec();
            // Of several launches, the one that spells most of the kernel's name.
            sort::by_key(&mut mentions, |(_, _, tokens)| {
                let spelled: BTreeSet<_> = tokens.clone().map(|at| outline.text(at)).collect();
                std::cmp::Reverse(spelled.intersection(&in_name).count())
            });
            let on_the_line =
                self.first(mentions.iter().filter_map(|(_, at, _)| self.difference.spot(0, *at)));
            let cause = on_the_line.or_else(|| {
                mentions.iter().find_map(|(_, _, tokens)| self.in_stretch(tokens.clone()))
            });
            if cause.is_some() {
                return cause;
            }
            names.clear();
            for (index, _, _) in mentions {
                if !callers.contains(&index) {
                    callers.push(index);
                    names.push(outline.items[index].head.name());
                }
            }
        }
        let in_callers =
            callers.iter().find_map(|index| self.in_stretch(outline.items[*index].tokens.clone()));
        in_callers.or_else(|| self.through(self.named(words(&mismatch.subject))))
    }

    /// A guard among the first side's `tokens`, or behind what they name.
    fn in_stretch(&self, tokens: Range<usize>) -> Option<Cause> {
        let names = tokens.clone().map(|at| self.outline(0).text(at));
        self.first(self.difference.within(0, tokens))
            .or_else(|| self.through(self.shaping(self.named(names))))
    }
}

/// The statement around the token `at` of an item.
fn statement(outline: &Outline, item: usize, at: usize) -> Range<usize> {
    let whole = outline.items[item].tokens.clone();
    let start = (whole.start..at).rev().find(|each| matches!(outline.text(*each), ";" | "{" | "}"));
    let end = (at..whole.end).find(|each| matches!(outline.text(*each), ";" | "<<<"));
    start.map_or(whole.start, |start| start + 1)..end.unwrap_or(whole.end)
}
