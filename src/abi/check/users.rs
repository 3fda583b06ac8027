//! Which code names a declaration, itself or through others.
//!
//! Names are all there is to go by, and a large library uses each for many things. So a member
//! counts only beside the name of its class, or of a template parameter that the class is given
//! to, and a template passes nothing on to other classes.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::overloads::means_another;
use crate::abi::cxx::{Item, Outline, is_builtin_type, parameter_names};
use crate::util::collect::CollectVec;

pub struct Users<'a> {
    outline: &'a Outline<'a>,
    /// Picks the code that counts as a user.
    runs: fn(&Item) -> bool,
    /// For each word, the items that hold it, each with those tokens.
    holders: HashMap<&'a str, Vec<(usize, Vec<usize>)>>,
}

impl<'a> Users<'a> {
    pub fn of(outline: &'a Outline<'a>, runs: fn(&Item) -> bool) -> Self {
        let mut holders: HashMap<_, Vec<(usize, Vec<usize>)>> = HashMap::new();
        for (index, item) in outline.items.iter().enumerate() {
            let mut note = |at: usize| {
                let token = &outline.tokens[at];
                if token.is_name() {
                    let items = holders.entry(token.text).or_default();
                    match items.last_mut() {
                        Some((last, tokens)) if *last == index => tokens.push(at),
                        _ => items.push((index, vec![at])),
                    }
                }
            };
            if runs(item) {
                outline
                    .host_stretches(item)
                    .into_iter()
                    .for_each(|range| range.for_each(&mut note));
            } else if is_read_by_host(item) && (!item.is_function() || item.runs_at_compile_time())
            {
                outline.shape(item).into_iter().for_each(note);
            }
        }
        Self { outline, runs, holders }
    }

    /// The code that depends on the item `start`, each with the name that it uses and its token.
    pub fn of_item(&self, start: usize) -> Vec<(&'a Item<'a>, &'a str, usize)> {
        let items = &self.outline.items;
        let (mut pending, mut seen, mut found) = (vec![start], HashSet::from([start]), Vec::new());
        while let Some(item) = pending.pop().map(|index| &items[index]) {
            let class = self.outline.owner(item);
            let in_scope = class.map(|class| self.naming(class));
            let given_to = LazyCell::new(|| self.parameters_given(class.unwrap_or_default()));
            for name in item.head.names.iter().copied() {
                for (index, tokens) in self.holding(name) {
                    let (index, user) = (*index, &items[*index]);
                    if seen.contains(&index)
                        || user.head.names.contains(&name) && !user.is_function()
                    {
                        continue;
                    }
                    let is_sibling = class.is_some()
                        && (self.outline.owner(user) == class || item.class == Some(index));
                    let is_meant =
                        is_sibling || in_scope.as_ref().is_none_or(|users| users.contains(&index));
                    let through_parameter = |at: &usize| {
                        let before = |back| self.outline.text(at.wrapping_sub(back));
                        !user.nameable
                            && before(1) == "::"
                            && given_to.contains(&(index, before(2)))
                    };
                    let at = match (is_meant, is_sibling && !user.is_function()) {
                        (true, false) => self.first_unshadowed(item, user, tokens),
                        (true, true) => tokens.first().copied(),
                        (false, _) => tokens.iter().copied().find(through_parameter),
                    };
                    let Some(at) = at else { continue };
                    seen.insert(index);
                    if (self.runs)(user) {
                        found.push((user, name, at));
                    } else if user.nameable
                        || is_sibling
                        || user.is_function() && user.class.is_none()
                    {
                        pending.push(index);
                    }
                }
            }
        }
        found
    }

    /// Whether anything but its declaration holds `name`.
    pub fn is_named(&self, name: &str) -> bool {
        self.holding(name).iter().any(|(at, _)| !self.outline.items[*at].head.names.contains(&name))
    }

    fn holding(&self, word: &str) -> &[(usize, Vec<usize>)] {
        self.holders.get(word).map_or(&[], Vec::as_slice)
    }

    /// The first of a `user`'s `tokens` that means `item`, and no parameter, local variable
    /// or member of the same name.
    fn first_unshadowed(&self, item: &Item, user: &Item<'a>, tokens: &[usize]) -> Option<usize> {
        let outline = self.outline;
        let name = outline.text(*tokens.first()?);
        let parameters = &outline.tokens[user.head.parameters.clone().unwrap_or_default()];
        let is_member = outline.owner(item).is_some();
        let is_own_member = |index: &usize| {
            let owner = outline.owner(&outline.items[*index]);
            !is_member
                && (owner.is_some() && owner == outline.owner(user) || user.members.contains(index))
        };
        let is_shadowed = parameter_names(parameters).contains(&Some((name, false)))
            || outline.named(name).iter().any(is_own_member);
        let mut hidden_until = if is_shadowed { usize::MAX } else { 0 };
        tokens.iter().copied().find(|at| {
            let Some(before) = outline.tokens.get(at.wrapping_sub(1)) else { return true };
            let is_type = before.is_name() && !matches!(before.text, "and" | "or" | "not");
            match before.text {
                _ if means_another(outline, item, *at) => false,
                "::" => true,
                "." | "->" => is_member,
                word if is_type || is_builtin_type(word) => {
                    if outline.text(at + 1) != "(" {
                        hidden_until = hidden_until.max(block_end(outline, user, *at));
                    }
                    false
                }
                _ => *at >= hidden_until,
            }
        })
    }

    /// The items of templates, each with a parameter that may stand for `class`.
    fn parameters_given(&self, class: &'a str) -> HashSet<(usize, &'a str)> {
        let outline = self.outline;
        let holding = |word| self.holding(word).iter().map(move |(index, _)| (*index, word));
        let (mut pending, mut given): (Vec<_>, _) = (holding(class).collect_vec(), HashSet::new());
        while let Some((index, word)) = pending.pop() {
            if !given.insert((index, word)) {
                continue;
            }
            let head = &outline.items[index].head;
            if head.alias && !head.template {
                pending.extend(holding(head.name()));
            }
            let tokens = self.holding(word).iter().filter(|(holder, _)| *holder == index);
            let statements = tokens.flat_map(|(_, tokens)| tokens).flat_map(|at| {
                let before = outline.tokens[..*at].iter().rev();
                before.take_while(|token| !matches!(token.text, ";" | "{" | "}"))
            });
            for &at in statements.flat_map(|token| outline.named(token.text)) {
                let template = &outline.items[at];
                let head = outline.tokens[template.signature()].windows(2);
                let parameters = head.filter(|pair| matches!(pair[0].text, "class" | "typename"));
                for parameter in parameters.filter(|_| template.head.template && at != index) {
                    let inside =
                        |(user, _): &(usize, &str)| (at..template.members.end).contains(user);
                    pending.extend(holding(parameter[1].text).filter(inside));
                }
            }
        }
        given
    }

    /// The items that name `class`, or a plain alias of it.
    fn naming(&self, class: &str) -> HashSet<usize> {
        let direct = self.holding(class).iter().map(|(index, _)| *index);
        let aliases = direct
            .clone()
            .map(|index| &self.outline.items[index])
            .filter(|item| item.head.alias && item.nameable);
        let through =
            aliases.flat_map(|alias| self.holding(alias.head.name())).map(|(index, _)| *index);
        direct.chain(through).collect()
    }
}

/// The end of the innermost block of `user` around the token `at`.
fn block_end(outline: &Outline, user: &Item, at: usize) -> usize {
    let mut depth = 0;
    let closes = |at: &usize| {
        depth += i64::from(outline.text(*at) == "{") - i64::from(outline.text(*at) == "}");
        depth < 0
    };
    (at..user.tokens.end).find(closes).unwrap_or(usize::MAX)
}

/// A kernel, or a function that only the device runs.
pub fn is_run_by_device(item: &Item) -> bool {
    item.is_function() && item.body.is_some() && !item.runs_on_host()
}

/// A function that only the host runs, or a variable that it initialises.
pub fn is_run_by_host(item: &Item) -> bool {
    let head = &item.head;
    match item.is_function() {
        true => item.is_host_function() && item.body.is_some() && !head.constexpr,
        false => {
            let is_variable =
                !head.alias && !head.class && !head.enumeration && !head.names.is_empty();
            let is_exported = !head.constant || head.extern_c == Some(true);
            is_variable && is_exported && item.class.is_none() && !head.device
        }
    }
}

/// Whether naming `item` in host code gives the host's idea of it.
pub fn is_read_by_host(item: &Item) -> bool {
    !item.head.kernel && (!item.head.device || item.head.host || item.head.constexpr)
}
