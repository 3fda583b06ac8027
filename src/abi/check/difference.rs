//! The lines of the project's own files on which two passes read different text.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::abi::cxx::{Item, Lines, TranslationUnit, launches};
use crate::util::collect::CollectVec;

pub struct Difference<'a> {
    pub units: [&'a TranslationUnit<'a>; 2],
    /// For each file, in rising order.
    lines: BTreeMap<&'a str, Vec<u32>>,
}

/// A line that differs, and the first token on it that does, if that is known.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub file: &'a str,
    pub line: u32,
    pub token: Option<&'a str>,
}

impl<'a> Difference<'a> {
    pub fn between(first: &'a TranslationUnit<'a>, second: &'a TranslationUnit<'a>) -> Self {
        let none = Lines::new();
        let mut lines = BTreeMap::new();
        for file in first.lines.keys().chain(second.lines.keys()) {
            lines.entry(file.as_str()).or_insert_with(|| {
                let [a, b] = [first, second].map(|unit| unit.lines.get(file).unwrap_or(&none));
                differing(a, b)
            });
        }
        Self { units: [first, second], lines }
    }

    pub fn spots(&self) -> impl Iterator<Item = Spot<'a>> {
        let of_file = |(file, lines): (&&'a str, &'_ Vec<u32>)| {
            lines.iter().map(|line| Spot { file, line: *line, token: None }).collect_vec()
        };
        self.lines.iter().flat_map(of_file)
    }

    pub fn differs(&self, (file, line): (&str, u32)) -> bool {
        self.lines.get(file).is_some_and(|lines| lines.binary_search(&line).is_ok())
    }

    /// Whether either side has `text` at `spot`.
    pub fn holds(&self, spot: Spot, text: &str) -> bool {
        let mut pieces =
            self.units.iter().flat_map(|unit| unit.lines_of(spot.file, spot.line, spot.line));
        pieces.any(|(_, piece)| piece.contains(text))
    }

    /// The token `at` of one side, if its line differs.
    pub fn spot(&self, side: usize, at: usize) -> Option<Spot<'a>> {
        let unit = self.units[side];
        let (file, line) = unit.place(at);
        self.differs((file, line)).then(|| Spot { file, line, token: Some(unit.outline.text(at)) })
    }

    /// The differing lines from the first to the last of one side's `tokens`.
    pub fn within(&self, side: usize, tokens: std::ops::Range<usize>) -> Vec<Spot<'a>> {
        if tokens.is_empty() {
            return Vec::new();
        }
        let unit = self.units[side];
        let ((file, first), (last_file, last)) =
            (unit.place(tokens.start), unit.place(tokens.end - 1));
        let lines = self.lines.get(file).filter(|_| file == last_file && first <= last);
        let lines =
            lines.map_or(&[][..], |lines| &lines[lines.partition_point(|it| *it < first)..]);
        let lines = lines.iter().take_while(|line| **line <= last);
        lines.map(|line| Spot { file, line: *line, token: None }).collect_vec()
    }

    /// The other side's items that could be this one.
    pub fn counterparts(&self, side: usize, item: &Item<'a>) -> Vec<&'a Item<'a>> {
        let (own, other) = (&self.units[side].outline, &self.units[1 - side].outline);
        let named = other.named(item.head.name()).iter().map(|index| &other.items[*index]);
        let alike =
            |each: &&Item<'a>| each.scope == item.scope && other.owner(each) == own.owner(item);
        named.filter(alike).collect_vec()
    }

    /// Where the shape of `item` departs from the other side's, most likely first. Empty if the
    /// other side has the same, on whichever lines.
    pub fn departures(&self, side: usize, item: &Item<'a>) -> Vec<Spot<'a>> {
        let (own, other) = (&self.units[side].outline, &self.units[1 - side].outline);
        let shape = own.shape(item);
        let mut closest = (0, Vec::new());
        for counterpart in self.counterparts(side, item) {
            let theirs = other.shape(counterpart);
            let same =
                shape.iter().zip(&theirs).take_while(|(a, b)| own.text(**a) == other.text(**b));
            let same = same.count();
            if same == shape.len() && same == theirs.len() {
                return Vec::new();
            }
            if same >= closest.0 {
                closest = (same, theirs);
            }
        }
        let (same, theirs) = closest;
        let mut spots = Vec::new();
        for step in same..shape.len().max(theirs.len()) {
            spots.extend(shape.get(step).and_then(|at| self.spot(side, *at)));
            spots.extend(theirs.get(step).and_then(|at| self.spot(1 - side, *at)));
        }
        let mut seen = HashSet::new();
        spots.retain(|spot| seen.insert((spot.file, spot.line)));
        spots
    }

    /// Whether the passes differ only inside function bodies that shape nothing and launch nothing.
    pub fn is_harmless(&self) -> bool {
        let mut bodies: HashMap<&str, HashSet<u32>> = HashMap::new();
        for (side, unit) in self.units.iter().enumerate() {
            let launching = launches::launching_functions(&unit.outline);
            for item in &unit.outline.items {
                let on_device = item.head.device && !launching.contains(item.head.name());
                let harmless = item.head.kernel || on_device && !item.runs_at_compile_time();
                let Some(body) = item.body.clone().filter(|_| harmless && item.is_function())
                else {
                    continue;
                };
                // The first and last lines can hold more than the body.
                let edges = [unit.place(body.start).1, unit.place(body.end - 1).1];
                for spot in
                    self.within(side, body).iter().filter(|spot| !edges.contains(&spot.line))
                {
                    bodies.entry(spot.file).or_default().insert(spot.line);
                }
            }
        }
        let inside =
            |spot: &Spot| bodies.get(spot.file).is_some_and(|lines| lines.contains(&spot.line));
        self.spots().all(|spot| inside(&spot)) && !self.spots().any(|spot| self.holds(spot, "<<<"))
    }
}

fn differing(a: &Lines, b: &Lines) -> Vec<u32> {
    let mut lines = Vec::new();
    let (mut i, mut j) = (0, 0);
    while i < a.len() || j < b.len() {
        let number = |lines: &Lines, at: usize| lines.get(at).map_or(u32::MAX, |line| line.0);
        let (left, right) = (number(a, i), number(b, j));
        if i < a.len() && j < b.len() && a[i] == b[j] {
            (i, j) = (i + 1, j + 1);
            continue;
        }
        let line = left.min(right);
        lines.push(line);
        i += a[i..].iter().take_while(|piece| piece.0 == line).count();
        j += b[j..].iter().take_while(|piece| piece.0 == line).count();
    }
    lines
}
