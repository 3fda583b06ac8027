//! Reads the steps that `nvcc --dryrun` prints.

use super::intermediates;
use crate::arch::{Gencode, Image, Target};
use crate::util::words;

/// The option that has a front end write the module id, where others read it.
pub const MAKES_ID: &str = "--gen_module_id_file";

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The host compiler's `-E`, for a device pass or else the host pass.
    Preprocess(Option<Target>),
    /// cudafe++ takes the host code out of the host pass.
    HostFrontEnd,
    /// cicc turns a device pass into PTX.
    FrontEnd(Target),
    /// ptxas makes machine code.
    Assemble(Gencode),
    /// ptxas reads PTX that would otherwise ship unread.
    Validate(Target),
    /// fatbinary.
    Bundle,
    /// The host compiler makes the object.
    HostCompile,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Preprocess(Some(arch)) => write!(f, "preprocessing for compute_{arch}"),
            Self::Preprocess(None) => f.write_str("preprocessing for the host"),
            Self::HostFrontEnd => f.write_str("cudafe++"),
            Self::FrontEnd(arch) => write!(f, "cicc for compute_{arch}"),
            Self::Assemble(pair) => write!(f, "ptxas for {}", pair.image),
            Self::Validate(arch) => write!(f, "ptxas for compute_{arch}"),
            Self::Bundle => f.write_str("fatbinary"),
            Self::HostCompile => f.write_str("the host compiler"),
        }
    }
}

/// One command. Its arguments name intermediate files as `./NAME`.
#[derive(Clone, Debug)]
pub struct Step {
    pub phase: Phase,
    pub program: String,
    pub args: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl Step {
    /// The word after `option`.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        let place = self.args.iter().position(|arg| arg == option)?;
        self.args.get(place + 1).map(String::as_str)
    }

    pub fn has(&self, option: &str) -> bool {
        self.args.iter().any(|arg| arg == option)
    }

    /// Gives an intermediate file another name.
    pub fn rename(&mut self, from: &str, to: &str) {
        let names = self.inputs.iter_mut().chain(&mut self.outputs);
        names.filter(|name| *name == from).for_each(|name| *name = to.to_owned());
        for arg in &mut self.args {
            if arg == from {
                *arg = to.to_owned();
            } else if intermediate(arg) == Some(from) {
                *arg = format!("{}{to}", &arg[..arg.len() - from.len()]);
            }
        }
    }
}

/// nvcc's steps for one source.
#[derive(Clone, Debug, Default)]
pub struct Dryrun {
    /// The variables that nvcc sets for its steps.
    pub env: Vec<(String, String)>,
    pub steps: Vec<Step>,
    /// nvcc's own warnings.
    pub messages: String,
}

fn intermediate(arg: &str) -> Option<&str> {
    let name = arg.rsplit('=').next()?.strip_prefix("./")?;
    name.starts_with("unit.").then_some(name)
}

/// Splits nvcc's text into its commands' words, and a dry run that has all but the steps.
/// The error is a command that only a shell could run.
pub fn commands(text: &str) -> Result<(Vec<Vec<String>>, Dryrun), String> {
    let windows = text.contains("#$ _WIN_PLATFORM_=");
    let (mut commands, mut dryrun) = (Vec::new(), Dryrun::default());
    for line in text.lines() {
        let Some(command) = line.strip_prefix("#$ ") else {
            dryrun.messages += &format!("{line}\n");
            continue;
        };
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match command.split_once('=').filter(|(name, _)| is_name(name)) {
            // nvcc quotes this value when it prints it, and not when it sets it.
            Some((name @ "NV_NVVM_VERSION", value)) => {
                dryrun.env.push((name.to_owned(), value.trim_matches('"').to_owned()));
            }
            Some((name, value)) => dryrun.env.push((name.to_owned(), value.to_owned())),
            None if command.starts_with("rm ") || command.starts_with("erase ") => {}
            None if windows => commands.push(windows_command(command).ok_or(command)?),
            None => {
                let words = words::split_simple_command(command).filter(|words| !words.is_empty());
                commands.push(words.ok_or(command)?);
            }
        }
    }
    Ok((commands, dryrun))
}

/// A command of nvcc.exe's in the form that nvcc gives on Linux: the output follows `-o`, and
/// intermediate files are `./NAME`.
fn windows_command(line: &str) -> Option<Vec<String>> {
    // cmd.exe takes off an outer pair of quotes.
    let inner = line.trim_end().strip_prefix("\"\"").and_then(|rest| rest.strip_suffix('"'));
    let mut words = words::split_windows(&inner.map_or(line.to_owned(), |it| format!("\"{it}")))?;
    let variable = words.first()?.strip_prefix('%').and_then(|rest| rest.split_once("%\\"));
    words[0] = variable.map_or(words[0].clone(), |(name, rest)| format!("${name}/{rest}"));
    let mut output = None;
    if let Some(place) = words.iter().position(|word| word == ">") {
        output = Some(words.get(place + 1)?.clone());
        words.drain(place..place + 2);
    } else if let Some(place) = words.iter().position(|word| word.starts_with("-Fo")) {
        output = Some(words.remove(place).split_off("-Fo".len()));
    }
    for word in words.iter_mut().filter(|word| word.ends_with(".cudafe1.cpp")) {
        *word = word.rsplit_once('\\').map_or(word.clone(), |(_, name)| format!("./{name}"));
    }
    words.extend(output.into_iter().flat_map(|output| ["-o".to_owned(), output]));
    let needs_more = |word: &String| word.starts_with(['@', '>', '<', '|', '&']);
    (!words.iter().any(needs_more)).then_some(words)
}

impl Dryrun {
    /// The error is the line that is not understood.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (commands, mut dryrun) = commands(text)?;
        for command in commands {
            dryrun.add(command.clone()).ok_or_else(|| command.join(" "))?;
        }
        dryrun.settle_names();
        Ok(dryrun)
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.iter().rev().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn maker_of(&self, name: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.outputs.iter().any(|output| output == name))
    }

    /// The step of one phase.
    pub fn step(&self, phase: Phase) -> Option<&Step> {
        self.steps.iter().find(|step| step.phase == phase)
    }

    fn add(&mut self, mut args: Vec<String>) -> Option<()> {
        let mut program = args.remove(0);
        if let Some((name, rest)) = program.strip_prefix('$').and_then(|path| path.split_once('/'))
        {
            program = format!("{}/{rest}", self.var(name)?);
        }
        // A file's first mention is where it is made.
        let names = args.iter().filter_map(|arg| intermediate(arg)).map(str::to_owned);
        let (inputs, outputs) = names.partition(|name| self.maker_of(name).is_some());
        let mut step = Step { phase: Phase::Bundle, program, args, inputs, outputs };
        let arch_of =
            |step: &Step| Target::parse(step.value_of("-arch")?.strip_prefix("compute_")?);
        step.phase = match step.program.rsplit('/').next()? {
            "cicc" => Phase::FrontEnd(arch_of(&step)?),
            "cudafe++" => Phase::HostFrontEnd,
            "fatbinary" => Phase::Bundle,
            "ptxas" => {
                let image: Image =
                    step.args.iter().find_map(|a| a.strip_prefix("-arch="))?.parse().ok()?;
                match self.steps[self.maker_of(step.inputs.first()?)?].phase {
                    Phase::FrontEnd(arch) if image.is_ptx() => Phase::Validate(arch),
                    Phase::FrontEnd(arch) => Phase::Assemble(Gencode { image, arch }),
                    _ => return None,
                }
            }
            _ if step.has("-E") => Phase::Preprocess(None),
            _ if step.has("-c") => Phase::HostCompile,
            _ => return None,
        };
        if let Phase::FrontEnd(arch) = step.phase {
            let pass = self.maker_of(step.inputs.iter().find(|name| name.ends_with(".ii"))?)?;
            self.steps[pass].phase = Phase::Preprocess(Some(arch));
        }
        // A second bundle or object would be a product that nothing here collects.
        let is_repeated = matches!(step.phase, Phase::Bundle | Phase::HostCompile)
            && self.step(step.phase).is_some();
        let has_use = !step.outputs.is_empty() || matches!(step.phase, Phase::Validate(_));
        (has_use && !is_repeated).then(|| self.steps.push(step))
    }

    /// Names each file by its architecture alone.
    fn settle_names(&mut self) {
        let mut renames = Vec::new();
        for step in &self.steps {
            for name in step.outputs.iter().filter(|name| *name != intermediates::MODULE_ID) {
                let settled = match step.phase {
                    Phase::Preprocess(Some(arch)) | Phase::FrontEnd(arch) => {
                        let rest = name.strip_prefix(&intermediates::of_arch(arch, ""));
                        intermediates::of_arch(arch, rest.unwrap_or(&name["unit.".len()..]))
                    }
                    Phase::Assemble(pair) => intermediates::image(pair.image),
                    _ => continue,
                };
                renames.push((name.clone(), settled));
            }
        }
        for step in &mut self.steps {
            renames.iter().for_each(|(from, to)| step.rename(from, to));
        }
    }
}

#[cfg(test)]
mod tests;
