//! Host code whose text depends on the value of `__CUDA_ARCH__`, which it never has, and numbers
//! that host code and device code share by name but not by value.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::condition::Asks;
use super::difference::{Difference, Spot};
use super::draft::Draft;
use super::finding::{FindingKind, ONE_VALUE, Place};
use super::guards::{Guard, Guards};
use super::users::{Users, is_read_by_host, is_run_by_device, is_run_by_host};
use super::values::{self, Unequal};
use crate::abi::cxx::{Item, Lexer, TranslationUnit, words};
use crate::util::collect::CollectVec;
use crate::util::text::truncate;

/// The host's pass is the first side of `difference`.
pub struct HostBranches<'a> {
    pub difference: &'a Difference<'a>,
    pub guards: &'a Guards<'a>,
    /// The name of the second side in a sentence.
    pub device: &'a str,
}

impl<'a> HostBranches<'a> {
    pub fn find(&self) -> Vec<Draft> {
        let mut found = Vec::new();
        for side in [0, 1] {
            let items = self.difference.units[side].outline.items.iter();
            for item in items.filter(|item| is_run_by_host(item)) {
                self.within(side, item, &mut found);
            }
        }
        self.through_names(&mut found);
        self.through_sides(&mut found);
        found
    }

    fn by_value(&self, spot: Spot) -> Option<Guard> {
        let guard = self.guards.explain(self.difference, spot)?;
        if guard.asks == Some(Asks::Value) {
            return Some(guard);
        }
        // Under a guard that only tells host from device, the line itself can ask for more.
        let inner = self.guards.value_at(spot)?;
        Some(if inner.place == Place::new((spot.file, spot.line)) {
            Guard { asks: inner.asks, ..guard }
        } else {
            inner
        })
    }

    /// The guards inside, or around, one piece of host code.
    fn within(&self, side: usize, item: &Item<'a>, found: &mut Vec<Draft>) {
        let unit = self.difference.units[side];
        let stretches = unit.outline.host_stretches(item).into_iter();
        let spots: Vec<_> =
            stretches.flat_map(|stretch| self.difference.within(side, stretch)).collect_vec();
        if spots.is_empty() {
            return;
        }
        let name = truncate(item.head.name());
        let counterparts = self.difference.counterparts(side, item);
        let first = unit.place(item.tokens.start);
        let hidden_whole = !self.difference.units[1 - side].saw(first.0, first.1, first.1);
        let is_alone = hidden_whole
            && counterparts.iter().all(|other| {
                let (file, line) = self.difference.units[1 - side].place(other.tokens.start);
                other.body.is_none() && item.is_function() || unit.saw(file, line, line)
            });
        if is_alone {
            // Leaving host code out of some device passes is harmless, if it was meant.
            let meant = |guard: &Guard| side == 0 && guard.names_host;
            let around = self.guards.explain(self.difference, spots[0]);
            let guard = around.clone().filter(|guard| {
                guard.asks == Some(Asks::Value) && !meant(guard) && item.is_function()
            });
            let message = match side {
                0 => format!(
                    "the host function `{name}` exists only because `__CUDA_ARCH__` counts as 0 in the host pass; {} lacks it",
                    self.device
                ),
                _ => format!(
                    "the host function `{name}` exists in {}, but never in the host pass, which would run it",
                    self.device
                ),
            };
            found.extend(guard.map(|guard| warning(&name, message, guard, first)));
            if side == 1 || around.is_none_or(|guard| guard.asks == Some(Asks::Value)) {
                return;
            }
        }
        let mut reported = HashSet::new();
        for spot in spots {
            let Some(guard) = self.by_value(spot) else {
                found.extend((side == 0).then(|| self.by_side_macro(spot, &name)).flatten());
                continue;
            };
            if reported.insert(guard.place.clone()) {
                let saw = self.saw(spot, &guard);
                let message = format!("host code in `{name}` branches on the architecture: {saw}");
                found.push(warning(&name, message, guard, (spot.file, spot.line)));
            }
        }
    }

    /// The constants, types and `constexpr` functions that host code names.
    fn through_names(&self, found: &mut Vec<Draft>) {
        let host = self.difference.units[0];
        let items = host.outline.items.iter().enumerate();
        let varying: Vec<_> =
            items.filter_map(|(index, item)| Some((index, self.variation(item)?))).collect_vec();
        if varying.is_empty() {
            return;
        }
        let users = Users::of(&host.outline, is_run_by_host);
        for (index, (guard, spot)) in varying {
            let item = &host.outline.items[index];
            for (user, name, at) in users.of_item(index) {
                let function = truncate(user.head.name());
                let name =
                    truncate(if item.head.names.contains(&name) { name } else { item.head.name() });
                let saw = self.saw(spot, &guard);
                let message = format!(
                    "host code in `{function}` uses `{name}`, which depends on the architecture: {saw}"
                );
                found.push(warning(&function, message, guard.clone(), host.place(at)));
            }
        }
    }

    /// The constants, enumerators and functions that give each side another number. That is often
    /// meant, so it counts only where both sides use the name, or a launch does.
    fn through_sides(&self, found: &mut Vec<Draft>) {
        let [host, device] = self.difference.units.map(|unit| &unit.outline);
        let on_host = LazyCell::new(|| Users::of(host, is_run_by_host));
        let on_device = LazyCell::new(|| Users::of(device, is_run_by_device));
        for (index, item) in host.items.iter().enumerate() {
            if !is_read_by_host(item)
                || item.is_host_function() && !item.head.constexpr
                || self.difference.within(0, item.tokens.clone()).is_empty()
            {
                continue;
            }
            let theirs = self.difference.counterparts(0, item);
            let mut unequal = values::unequal([host, device], item, &theirs).into_iter();
            let is_named = |name| on_host.is_named(name) || on_device.is_named(name);
            let Some(Unequal { name, saw, at, is_renumbered }) =
                unequal.find(|each| is_named(each.name))
            else {
                continue;
            };
            let mut spots = self.difference.departures(0, item);
            spots.splice(0..0, self.difference.spot(0, at));
            spots.extend(self.difference.within(0, item.tokens.clone()));
            let guard = spots.iter().find_map(|spot| self.guards.explain(self.difference, *spot));
            let Some(guard) = guard.filter(|guard| guard.asks == Some(Asks::Side)) else {
                continue;
            };
            let is_shared = (is_renumbered || !values::is_neutral(&saw[0]))
                && device.named(name).iter().any(|index| !on_device.of_item(*index).is_empty());
            for (user, _, at) in on_host.of_item(index) {
                if is_shared || values::configures_launch(host, at) {
                    let place = self.difference.units[0].place(at);
                    found.push(self.two_values(&guard, user.head.name(), place, name, &saw));
                }
            }
        }
    }

    /// The same for a macro at `spot`, in the host's `function`.
    fn by_side_macro(&self, spot: Spot<'a>, function: &str) -> Option<Draft> {
        let numbers = |spot: Spot<'a>| {
            let texts =
                self.difference.units.map(|unit| text_of(unit, spot.file, spot.line, spot.line));
            let tokens = texts.each_ref().map(|text| Lexer::new(text).collect_vec());
            let at = values::first_other_number([&tokens[0], &tokens[1]])?;
            let guard = self.guards.explain(self.difference, spot)?;
            Some((guard, tokens.map(|tokens| tokens[at].text.to_owned())))
        };
        let (guard, saw) = numbers(spot).filter(|(guard, _)| guard.asks == Some(Asks::Side))?;
        let on_device = self.difference.units[1].outline.items.iter();
        let mut on_device = on_device
            .filter(|item| is_run_by_device(item))
            .flat_map(|item| self.difference.within(1, item.tokens.clone()))
            .filter_map(numbers);
        let counts = self.difference.holds(spot, "<<<")
            || !values::is_neutral(&saw[0]) && on_device.any(|(each, _)| each.place == guard.place);
        let mut names = words(self.guards.sources.get(spot.file)?.line(spot.line));
        let name = names.find(|name| self.guards.dependent(name)).filter(|_| counts)?;
        Some(self.two_values(&guard, function, (spot.file, spot.line), name, &saw))
    }

    fn two_values(
        &self,
        guard: &Guard,
        function: &str,
        place: (&str, u32),
        name: &str,
        saw: &[String; 2],
    ) -> Draft {
        let [function, name, ours, theirs] = [function, name, &saw[0], &saw[1]].map(truncate);
        let message = format!(
            "host code in `{function}` depends on `{name}`, which is {ours} in the host pass and {theirs} in {}",
            self.device
        );
        Draft { fix: ONE_VALUE, ..warning(&function, message, guard.clone(), place) }
    }

    /// How one of the host's declarations depends on the architecture, if it does.
    fn variation(&self, item: &Item<'a>) -> Option<(Guard, Spot<'a>)> {
        if !is_read_by_host(item) || is_run_by_host(item) {
            return None;
        }
        let whole = item.tokens.start..item.body.as_ref().map_or(item.tokens.end, |body| body.end);
        let mut spots = self.difference.within(0, whole);
        if spots.is_empty() {
            return None;
        }
        if !item.is_function() || item.runs_at_compile_time() {
            spots = self.difference.departures(0, item);
        } else if !spots.iter().all(|spot| self.only_returns_a_number(*spot)) {
            // A function for both sides is right to choose its instructions by architecture.
            return None;
        }
        let is_alone = self.difference.counterparts(0, item).is_empty();
        let (guard, spot) =
            spots.into_iter().find_map(|spot| Some((self.by_value(spot)?, spot)))?;
        (!is_alone || !guard.names_host).then_some((guard, spot))
    }

    fn only_returns_a_number(&self, spot: Spot) -> bool {
        self.difference.units.iter().all(|unit| {
            let text = text_of(unit, spot.file, spot.line, spot.line);
            let after = text.rsplit_once("return").map_or(text.as_str(), |(_, after)| after);
            Lexer::new(after).all(|token| !token.is_name())
        })
    }

    /// What each side reads at `spot`, or in the guard around it.
    fn saw(&self, spot: Spot, guard: &Guard) -> String {
        let around = self
            .guards
            .sources
            .get(spot.file)
            .into_iter()
            .flat_map(|source| source.around(spot.line));
        let mut around = around.map(|(conditional, _)| &conditional.branches);
        let branches = around.find(|branches| {
            guard.place.file == spot.file
                && branches.iter().any(|branch| branch.line == guard.place.line)
        });
        let lines =
            branches.and_then(|branches| Some((branches.first()?.line, branches.last()?.last)));
        let (first, last) = lines.unwrap_or((spot.line, spot.line));
        let texts = self.difference.units.map(|unit| text_of(unit, spot.file, first, last));
        let [host, device] = excerpts(&texts);
        format!("the host pass reads {host}, and {} reads {device}", self.device)
    }
}

/// `function` is the host code that is affected at `place`.
fn warning(function: &str, message: String, guard: Guard, place: (&str, u32)) -> Draft {
    Draft::new(FindingKind::HostBranch, function, message, Some(guard), Place::new(place))
}

fn text_of(unit: &TranslationUnit, file: &str, first: u32, last: u32) -> String {
    let lines = unit.lines_of(file, first, last).iter();
    crate::util::text::join(lines.flat_map(|(_, text)| text.split_ascii_whitespace()), " ")
}

/// A few words of each text, from shortly before the first that differs.
fn excerpts(texts: &[String; 2]) -> [String; 2] {
    const BEFORE: usize = 3;
    const WORDS: usize = 10;
    let same = texts[0].split(' ').zip(texts[1].split(' ')).take_while(|(a, b)| a == b).count();
    texts.each_ref().map(|text| {
        let skipped = same.saturating_sub(BEFORE);
        let words: Vec<_> = text.split(' ').skip(skipped).collect_vec();
        let lead = if skipped > 0 { "... " } else { "" };
        let tail = if words.len() > WORDS { " ..." } else { "" };
        match text.as_str() {
            "" => "nothing".to_owned(),
            _ => format!("`{lead}{}{tail}`", truncate(&words[..words.len().min(WORDS)].join(" "))),
        }
    })
}
