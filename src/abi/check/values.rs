//! Names that plainly stand for another integer in each pass. Nothing is evaluated: two texts are
//! unequal only if they differ in integer literals alone.

use crate::abi::cxx::{Item, Outline, Token, closing};
use crate::util::collect::CollectVec;
use crate::util::text::join;

pub struct Unequal<'a> {
    pub name: &'a str,
    /// Its value on each side.
    pub saw: [String; 2],
    /// The first side's token that shows it.
    pub at: usize,
    /// It is an enumerator with another number of others before it.
    pub is_renumbered: bool,
}

/// What the first side's `item` declares and none of its `counterparts` gives the same value.
pub fn unequal<'a>(
    [ours, theirs]: [&Outline<'a>; 2],
    item: &Item<'a>,
    counterparts: &[&Item<'a>],
) -> Vec<Unequal<'a>> {
    let others: Vec<_> = counterparts.iter().flat_map(|each| values(theirs, each)).collect_vec();
    let compare = |own: Value<'_, 'a>| {
        let mut differences = others.iter().filter(|other| other.name == own.name).map(|other| {
            let differs = match [&own, other].map(Value::number) {
                [Some(a), Some(b)] => a != b,
                _ if own.steps == other.steps => {
                    first_other_number([own.text, other.text]).is_some()
                }
                _ => own.text.iter().map(|t| t.text).eq(other.text.iter().map(|t| t.text)),
            };
            differs.then(|| ([own.display(), other.display()], own.steps != other.steps))
        });
        let (saw, is_renumbered) = differences.next()??;
        differences.all(|each| each.is_some()).then_some(Unequal {
            name: own.name,
            saw,
            at: own.at,
            is_renumbered,
        })
    };
    values(ours, item).into_iter().filter_map(compare).collect_vec()
}

/// Where two texts that are alike but for their integers first differ.
pub fn first_other_number([ours, theirs]: [&[Token]; 2]) -> Option<usize> {
    (ours.len() == theirs.len()).then_some(())?;
    let mut first = None;
    for (at, (a, b)) in ours.iter().zip(theirs).enumerate() {
        if a.text != b.text && integer(a.text)? != integer(b.text)? {
            first = first.or(Some(at));
        }
    }
    first
}

/// 0 or 1: the usual host value of a constant such as `is_device` or `warp_size`.
pub fn is_neutral(value: &str) -> bool {
    matches!(integer(value), Some(0 | 1))
}

/// Whether the token `at` is between `<<<` and its `>>>`.
pub fn configures_launch(outline: &Outline, at: usize) -> bool {
    let ends = |at: usize| (0..3).all(|step| outline.text(at + step) == ">");
    let mark = (0..at).rfind(|at| matches!(outline.text(*at), "<<<" | ";") || ends(*at));
    mark.is_some_and(|at| outline.text(at) == "<<<")
}

/// An expression, plus the `steps` that an enumerator lies after it.
struct Value<'t, 'a> {
    name: &'a str,
    text: &'t [Token<'a>],
    steps: i128,
    at: usize,
}

impl Value<'_, '_> {
    fn number(&self) -> Option<i128> {
        let base = match self.text {
            [] => 0,
            [only] => integer(only.text)?,
            _ => return None,
        };
        Some(base + self.steps)
    }

    fn display(&self) -> String {
        let text = join(self.text.iter().map(|token| token.text), " ");
        match (self.number(), self.steps) {
            (Some(number), _) => number.to_string(),
            (_, 0) => format!("`{text}`"),
            (_, steps) => format!("`{text}` + {steps}"),
        }
    }
}

fn values<'t, 'a>(outline: &'t Outline<'a>, item: &Item<'a>) -> Vec<Value<'t, 'a>> {
    let tokens = &outline.tokens[..item.tokens.end.min(outline.tokens.len())];
    let until = |start: usize, ends: &[&str]| {
        let mut at = start;
        while at < tokens.len() && !ends.contains(&tokens[at].text) {
            at = 1 + if matches!(tokens[at].text, "(" | "{" | "[") {
                closing(tokens, at)
            } else {
                at
            };
        }
        tokens.get(start..at).unwrap_or_default()
    };
    let mut values = Vec::new();
    if item.is_function() {
        // Any other function may reach one result in two ways.
        let at = item.head.end + 1;
        let text = until(at + 1, &[";"]);
        if outline.text(at) == "return" && !text.is_empty() && !text.iter().any(Token::is_word) {
            values.push(Value { name: item.head.name(), text, steps: 0, at: at + 1 });
        }
    } else if item.head.enumeration {
        let (mut at, mut text, mut steps) = (item.head.end + 1, &tokens[..0], 0);
        while let whole @ [name, ..] = until(at, &[",", "}"]) {
            if let Some(equals) = whole.iter().position(|token| token.text == "=") {
                (text, steps) = (&whole[equals + 1..], 0);
            }
            values.push(Value { name: name.text, text, steps, at });
            (at, steps) = (at + whole.len() + 1, steps + 1);
        }
    } else if item.head.constant && !item.is_class() {
        for at in item.tokens.clone().filter(|at| item.head.names.contains(&outline.text(*at))) {
            let text = until(at + 2, &[",", "}"]);
            if matches!(outline.text(at + 1), "=" | "{") && !text.is_empty() {
                values.push(Value { name: outline.text(at), text, steps: 0, at: at + 2 });
            }
        }
    }
    values
}

fn integer(literal: &str) -> Option<i128> {
    let literal = literal.to_ascii_lowercase().replace('\'', "");
    let digits = literal.trim_end_matches(['u', 'l', 'z']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}
