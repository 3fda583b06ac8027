//! Runs of nvcc's own tools that are no part of the product.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::dialect;
use crate::abi::signature::Side;
use crate::arch::{Gencode, Image, Target, Version};
use crate::compile::{self, Compilation, Recipe, Unit};
use crate::error::{Error, Result};
use crate::nvcc::Language;
use crate::nvcc::dryrun::{MAKES_ID, Phase, Step};
use crate::nvcc::host::{self, HostRole};
use crate::nvcc::intermediates::{self, HOST_PASS, MODULE_ID};
use crate::util::bytes::contains;
use crate::util::collect::CollectVec;
use crate::util::files;

/// How the names of these runs' files begin.
const OWN: &str = "unit.view";
/// The front end's options that only change the code or the warnings.
const NEEDLESS: [&str; 7] =
    ["-w", "-g", "-generate-line-info", "-lto", "--promote_warnings", "-Werror", MAKES_ID];

/// How the host compiler's flags begin that can change a layout.
const LAYOUT_FLAGS: &str =
    "-fshort- -fpack-struct -funsigned- -fsigned- -fms- -fabi- -mms- -malign- -mlong-double";
/// The same for cl.exe, after the `/` or `-`.
const MSVC_LAYOUT_FLAGS: &str = "Zp J vm vd Zc:wchar_t Zc:enumTypes";

/// A run's error is all that the tool printed.
pub struct Tools<'a> {
    pub source: &'a Compilation<'a>,
    front_end: OnceCell<Result<(Step, Target), String>>,
}

impl<'a> Tools<'a> {
    pub fn new(source: &'a Compilation<'a>) -> Self {
        Self { source, front_end: OnceCell::new() }
    }

    /// The text of one of the source's intermediate files.
    pub fn text(&self, name: &str) -> Result<String> {
        Ok(self.readable(files::read(&self.source.file(name)?)?))
    }

    fn readable(&self, bytes: Vec<u8>) -> String {
        dialect::for_reading(bytes, &self.source.dir.context.job.checkout().to_string_lossy())
    }

    /// The plain C and the launch stubs that the device front end makes of `text`.
    pub fn lower(&self, text: &str) -> Result<[String; 2], String> {
        let names = ["cudafe1.gpu", "cudafe1.stub.c"];
        names.iter().for_each(|name| _ = fs::remove_file(self.path(name)));
        let can_stop_early = self.source.dir.context.job.toolkit.version() >= Version::new(12, 6);
        let ran = self.run_front_end(text, can_stop_early.then_some("--device-syntax-only"));
        // These are written before any code is generated, which a type of the host's can crash.
        match (names.map(|name| self.read(name)), ran) {
            (_, Err(errors)) if !errors.contains("(codegen)") => Err(errors),
            ([lowered, stub], _) => Ok([lowered?, stub?].map(|bytes| self.readable(bytes))),
        }
    }

    /// Compiles C++ that includes nothing for `side`, and returns the PTX or the object file.
    pub fn compile(&self, side: Side, code: &str) -> Result<Vec<u8>, String> {
        let dir = &self.source.dir;
        let Some(dryrun) = dir.dryrun() else {
            self.write("cu", code)?;
            let mut nvcc = compile::nvcc(dir.context.job);
            nvcc.args(dir.unit.archs().last().map(|arch| format!("-arch=compute_{arch}")));
            self.run(
                nvcc.args(["-w", "-ptx"]).arg(self.path("cu")).arg("-o").arg(self.path("ptx")),
            )?;
            return self.read("ptx");
        };
        if side == Side::Device {
            self.run_front_end(&code.replace("__device__", "__attribute__((device))"), None)?;
            return self.read("ptx");
        }
        let step = dryrun.step(Phase::HostCompile).ok_or("no step runs the host compiler")?;
        self.write("cpp", &code.replace("__device__", ""))?;
        let mut args =
            as_cxx(&dir.args_of(step), &|role| !matches!(role, HostRole::Plain | HostRole::Input));
        args.retain(|arg| arg != "-o" && *arg != dir.unit.source && !arg.starts_with("./unit."));
        let own: &[&str] =
            if cfg!(windows) { &["-w", "-GL-"] } else { &["-std=c++11", "-w", "-fno-lto"] };
        args.extend(own.iter().map(|flag| (*flag).to_owned()));
        args.extend([format!("./{OWN}.cpp"), "-o".to_owned(), format!("./{OWN}.o")]);
        self.run(&mut dir.command(step, &args))?;
        self.read("o")
    }

    pub fn has_layout_flags(&self) -> bool {
        let dir = &self.source.dir;
        let step = dir.dryrun().and_then(|dryrun| dryrun.step(Phase::HostCompile));
        let args = step.map(|step| dir.args_of(step)).unwrap_or_default();
        let (flags, sign) = if cfg!(windows) { (MSVC_LAYOUT_FLAGS, 1) } else { (LAYOUT_FLAGS, 0) };
        let names = args.iter().filter_map(|arg| arg.get(sign..));
        flags.split(' ').any(|start| names.clone().any(|name| name.starts_with(start)))
    }

    /// Has the host compiler read what it compiled, and then `code`, which can name private members.
    pub fn check_after_source(&self, code: &str) -> Result<(), String> {
        let dir = &self.source.dir;
        let step = dir.dryrun().and_then(|dryrun| dryrun.step(Phase::HostCompile));
        let step = step.ok_or("no step runs the host compiler")?;
        for input in &step.inputs {
            self.source.file(input).map_err(|error| error.message().to_owned())?;
        }
        self.write("cpp", code)?;
        let writes = [HostRole::Output, HostRole::Depfile, HostRole::SideFiles];
        let mut args = host::without(&dir.args_of(step), &|arg| writes.contains(&arg.role));
        let is_input = |arg: &String| *arg == dir.unit.source || arg.ends_with(".cudafe1.cpp");
        let place = args.iter().rposition(is_input).ok_or("it has no input")?;
        if cfg!(windows) && args[place] == dir.unit.source {
            // cl.exe would look for it beside the other file.
            args[place] = dir.context.job.checkout().join(&args[place]).display().to_string();
        }
        let [include, check] =
            if cfg!(windows) { ["-FI", "-Zs"] } else { ["-include", "-fsyntax-only"] };
        args.insert(place, include.to_owned());
        args.extend(["-w", check, &format!("./{OWN}.cpp")].map(String::from));
        let has_access = dir.unit.language != Language::C && !cfg!(windows);
        args.extend(has_access.then(|| "-fno-access-control".to_owned()));
        self.run(&mut dir.command(step, &args))
    }

    fn run_front_end(&self, text: &str, option: Option<&str>) -> Result<(), String> {
        let dir = &self.source.dir;
        let find = || self.find_front_end().map_err(|error| error.message().to_owned());
        let (step, arch) = self.front_end.get_or_init(find).as_ref()?;
        self.write("cpp1.ii", &dialect::for_front_end(text))?;
        let mut args: Vec<String> =
            ["-w"].into_iter().chain(option).map(String::from).collect_vec();
        // With the source's own id, internal kernels have the symbols that they have in its images.
        args.extend(self.source.file(MODULE_ID).is_err().then(|| MAKES_ID.to_owned()));
        // libcu++ gives the host functions for `__float128`, which device code has from 10.0 on.
        let targets = dir.context.job.toolkit.targets.iter();
        let newer = targets.filter(|target| target.capability.number() >= 100).min();
        let needs_newer = |newer: &&Target| {
            *newer > arch && contains(text.as_bytes(), b"__numeric_limits_impl<__float128")
        };
        let newer = newer.filter(needs_newer).unwrap_or(arch);
        let (own_files, own_arch) = (intermediates::of_arch(*arch, ""), format!("compute_{arch}"));
        let mut given = dir.args_of(step).into_iter();
        while let Some(arg) = given.next() {
            match arg.strip_prefix("./").and_then(|name| name.strip_prefix(&own_files)) {
                Some(extension) => args.push(format!("./{OWN}.{extension}")),
                None if arg == "-o" || arg == "-olto" => drop(given.next()),
                None if arg == own_arch => args.push(format!("compute_{newer}")),
                None if NEEDLESS.contains(&arg.as_str()) => {}
                None => args.push(arg),
            }
        }
        args.extend(["-o".to_owned(), format!("./{OWN}.ptx")]);
        self.run(&mut dir.command(step, &args))
    }

    /// The front end's step for the highest architecture. A C or C++ source has to borrow one.
    fn find_front_end(&self) -> Result<(Step, Target)> {
        let dir = &self.source.dir;
        let recipe = if dir.unit.language == Language::Cuda {
            &*dir.recipe
        } else {
            let lowest = dir.context.job.toolkit.targets.iter().min();
            let pairs = Vec::from_iter(lowest.map(|target| Gencode::of(Image::machine(*target))));
            &Recipe::ask(
                dir.context,
                &Unit { language: Language::Cuda, pairs, ..dir.unit.clone() },
            )?
        };
        let steps = recipe.dryrun.iter().flat_map(|dryrun| &dryrun.steps);
        let front_ends = steps.filter_map(|step| match step.phase {
            Phase::FrontEnd(arch) => Some((step.clone(), arch)),
            _ => None,
        });
        let highest = front_ends.max_by_key(|(_, arch)| *arch);
        highest.ok_or_else(|| Error::new("nvcc's dry run is not understood"))
    }

    /// The host pass. The front end takes no C, so a C source gets the system's headers as C++
    /// reads them, unless C++ refuses one.
    pub fn host_text(&self) -> Result<String> {
        let dir = &self.source.dir;
        let step = dir.dryrun().and_then(|dryrun| dryrun.steps.first());
        let preprocess = |step| self.preprocess(step, as_cxx(&dir.args_of(step), &|_| false), "ii");
        let text = step.filter(|_| dir.unit.language == Language::C).and_then(preprocess);
        text.map_or_else(|| self.text(HOST_PASS), Ok)
    }

    /// A pass's text, whether or not its own step has run. A module has none for the host.
    /// Steps can fail at the same time, so each gives its `label`.
    pub fn preprocess_again(&self, arch: Option<Target>, label: &str) -> Option<String> {
        let dryrun = self.source.dir.dryrun()?;
        let own = dryrun.step(Phase::Preprocess(arch));
        let any = || dryrun.steps.iter().find(|step| matches!(step.phase, Phase::Preprocess(_)));
        let step = own.or_else(any)?;
        let mut args = self.source.dir.args_of(step);
        let is_of_device = |arg: &str| {
            arg.starts_with("-D__CUDA_ARCH_") && !arg.starts_with("-D__CUDA_ARCH_LIST__")
        };
        args.retain(|arg| own.is_some() || !is_of_device(arg));
        let name: String = label.chars().filter(char::is_ascii_alphanumeric).collect();
        self.preprocess(step, args, &format!("{name}.ii"))
    }

    fn preprocess(&self, step: &Step, mut args: Vec<String>, extension: &str) -> Option<String> {
        let output = args.iter().rposition(|arg| arg == "-o")? + 1;
        *args.get_mut(output)? = format!("./{OWN}.{extension}");
        self.run(&mut self.source.dir.command(step, &args)).ok()?;
        self.read(extension).ok().map(|bytes| self.readable(bytes))
    }

    fn run(&self, command: &mut Command) -> Result<(), String> {
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default();
        let label = format!("the analysis ({})", tool.to_string_lossy());
        let ran = self.source.dir.run(&label, &[format!("{OWN}.cpp1.ii")], command);
        ran.map(drop).map_err(|failure| failure.output + &failure.ending.unwrap_or_default())
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.source.dir.folder.join(format!("{OWN}.{extension}"))
    }

    fn read(&self, extension: &str) -> Result<Vec<u8>, String> {
        files::read(&self.path(extension)).map_err(|error| error.message().to_owned())
    }

    fn write(&self, extension: &str, text: &str) -> Result<(), String> {
        files::write(&self.path(extension), text).map_err(|error| error.message().to_owned())
    }
}

/// The host compiler's `args` for C++, without warnings and the flags that `drops` picks.
fn as_cxx(args: &[String], drops: &dyn Fn(HostRole) -> bool) -> Vec<String> {
    let mut args = host::without(args, &|arg| {
        let is_warning = arg.option.starts_with("-W") && !arg.option.starts_with("-Wp,");
        let is_dialect = matches!(arg.role, HostRole::Standard | HostRole::Language);
        is_warning || is_dialect || arg.option.starts_with("-pedantic") || drops(arg.role)
    });
    if cfg!(windows) {
        args.retain(|arg| !["-TC", "/WX"].contains(&arg.as_str()));
        args.splice(..0, ["-TP", "-std:c++17"].map(String::from));
    } else {
        args.splice(..0, ["-x", "c++"].map(String::from));
    }
    args
}
