//! The host compiler's `-E`, which runs only when a file changed or a later step needs its text.

use std::collections::HashSet;
use std::sync::Arc;

use super::bytes::{Digest, digest_of};
use super::dryrun::Step;
use super::manifest::{Manifest, Run, names_arch_list};
use super::memo::lock;
use super::process;
use super::roots::each_marker;
use super::search::Search;
use super::unit::{State, UnitBuild};
use crate::error::{Error, Result};
use crate::util::files;

const LIST: &str = "-D__CUDA_ARCH_LIST__=";

/// One preprocessing command, ready to be looked up or run.
struct Pass<'a> {
    step: &'a Step,
    args: Vec<String>,
    search: Arc<Search>,
    causes: Vec<(String, String)>,
}

impl UnitBuild<'_> {
    /// Learns the digest of the output of the step at `index`.
    pub(super) fn preprocess(&self, index: usize) -> Result<()> {
        let pass = self.pass(index)?;
        let (manifest, label) = (self.manifest(&pass), pass.step.kind.to_string());
        let (history, source) = (&self.context.history, &self.unit.source);
        let (digest, state) = match manifest.find() {
            Ok(run) => {
                manifest.track(&run.read);
                self.say(&label, run.messages);
                (run.result, State::Unmade(index))
            }
            Err(change) => {
                match change {
                    Some(change) => history.explain(source, &label, &change),
                    None => history.missed(&self.context.cache, source, &label, &pass.causes),
                }
                (self.run_pass(&pass)?, State::OnDisk)
            }
        };
        pass.step.outputs.iter().for_each(|name| self.set(name, digest, state));
        Ok(())
    }

    /// Writes the output of the step at `index`, and returns its digest.
    pub(super) fn preprocess_now(&self, index: usize) -> Result<Digest> {
        self.run_pass(&self.pass(index)?)
    }

    fn pass(&self, index: usize) -> Result<Pass<'_>> {
        let step = self.plan().and_then(|plan| plan.steps.get(index));
        let step = step.ok_or_else(|| Error::new("a preprocessing step is missing"))?;
        let args = self.args_of(step);
        let (search, setup) = self.search_of(step, &args)?;
        let mut host_setup = lock(&self.host_setup);
        if host_setup.is_empty() {
            *host_setup = setup.to_string();
        }
        drop(host_setup);
        let keyed: Vec<String> =
            args.iter().filter(|arg| !arg.starts_with(LIST)).cloned().collect();
        let causes = [
            ("the host compiler", self.context.host_identity().to_owned()),
            ("its include folders or built-in macros", setup.to_string()),
            ("the environment", self.context.compiler_env()),
            ("the flags", self.portable_args(&keyed)),
        ];
        Ok(Pass {
            step,
            args,
            search,
            causes: causes.map(|(name, text)| (name.to_owned(), text)).into(),
        })
    }

    fn manifest<'b>(&'b self, pass: &'b Pass<'_>) -> Manifest<'b> {
        let forced =
            pass.args.windows(2).filter(|pair| pair[0] == "-include" || pair[0] == "-imacros");
        Manifest {
            build: self,
            key: digest_of(pass.causes.iter().flat_map(|(name, text)| [name, text])),
            search: &pass.search,
            list: pass.args.iter().find_map(|arg| arg.strip_prefix(LIST)).unwrap_or_default(),
            forced: forced.map(|pair| pair[1].clone()).collect(),
        }
    }

    fn run_pass(&self, pass: &Pass<'_>) -> Result<Digest> {
        let label = pass.step.kind.to_string();
        files::create_folder(&self.folder)?;
        let manifest = self.manifest(pass);
        let messages = process::run(&mut self.command(pass.step, &pass.args));
        let messages = messages.inspect_err(|_| manifest.track_failure());
        let messages = messages.map_err(|failure| self.failed(&label, &failure))?;
        let text = files::read(&self.folder.join(&pass.step.outputs[0]))?;
        let (mut read, mut seen) = (vec![self.unit.source.clone()], HashSet::new());
        each_marker(&text, |marker| {
            read.extend(marker.opened_file().filter(|file| seen.insert(file.clone())))
        });
        if read.len() == 1 && self.unit.language.is_device() {
            let message = format!(
                "the preprocessor named no header of `{}`, so none could be tracked",
                self.unit.source
            );
            return Err(Error::new(message).hint("remove `-P` from CXXFLAGS and the host flags"));
        }
        pass.search.add_twins(&mut read);
        let portable = self.roots.hide_in_markers(&text);
        let run = Run { result: blake3::hash(&portable), messages, read };
        let args_name_list =
            pass.args.iter().any(|arg| !arg.starts_with(LIST) && names_arch_list(arg.as_bytes()));
        manifest.add(&run, self.roots.tie_of(&portable), args_name_list);
        manifest.track(&run.read);
        self.say(&label, run.messages);
        Ok(run.result)
    }

    /// Asks the compiler where it looks for headers with these flags, and what it predefines.
    fn search_of(&self, step: &Step, args: &[String]) -> Result<(Arc<Search>, Digest)> {
        let mut probe: Vec<String> = Vec::new();
        let mut words = args.iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-D" | "-U" | "-include" | "-imacros" | "-o" => _ = words.next(),
                _ if word.starts_with("-D") || *word == self.unit.source => {}
                _ => probe.push(word.clone()),
            }
        }
        probe.extend(["-dM", "-Wp,-v", "/dev/null"].map(String::from));
        self.context.searches.get(&probe.join("\0"), || {
            let answer = process::run(self.command(step, &probe).env("LC_ALL", "C"));
            let answer = answer.map_err(|failure| self.failed("the host compiler", &failure))?;
            // The order of the macros varies from run to run.
            let (mut macros, search): (Vec<&str>, Vec<&str>) =
                answer.lines().partition(|line| line.starts_with("#define"));
            macros.sort_unstable();
            let setup = digest_of([macros.join("\n"), self.roots.hide(&search.join("\n"))]);
            Ok((Arc::new(self.read_search(&search, &probe)), setup))
        })
    }

    fn read_search(&self, answer: &[&str], args: &[String]) -> Search {
        let job = self.context.job;
        let base = &job.facts.cargo.current_dir;
        let (mut folders, mut system) = (Vec::new(), Vec::new());
        for line in answer {
            let missing =
                || line.strip_prefix("ignoring nonexistent directory \"")?.strip_suffix('"');
            let Some(folder) = line.strip_prefix(' ').or_else(missing) else { continue };
            // gcc reports a system header by its real path where that is shorter.
            let real = base.join(folder).canonicalize().ok();
            let forms = [
                Some(folder),
                real.as_ref().and_then(|real| real.to_str()).filter(|real| *real != folder),
            ];
            let forms = forms.into_iter().flatten().map(str::to_owned);
            let is_named = args.iter().any(|arg| arg.ends_with(folder))
                || job
                    .facts
                    .variables
                    .compiler_env
                    .iter()
                    .any(|variable| variable.value.contains(folder));
            if !is_named || real.as_ref().is_some_and(|real| job.toolkit.include.contains(real)) {
                system.extend(forms.clone());
            }
            folders.extend(forms);
        }
        Search::new(base, folders, system, self.context.scratch)
    }
}
