//! Asks the host compiler where it looks for headers, and what it predefines.

use std::path::Path;
use std::sync::Arc;

use super::workdir::Workdir;
use crate::cache::{Digest, Search, digest_of};
use crate::detect::Family;
use crate::error::Result;
use crate::nvcc::Language;
use crate::nvcc::dryrun::{Phase, Step};
use crate::nvcc::host::{self, HostArg, HostRole};
use crate::util::sort;
use crate::util::text::join;
use crate::util::words;

/// The search of a preprocessing `step` with `args`, and the digest of the compiler's answer.
pub fn of_step(dir: &Workdir<'_>, step: &Step, args: &[String]) -> Result<(Arc<Search>, Digest)> {
    let is_needless = |arg: &HostArg<'_>| match arg.role {
        HostRole::Macro | HostRole::Forced | HostRole::Depfile | HostRole::SideFiles => true,
        HostRole::Untracked => arg.option != "-B" && !arg.option.starts_with("-f"),
        _ => arg.option == "-o" || arg.option == dir.unit.source,
    };
    let mut probe = host::without(args, &is_needless);
    probe.extend(["-dM", "-Wp,-v", "/dev/null"].map(String::from));
    dir.context.searches.get(&probe.join("\0"), || {
        let answer = dir.context.probe(dir.command(step, &probe).env("LC_ALL", "C"));
        let answer = answer.map_err(|mut failure| {
            let is_answer = |line: &&str| {
                line.starts_with(['#', ' '])
                    || line.starts_with("ignoring ")
                    || line.starts_with("End of search")
            };
            failure.output = join(failure.output.lines().filter(|line| !is_answer(line)), "\n");
            dir.fail("the host compiler", &failure)
        })?;
        // The order of the macros varies from run to run.
        let (mut macros, search): (Vec<&str>, Vec<&str>) =
            answer.lines().partition(|line| line.starts_with("#define"));
        sort::all(&mut macros);
        let setup = digest_of([macros.join("\n"), dir.paths.normalize(&search.join("\n"))]);
        Ok((Arc::new(read(dir, &search, &probe)), setup))
    })
}

/// The same for single-call mode, where no step need be known. Only the set of folders matters.
pub fn of_single_call(dir: &Workdir<'_>) -> Result<(Arc<Search>, Digest)> {
    let (job, unit) = (dir.context.job, dir.unit);
    let text = |folder: &Path| folder.to_string_lossy().into_owned();
    let toolkit = job.toolkit.include.iter().map(|folder| text(folder));
    let own = text(&dir.context.header_folder(unit.header));
    let folders = [own].into_iter().chain(job.includes.clone()).chain(toolkit.clone());
    let mut args: Vec<String> = folders.map(|folder| format!("-I{folder}")).collect();
    args.extend(unit.all_host_flags());
    let variables = &job.facts.variables.compiler_env;
    for variable in
        variables.iter().filter(|it| it.name.ends_with("INCLUDES") || it.name.contains("CL"))
    {
        args.extend(words::split_typed(&variable.value, job.is_on_windows()).unwrap_or_default());
    }
    if job.host.family != Family::Msvc && unit.language != Language::Ptx {
        let language = if unit.language == Language::C { "c" } else { "c++" };
        let mut args = host::without(&args, &|arg| arg.role == HostRole::Standard);
        args.extend(["-E", "-x", language].map(String::from));
        let (program, phase) = (text(&job.host.program), Phase::Preprocess(None));
        let step = Step { phase, program, args, inputs: Vec::new(), outputs: Vec::new() };
        return of_step(dir, &step, &step.args);
    }
    // cl.exe has no option that lists its folders.
    dir.context.searches.get(&args.join("\0"), || {
        let lists = job.host.env.iter().filter(|(name, _)| name == "INCLUDE");
        let of_compiler = lists.flat_map(|(_, list)| list.split_terminator(';')).map(str::to_owned);
        let (folders, system) = (host::values(&args, HostRole::Folder), toolkit.chain(of_compiler));
        let search = Search::new(job.checkout(), folders, system.collect(), dir.context.scratch);
        Ok((Arc::new(search), digest_of([""])))
    })
}

fn read(dir: &Workdir<'_>, answer: &[&str], args: &[String]) -> Search {
    let job = dir.context.job;
    let (mut folders, mut system) = (Vec::new(), Vec::new());
    for line in answer {
        let missing = || line.strip_prefix("ignoring nonexistent directory \"")?.strip_suffix('"');
        let Some(folder) = line.strip_prefix(' ').or_else(missing) else { continue };
        // gcc reports a system header by its real path where that is shorter.
        let real = job.checkout().join(folder).canonicalize().ok();
        let forms = [
            Some(folder),
            real.as_ref().and_then(|real| real.to_str()).filter(|real| *real != folder),
        ];
        let forms = forms.into_iter().flatten().map(str::to_owned);
        // gcc's own folders are absolute, and no flag or variable names them.
        let is_named = Path::new(folder).is_relative()
            || args
                .iter()
                .any(|arg| arg.trim_end_matches('/').ends_with(folder.trim_end_matches('/')))
            || job.facts.variables.compiler_env.iter().any(|it| it.value.contains(folder));
        if !is_named || real.as_ref().is_some_and(|real| job.toolkit.include.contains(real)) {
            system.extend(forms.clone());
        }
        folders.extend(forms);
    }
    Search::new(job.checkout(), folders, system, dir.context.scratch)
}
