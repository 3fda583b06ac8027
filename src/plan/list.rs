//! Which architecture list counts.

use super::request::Request;
use crate::arch::list::{self, Dialect, Entry};
use crate::detect::{Facts, Variable};
use crate::error::{Error, Result};
use crate::util::text::{join, truncate};

pub const TORCH: &str = "TORCH_CUDA_ARCH_LIST";

/// The list that a plan follows.
#[derive(Clone, Debug)]
pub struct List {
    pub entries: Vec<Entry>,
    pub origin: String,
    pub asked_by: String,
    /// What a user typed for this build is honoured or refused. Other lists adapt to the toolkit.
    pub typed: bool,
    pub notes: Vec<String>,
}

impl List {
    /// The first list that is set: a variable, the crate's own, or else one for this machine.
    pub fn select(request: &Request, facts: &Facts) -> Result<Self> {
        let mut notes = Vec::new();
        // It is parsed even when a variable overrides it, so that a typo in it shows at once.
        let of_crate = request.archs.as_ref().map(|text| {
            let asked_by = format!("the crate's archs(\"{}\")", truncate(text));
            Self::parse(text, Dialect::CMake, "archs", asked_by, false)
        });
        let of_crate = of_crate.transpose()?;
        for variable in &facts.variables.lists {
            let Variable { name, value } = variable;
            let borrowed = name != "CUBUILD_ARCHS" && name != "--archs";
            if borrowed
                && request.archs_variable.as_ref() != Some(name)
                && list::is_foreign_keyword(value)
            {
                notes.push(format!("{variable} is another tool's keyword, and is skipped"));
                continue;
            }
            let dialect = if name == TORCH { Dialect::Torch } else { Dialect::CMake };
            let origin = if borrowed { name } else { "CUBUILD_ARCHS" };
            let list = Self::parse(value, dialect, origin, variable.to_string(), name != TORCH)?;
            return Ok(Self { notes, ..list });
        }
        if let Some(list) = of_crate {
            return Ok(Self { notes, ..list });
        }
        let gpus = facts.gpus.capabilities();
        let (entry, why) = if facts.cargo.is_cross() {
            (Entry::Portable, "this is a cross build".to_owned())
        } else if let Some(problem) = &facts.gpus.problem.as_ref().filter(|_| gpus.is_empty()) {
            let advice = problem.hints().iter().map(String::as_str);
            (Entry::Portable, join([problem.message()].into_iter().chain(advice), "; "))
        } else if gpus.is_empty() {
            (Entry::Portable, "no GPU was found".to_owned())
        } else {
            (Entry::Native, format!("this machine has {}", join(gpus, ", ")))
        };
        if entry == Entry::Portable {
            notes.push(format!(
                "{why}, so the build is `portable`; for fewer GPUs set CUBUILD_ARCHS, such as `CUBUILD_ARCHS=90`"
            ));
        }
        let (origin, asked_by) = (entry.to_string(), format!("{entry} ({why})"));
        Ok(Self { entries: vec![entry], origin, asked_by, typed: false, notes })
    }

    fn parse(
        text: &str,
        dialect: Dialect,
        origin: &str,
        asked_by: String,
        typed: bool,
    ) -> Result<Self> {
        let entries =
            list::parse(text, dialect).map_err(|error| error.detail("asked for by", &asked_by))?;
        Ok(Self { entries, origin: origin.to_owned(), asked_by, typed, notes: Vec::new() })
    }

    /// An error about something that this list asked for.
    pub fn error(&self, message: String) -> Error {
        Error::new(message).detail("asked for by", &self.asked_by)
    }
}
