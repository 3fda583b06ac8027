//! Findings before those with one cause are joined.

use std::collections::HashSet;

use super::finding::{Finding, FindingKind, Place};
use super::guards::{Guard, Guards};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::truncate;

/// A finding about one kernel, variable or line, before those of one guard are joined.
pub struct Draft {
    pub kind: FindingKind,
    pub subject: String,
    pub message: String,
    pub fix: &'static str,
    pub guard: Option<Guard>,
    /// The line that the guard changes.
    pub effect: Place,
    pub if_launched: Option<String>,
}

impl Draft {
    pub fn new(
        kind: FindingKind,
        subject: &str,
        message: String,
        guard: Option<Guard>,
        effect: Place,
    ) -> Self {
        let (subject, fix) = (subject.to_owned(), kind.fix());
        Self { kind, subject, message, fix, guard, effect, if_launched: None }
    }

    pub fn place(&self) -> &Place {
        self.guard.as_ref().map_or(&self.effect, |guard| &guard.place)
    }

    pub fn is_allowed(&self, guards: &Guards) -> bool {
        guards.allows(self.kind, self.guard.as_ref(), &self.effect)
    }

    fn finding(&self, others: usize, guards: &Guards) -> Finding {
        let mut details = Vec::new();
        for (index, guard) in self.guard.iter().flat_map(Guard::chain).enumerate() {
            details.push(match index {
                0 => ("guard".to_owned(), truncate(&guard.text)),
                _ => (
                    "depends on".to_owned(),
                    format!("{} ({})", truncate(&guard.text), guard.place),
                ),
            });
        }
        if self.effect != *self.place() {
            details.push(("changes".to_owned(), self.effect.to_string()));
        }
        if others > 0 {
            details.push(("also".to_owned(), format!("{others} more with the same cause")));
        }
        let mut hints = vec![self.fix.to_owned()];
        if self.kind != FindingKind::HiddenName {
            let comment = format!("// cubuild: allow({})", self.kind.name());
            let mut allowed = guards.allowed(self.guard.as_ref(), &self.effect).into_iter();
            hints.push(
                match allowed.find(|name| FindingKind::ALL.iter().all(|kind| kind.name() != *name))
                {
                    Some(unknown) => format!(
                        "`allow({})` names no kind of finding; write `{comment}`",
                        truncate(unknown)
                    ),
                    None => format!(
                        "if it is meant, put `{comment}` on line {} or just above it",
                        self.place().line
                    ),
                },
            );
        }
        let (place, message, if_launched) =
            (self.place().clone(), self.message.clone(), self.if_launched.clone());
        Finding { kind: self.kind, place, message, details, hints, if_launched }
    }
}

/// One finding for each guard: its first draft, with a count of the others.
pub fn join(drafts: &[Draft], guards: &Guards) -> Vec<Finding> {
    let mut placed = drafts.iter().map(|it| ((it.place(), &it.if_launched), it)).collect_vec();
    sort::by(&mut placed, &|a, b| a.0.cmp(&b.0));
    let mut findings = Vec::new();
    for group in placed.chunk_by(|a, b| a.0 == b.0) {
        let subjects: HashSet<&str> = group.iter().map(|(_, draft)| &*draft.subject).collect();
        findings.push(group[0].1.finding(subjects.len() - 1, guards));
    }
    findings
}
