//! The audit, and its text and JSON.

use std::path::Path;

use cubuild::internals::detect::{Facts, Reader};
use cubuild::internals::text::join;
use cubuild::{Capability, Error};
use serde_json::{Value, json};

use super::cust;
use super::packages::{self, Assembler};
use super::python::Python;
use super::warnings::warnings;

/// What other users of CUDA on this machine would meet. Nothing in it stops a cubuild build.
pub struct Audit {
    python: Option<Python>,
    assemblers: Vec<Assembler>,
    cust: cust::Needs,
    gpus: Vec<Capability>,
    /// What would fail, each with its fix.
    pub warnings: Vec<Error>,
}

impl Audit {
    pub fn take(reader: &Reader<'_>, facts: &Facts) -> Self {
        let python = Python::find(reader);
        let assemblers = python.as_ref().map(|python| packages::assemblers(reader, python));
        let (assemblers, cust) = (assemblers.unwrap_or_default(), cust::Needs::find(reader));
        let warnings = [warnings(&assemblers, facts), reader.take_timeouts()].concat();
        Self { python, assemblers, cust, gpus: facts.gpus.capabilities(), warnings }
    }

    /// The sections of `doctor`'s report.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        if let Some(python) = &self.python {
            let none = if self.assemblers.is_empty() { ": no package runs a ptxas" } else { "" };
            lines.push(format!("Python\n  {}{none}", python.program.display()));
        }
        for assembler in &self.assemblers {
            let Assembler { package, package_version, stage, origin, .. } = assembler;
            let name = join([*package].into_iter().chain(package_version.as_deref()), " ");
            let path = stage.path.display();
            lines.push(format!("  {name}: ptxas {}, {path} ({origin})", stage.build));
            lines.extend(self.gpus.iter().map(|gpu| {
                let knows = if assembler.knows(*gpu) { "knows" } else { "does not know" };
                let used = if assembler.is_used_for(*gpu) { "is" } else { "is not" };
                format!("    {knows} the {gpu} GPU; {used} used for it")
            }));
        }
        lines.push("cust".to_owned());
        let library = self.cust.library.as_deref().filter(|_| self.cust.builds());
        lines.extend(library.map(|library| format!("  links {}", library.display())));
        lines.extend(self.cust.lacks().iter().map(|need| format!("  lacks {need}")));
        if !self.cust.builds() {
            let line = match cfg!(windows) {
                true => "cubuild env cust | Invoke-Expression",
                false => "eval \"$(cubuild env cust)\"",
            };
            lines.push(format!("  to build with it, run: {line}"));
        }
        lines.join("\n") + "\n"
    }

    /// Adds the keys `python` and `cust` to `doctor --json`.
    pub fn describe(&self, report: &mut Value) {
        let gpus = &self.gpus;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let assembler = |assembler: &Assembler| {
            let verdict = |gpu: &Capability| {
                let (knows, used) = (assembler.knows(*gpu), assembler.is_used_for(*gpu));
                json!({ "capability": gpu.to_string(), "knows": knows, "used": used })
            };
            json!({
                "package": assembler.package,
                "package_version": assembler.package_version,
                "path": text(&assembler.stage.path),
                "version": assembler.stage.version.to_string(),
                "variable": assembler.variable,
                "gpus": gpus.iter().map(verdict).collect::<Value>(),
            })
        };
        let python = self.python.as_ref().map(|python| {
            let ptxas: Value = self.assemblers.iter().map(assembler).collect();
            json!({ "program": text(&python.program), "ptxas": ptxas })
        });
        report["python"] = python.into();
        report["cust"] = json!({
            "builds": self.cust.builds(),
            "starts": self.cust.driver,
            "library": self.cust.library.as_deref().map(text),
            "lacks": self.cust.lacks(),
        });
    }
}
