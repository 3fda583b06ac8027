//! `cubuild inspect`: the device code in a file, and what a GPU would do with it.

mod container;
mod cubin;
mod fatbin;
#[cfg(test)]
mod fuzz;
mod kernels;
mod module;
mod ptx;
mod report;
mod unpack;
mod verdict;

use std::fs::File;
use std::path::{Path, PathBuf};

use cubuild::internals::text::one_line;
use cubuild::{Capability, Error, Result, Version};
use memmap2::Mmap;

use container::Failure;
use module::{Depth, Module};

const KINDS: &str = "give a fatbin, cubin, PTX file, object, archive, shared library or executable";

#[derive(clap::Args)]
pub struct Args {
    /// A fatbin, cubin, PTX file, object, archive, shared library or executable
    file: PathBuf,
    /// List each module's images, not the totals
    #[arg(long)]
    modules: bool,
    /// Unpack every image, and list what each kernel weighs
    #[arg(long)]
    kernels: bool,
}

pub fn run(
    args: &Args,
    gpus: &[Capability],
    driver: Option<Version>,
    json: bool,
) -> Result<String> {
    let modules = read(&args.file, if args.kernels { Depth::Kernels } else { Depth::Images })?;
    let judgements: Vec<_> =
        gpus.iter().map(|gpu| verdict::judge(&modules, *gpu, driver)).collect();
    Ok(if json {
        format!("{:#}\n", report::json(&modules, &judgements))
    } else {
        report::text(&modules, &judgements, args.modules)
    })
}

fn read(path: &Path, depth: Depth) -> Result<Vec<Module>> {
    let name = one_line(&path.to_string_lossy());
    let unreadable = |cause| Error::io("read", path, &cause);
    // Opening a pipe would wait for its writer.
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(Error::new(format!("`{name}` is not a regular file")).hint(KINDS));
    }
    let file = File::open(path).map_err(unreadable)?;
    // SAFETY: the file must not change while it is mapped. Like a linker, we take that on trust:
    // libraries run to gigabytes, of which only the headers are read.
    let bytes = unsafe { Mmap::map(&file) }.map_err(unreadable)?;
    match container::read(&bytes, depth) {
        Ok(modules) if modules.iter().any(|module| !module.entries.is_empty()) => Ok(modules),
        Ok(_) => Err(Error::new(format!("`{name}` holds no device code"))
            .hint("a program's kernels may be in a shared library, or be compiled as it runs")),
        Err(Failure::Unrecognised) => {
            Err(Error::new(format!("`{name}` is not a kind of file that holds device code"))
                .hint(KINDS))
        }
        Err(Failure::ThinArchive) => Err(Error::new(format!("`{name}` is a thin archive"))
            .hint("inspect the objects that it refers to; `ar t` lists them")),
        Err(Failure::Damaged(damage)) => {
            Err(Error::new(format!("`{name}` is damaged: {damage}"))
                .hint("build it or copy it again"))
        }
    }
}
