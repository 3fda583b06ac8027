//! One source's outcome, and its text in the cache. The key holds the digest of this code, so the
//! text needs no version of its own.

use std::fmt::Write;

use super::finding::{Finding, FindingKind, Place};
use crate::util::collect::CollectVec;
use crate::util::sort;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The kernels that it launches, and another source defines.
    pub launches: Vec<String>,
    /// What could not be checked, and why.
    pub notes: Vec<String>,
}

impl Outcome {
    /// The findings of a whole output, each once: a header's come from every source.
    pub fn join<'a>(outcomes: impl Iterator<Item = &'a Self> + Clone) -> Vec<Finding> {
        let launched =
            |name: &String| outcomes.clone().any(|outcome| outcome.launches.contains(name));
        let findings = outcomes.clone().flat_map(|outcome| &outcome.findings);
        let mut findings: Vec<_> = findings
            .filter(|finding| finding.if_launched.as_ref().is_none_or(launched))
            .cloned()
            .collect_vec();
        sort::by_key(&mut findings, |finding| (finding.place.clone(), !finding.kind.is_proven()));
        findings.dedup_by(|later, first| later.place == first.place);
        findings
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let mut put = |key: &str, value: &str| {
            // No text that reaches here can hold a NUL.
            let _ = write!(text, "{key}\0{}\0", value.replace('\0', " "));
        };
        self.launches.iter().for_each(|name| put("launch", name));
        self.notes.iter().for_each(|note| put("note", note));
        for finding in &self.findings {
            put("finding", finding.kind.name());
            put("file", &finding.place.file);
            put("line", &finding.place.line.to_string());
            put("message", &finding.message);
            finding.if_launched.iter().for_each(|name| put("if-launched", name));
            finding.hints.iter().for_each(|hint| put("hint", hint));
            finding.details.iter().for_each(|(label, value)| put(label, value));
        }
        text
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let mut outcome = Self::default();
        let mut parts = text.split_terminator('\0');
        while let Some(key) = parts.next() {
            let (value, last) = (parts.next()?.to_owned(), outcome.findings.last_mut());
            match key {
                "launch" => outcome.launches.push(value),
                "note" => outcome.notes.push(value),
                "finding" => outcome.findings.push(Finding {
                    kind: FindingKind::ALL.into_iter().find(|kind| kind.name() == value)?,
                    place: Place::new(("", 0)),
                    message: String::new(),
                    details: Vec::new(),
                    hints: Vec::new(),
                    if_launched: None,
                }),
                "file" => last?.place.file = value,
                "line" => last?.place.line = value.parse().ok()?,
                "message" => last?.message = value,
                "if-launched" => last?.if_launched = Some(value),
                "hint" => last?.hints.push(value),
                label => last?.details.push((label.to_owned(), value)),
            }
        }
        Some(outcome)
    }
}
