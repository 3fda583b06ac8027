//! Which architectures a wrapped call builds: its own, or the plan's.

use serde::{Deserialize, Serialize};

use super::call::{Call, Makes};
use crate::arch::{Capability, Gencode, Image, Suffix, Target};
use crate::nvcc::Flags;
use crate::nvcc::command_line::Arg;
use crate::nvcc::options::Role;

/// The plan's architectures, and when they take the place of a call's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archs {
    /// The plan's `-gencode` flags.
    pub flags: Vec<String>,
    /// The flags that `-arch=native` stands for. With none, it is left to nvcc.
    pub native: Vec<String>,
    /// This machine's GPUs.
    pub gpus: Vec<Capability>,
    /// Whether a fixed list is replaced too.
    pub force: bool,
}

fn is_arch(arg: &Arg) -> bool {
    matches!(arg.role, Role::Arch | Role::Code | Role::Gencode)
}

fn own_flags(call: &Call) -> Vec<Arg> {
    call.args.iter().filter(|arg| is_arch(arg)).cloned().collect()
}

/// Whether the call leaves its architectures to nvcc's default.
pub fn names_none(call: &Call) -> bool {
    !call.args.iter().any(is_arch)
}

pub fn is_native(call: &Call) -> bool {
    call.value("gpu-architecture") == Some("native")
}

impl Archs {
    /// The plan's pairs.
    pub fn pairs(&self) -> Vec<Gencode> {
        Flags::parse(&self.flags).unwrap_or_default().pairs
    }

    /// The targets' numbers with commas between, as `exec` sets CUDA_ARCH.
    pub fn numbers(&self) -> String {
        let mut targets: Vec<Target> = self.pairs().iter().map(|it| it.image.target()).collect();
        targets.sort();
        targets.dedup();
        crate::util::text::join(targets, ",")
    }

    /// The call with the plan's architectures, unless its own stand.
    pub(super) fn apply(&self, call: &Call) -> Option<Call> {
        let (makes, own) = (call.makes(), own_flags(call));
        // Some projects expect `sm_90` or `-arch=sm_90` in CUDA_ARCH, or a single number.
        let numbers = self.numbers();
        let is_stray = |arg: &Arg| arg.role == Role::LinkInput && arg.value() == numbers;
        let is_pasted = |arg: &Arg| {
            let value = arg.value();
            value == numbers
                || numbers.contains(',') && value.contains(&numbers)
                || value.contains("+PTX")
        };
        let is_garbled = own.iter().any(is_pasted) || call.args.iter().any(is_stray);
        let takes_plan = self.force
            || !call.is_cmakes_probe()
                && (own.is_empty() || is_garbled || is_native(call) && self.gpus.is_empty());
        let flags = if takes_plan { &self.flags } else { &self.native };
        let is_replaced = takes_plan || is_native(call) && !flags.is_empty();
        if makes == Makes::Answer || call.inputs().is_empty() || !is_replaced {
            return None;
        }
        let mut pairs = with_suffixes(&Flags::parse(flags).unwrap_or_default().pairs, &own);
        let mut args = call.args.clone();
        args.retain(|arg| !is_arch(arg) && !is_stray(arg));
        let for_lto = makes != Makes::Link
            && (own.iter().any(|arg| arg.value().contains("lto_"))
                || args.iter().any(|arg| arg.role == Role::Lto));
        if makes.is_for_one_arch() || makes == Makes::Link && call.has("cubin") {
            // A project with a file for each architecture keeps those that the plan has.
            let asked = images_of(call).first().map(|image| image.capability());
            let kept = pairs.iter().copied().find(|pair| Some(pair.image.capability()) == asked);
            let one = kept.or_else(|| self.one_of(&pairs))?.arch;
            let image = if call.has("cubin") { Image::machine(one) } else { Image::ptx(one) };
            pairs = vec![Gencode::of(image)];
        }
        // nvcc refuses `-dlto` beside `-gencode`, except in a link.
        args.retain(|arg| !for_lto || arg.role != Role::Lto);
        for pair in pairs {
            let code = if for_lto { format!("lto_{}", pair.arch) } else { pair.image.to_string() };
            let value = format!("arch=compute_{},code={code}", pair.arch);
            let arg = Arg::own(Role::Gencode, "-gencode", Some(&value));
            if !args.contains(&arg) {
                args.push(arg);
            }
        }
        Some(Call { args })
    }

    /// The pair that the oldest GPU here runs, or else the lowest.
    fn one_of(&self, pairs: &[Gencode]) -> Option<Gencode> {
        let local = self.gpus.iter().find_map(|gpu| Gencode::chosen(pairs, *gpu));
        local.or(pairs.iter().copied().min_by_key(|pair| pair.arch))
    }
}

/// The plan's pairs, each with the suffix that the call's `own` flags give its chip or its family.
fn with_suffixes(pairs: &[Gencode], own: &[Arg]) -> Vec<Gencode> {
    let values = own.iter().flat_map(|arg| &arg.values);
    let words = values.flat_map(|value| value.split(|c: char| !c.is_ascii_alphanumeric()));
    let asked: Vec<Target> = words.filter_map(Target::parse).collect();
    let suffixed = |pair: &Gencode| {
        let target = pair.image.target();
        let reaching = asked.iter().filter(|asked| asked.ptx_reaches(target.capability));
        let suffix = reaching.map(|asked| asked.suffix).max().unwrap_or(Suffix::Plain);
        let image = if pair.image.is_ptx() { Image::ptx } else { Image::machine };
        if suffix > target.suffix { Gencode::of(image(target.with(suffix))) } else { *pair }
    };
    pairs.iter().map(suffixed).collect()
}

/// The images that a call's flags name. A keyword leaves them unknown.
pub fn images_of(call: &Call) -> Vec<Image> {
    // The link makes machine code of LTO code.
    let mut own = own_flags(call);
    for value in own.iter_mut().flat_map(|arg| &mut arg.values) {
        *value = value.replace("lto_", "sm_");
    }
    let pairs = Flags::new(&own).unwrap_or_default().pairs;
    let mut images: Vec<Image> = match call.makes() {
        Makes::Ptx => pairs.iter().map(|pair| Image::ptx(pair.arch)).collect(),
        Makes::Cubin => pairs.iter().map(|pair| pair.image).filter(|it| !it.is_ptx()).collect(),
        _ => pairs.iter().map(|pair| pair.image).collect(),
    };
    images.sort();
    images.dedup();
    images
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::text::join;
    use crate::wrapper::call::of;

    fn plan(images: &str, gpus: &[&str], force: bool) -> Archs {
        let flag = |image: &str| Gencode::of(image.parse().unwrap()).to_string();
        let gpus = gpus.iter().map(|gpu| gpu.parse().unwrap()).collect();
        Archs { flags: images.split(' ').map(flag).collect(), native: Vec::new(), gpus, force }
    }

    fn built(archs: &Archs, line: &str) -> Option<String> {
        Some(join(images_of(&archs.apply(&of(line))?), " "))
    }

    #[test]
    fn a_projects_own_list_stands_and_no_list_gets_the_plans() {
        let archs = plan("sm_80 sm_90 compute_90", &[], false);
        assert_eq!(built(&archs, "-c a.cu -arch=sm_75"), None);
        assert_eq!(built(&archs, "--version"), None);
        for line in [
            "-c a.cu",
            "-c a.cu -arch native",
            "-dlink a.o",
            "-c a.cu -arch=sm_80,90",
            "80,90 -c a.cu",
            "-c a.cu -gencode arch=compute_80,90,code=sm_80,90",
        ] {
            assert_eq!(built(&archs, line).unwrap(), "sm_80 sm_90 compute_90", "{line}");
        }
        assert_eq!(built(&archs, "-c CMakeCUDACompilerABI.cu"), None);
    }

    #[test]
    fn native_is_this_machines_gpu_whatever_the_list() {
        let mut archs = plan("sm_80", &["9.0"], false);
        assert_eq!(built(&archs, "-c a.cu -arch=native"), None);
        archs.native = plan("sm_90", &[], false).flags;
        assert_eq!(built(&archs, "-c a.cu -arch=native").unwrap(), "sm_90");
    }

    #[test]
    fn one_file_of_ptx_or_machine_code_is_for_the_gpu_here() {
        assert_eq!(built(&plan("sm_80 sm_90", &[], false), "-ptx a.cu").unwrap(), "compute_80");
        assert_eq!(built(&plan("sm_80 sm_90", &["9.0"], false), "-cubin a.cu").unwrap(), "sm_90");
        let forced = plan("sm_80 sm_90", &[], true);
        for (own, image) in [("sm_80", "sm_80"), ("sm_90a", "sm_90a"), ("sm_70", "sm_80")] {
            assert_eq!(built(&forced, &format!("-cubin a.cu -arch={own}")).unwrap(), image);
        }
    }

    #[test]
    fn a_forced_list_keeps_the_projects_suffixes() {
        let archs = plan("sm_80 sm_90 sm_103 sm_120 compute_120", &[], true);
        let line = "-c a.cu -gencode arch=compute_70,code=sm_70 -gencode=arch=compute_90a,code=sm_90a \
                    -gencode=arch=compute_100f,code=[sm_100f] -gencode=arch=compute_121a,code=sm_121a";
        assert_eq!(built(&archs, line).unwrap(), "sm_80 sm_90a sm_103f sm_120 compute_120");
        assert_eq!(built(&archs, "-c a.cu -arch=sm_70 --dryrun"), None);
    }

    #[test]
    fn lto_stays_lto() {
        let archs = plan("sm_90 compute_90", &[], true);
        for line in ["-dc a.cu -dlto -arch=sm_80", "-dc a.cu -gencode arch=compute_80,code=lto_80"]
        {
            let words = archs.apply(&of(line)).unwrap().words().join(" ");
            assert_eq!(words, "-dc a.cu -gencode=arch=compute_90,code=lto_90");
        }
    }
}
