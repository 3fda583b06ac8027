//! Asks the host compiler where it looks for headers, and what it predefines.

use std::path::{Path, absolute};
use std::sync::Arc;

use super::workdir::Workdir;
use crate::cache::{Digest, Search, digest_of};
use crate::detect::Variable;
use crate::error::Result;
use crate::nvcc::Language;
use crate::nvcc::dryrun::{Phase, Step};
use crate::nvcc::host::{self, HostArg, HostRole};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::join;
use crate::util::words;

/// The search of a preprocessing `step` with `args`, and the digest of the compiler's answer.
pub fn of_step(dir: &Workdir<'_>, step: &Step, args: &[String]) -> Result<(Arc<Search>, Digest)> {
    if cfg!(windows) {
        return of_flags(dir, args.to_vec());
    }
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
    let folders = [own].into_iter().chain(job.includes.clone()).chain(toolkit);
    let mut args: Vec<String> = folders.map(|folder| format!("-I{folder}")).collect_vec();
    args.extend(unit.all_host_flags());
    args.extend(words_of_variables(dir, &|it| it.name.ends_with("INCLUDES")));
    if cfg!(windows) || unit.language == Language::Ptx {
        return of_flags(dir, args);
    }
    let language = if unit.language == Language::C { "c" } else { "c++" };
    let mut args = host::without(&args, &|arg| arg.role == HostRole::Standard);
    args.extend(["-E", "-x", language].map(String::from));
    let (program, phase) = (text(&job.host.program), Phase::Preprocess(None));
    let step = Step { phase, program, args, inputs: Vec::new(), outputs: Vec::new() };
    of_step(dir, &step, &step.args)
}

fn words_of_variables(dir: &Workdir<'_>, is_wanted: &dyn Fn(&Variable) -> bool) -> Vec<String> {
    let variables = dir.context.job.facts.variables.compiler_env.iter();
    let values = variables.filter(|it| is_wanted(it)).map(|it| &it.value);
    values.flat_map(|it| words::split_typed(it, cfg!(windows)).unwrap_or_default()).collect_vec()
}

/// The search that flags and variables ask for. cl.exe has no option that lists its folders.
fn of_flags(dir: &Workdir<'_>, mut args: Vec<String>) -> Result<(Arc<Search>, Digest)> {
    let job = dir.context.job;
    args.extend(words_of_variables(dir, &Variable::is_of_cl));
    let list = job.host.include_list().unwrap_or_default();
    let mut folders = host::values(&args, HostRole::Folder);
    dir.context.searches.get(&folders.join("\0"), || {
        let full = |folder: &str| {
            let full = absolute(job.checkout().join(folder)).ok().filter(|_| cfg!(windows));
            full.map_or(folder.to_owned(), |full| full.to_string_lossy().into_owned())
        };
        let of_compiler = list.split(';').filter(|folder| !folder.is_empty()).map(full);
        folders =
            folders.iter().map(|folder| full(folder)).chain(of_compiler.clone()).collect_vec();
        let toolkit = job.toolkit.include.iter().map(|it| it.to_string_lossy().into_owned());
        // A project's own folder can be on the list too.
        let of_compiler = of_compiler.filter(|folder| dir.paths.normalize(folder) == *folder);
        let system = toolkit.chain(of_compiler).collect_vec();
        let search = Search::new(job.checkout(), folders, system, dir.context.scratch);
        Ok((Arc::new(search), digest_of([dir.paths.normalize(list)])))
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
