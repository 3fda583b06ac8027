//! Which of several declarations of one name a use means, by its qualifier and its arguments.

use std::ops::{Range, RangeInclusive};

use crate::abi::cxx::{Item, Outline, closing};

/// How far template arguments are followed back to their template.
const MAX_ARGUMENT_TOKENS: usize = 256;

/// Whether the name at `at` plainly means another declaration than `item`.
pub fn means_another(outline: &Outline, item: &Item, at: usize) -> bool {
    let named = outline.named(outline.text(at));
    if named.len() < 2 {
        return false;
    }
    let namesakes = || named.iter().map(|index| &outline.items[*index]);
    let in_another_scope = qualifier(outline, at).is_some_and(|scope| {
        !is_in(outline, item, scope) && namesakes().any(|each| is_in(outline, each, scope))
    });
    if in_another_scope || !item.is_function() || outline.text(at + 1) != "(" {
        return in_another_scope;
    }
    let count = listed(outline, at + 2..closing(&outline.tokens, at + 1)).0;
    let takes = |function: &Item| arity(outline, function).is_some_and(|n| n.contains(&count));
    let most = |function: &Item| arity(outline, function).map(|counts| *counts.end());
    let mut overloads = namesakes()
        .filter(|each| each.scope == item.scope && outline.owner(each) == outline.owner(item));
    match (takes(item), item.runs_on_host()) {
        // One with as many parameters may be its own declaration, with the default arguments.
        (false, _) => overloads.any(|each| takes(each) && most(each) != most(item)),
        // Host code that has an overload of its own does not borrow the device's.
        (true, false) => overloads.any(|each| each.is_host_function() && takes(each)),
        (true, true) => false,
    }
}

/// The class, enumeration or namespace before the `::` before `at`.
fn qualifier<'a>(outline: &Outline<'a>, at: usize) -> Option<&'a str> {
    let colons = at.checked_sub(1).filter(|colons| outline.text(*colons) == "::")?;
    let mut angles = 0;
    let outside = (0..colons).rev().take(MAX_ARGUMENT_TOKENS).find(|at| {
        let text = outline.text(*at);
        angles += i32::from(text == ">") - i32::from(text == "<");
        angles == 0 && text != "<"
    });
    outside.map(|at| outline.text(at))
}

fn is_in(outline: &Outline, item: &Item, scope: &str) -> bool {
    let around = outline.owner(item).or_else(|| item.scope.rsplit("::").nth(1));
    around == Some(scope) || item.head.enumeration && item.head.name() == scope
}

/// How many arguments a function takes.
fn arity(outline: &Outline, function: &Item) -> Option<RangeInclusive<usize>> {
    let parameters = function.head.parameters.clone()?;
    let is_open = parameters.clone().any(|at| outline.text(at) == "...");
    let (count, defaults) = listed(outline, parameters);
    Some(if is_open { 0..=usize::MAX } else { count.saturating_sub(defaults)..=count })
}

/// How many parameters or arguments `tokens` are, and how many of them have a `=`.
fn listed(outline: &Outline, tokens: Range<usize>) -> (usize, usize) {
    if tokens.is_empty() || tokens.len() == 1 && outline.text(tokens.start) == "void" {
        return (0, 0);
    }
    let (mut at, mut angles, mut count, mut defaults) = (tokens.start, 0_usize, 1, 0);
    while at < tokens.end {
        match outline.text(at) {
            "(" | "[" | "{" => at = closing(&outline.tokens, at),
            "<" => angles += 1,
            ">" => angles = angles.saturating_sub(1),
            "," if angles == 0 => count += 1,
            "=" if angles == 0 => defaults += 1,
            _ => {}
        }
        at += 1;
    }
    (count, defaults)
}
