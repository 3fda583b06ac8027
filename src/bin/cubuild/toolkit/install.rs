//! Installing a release, or adding components to an installed one.

use std::ffi::OsString;
use std::path::Path;

use cubuild::internals::detect::components::{AARCH64, Component};
use cubuild::internals::detect::{Machine, Probe, System};
use cubuild::internals::text::join;
use cubuild::{Error, Result, Version};

use super::extras::{self, has_file};
use super::release::{self, Release};
use super::store::{Channel, Locked, Record, Slot};
use super::{conda, wheels};

const LICENCE: &str = "https://docs.nvidia.com/cuda/eula/";
const ESSENTIALS: [&str; 4] = ["bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/cuda_runtime.h"];

/// What to install.
pub struct Installation {
    pub release: Release,
    pub channel: Option<Channel>,
    pub extras: Vec<&'static Component>,
    /// Conda clients that need not be on PATH.
    pub conda_programs: Vec<OsString>,
    pub on_jetson: bool,
}

enum Client {
    Wheels(wheels::Client),
    Conda(conda::Client),
}

impl Installation {
    pub fn run(&self, slot: &Slot) -> Result<Record> {
        // Asking before locking keeps this quick, and lets it work in a read-only home.
        if let Some(record) = self.already_installed(slot)? {
            return Ok(record);
        }
        if self.release.version < release::OLDEST {
            return Err(release::too_old(self.release.version));
        }
        let lock = slot.lock()?;
        if let Some(record) = self.already_installed(slot)? {
            return Ok(record);
        }
        let record = match self.usable(slot)? {
            Some(record) => self.add(&lock, record, false)?,
            None => self.create(&lock)?,
        };
        lock.commit(&record)?;
        eprintln!("Installed CUDA {}", record.release);
        Ok(record)
    }

    fn already_installed(&self, slot: &Slot) -> Result<Option<Record>> {
        let record = self.usable(slot)?.filter(|record| self.lacking(slot, record).is_empty());
        Ok(record.inspect(|record| eprintln!("CUDA {} is already installed", record.release)))
    }

    /// The toolkit that is there, unless it has lost files. One that is not what was asked for is
    /// an error: builds may depend on it, so it is never replaced unasked.
    fn usable(&self, slot: &Slot) -> Result<Option<Record>> {
        let Some(record) = slot.record()?.filter(|_| lost_file(&slot.root).is_none()) else {
            return Ok(None);
        };
        let same_source = self.channel.is_none_or(|channel| channel == record.channel);
        if same_source && self.release.agrees_with(record.release) {
            return Ok(Some(record));
        }
        let version = slot.version;
        Err(Error::new(format!("another CUDA {version} is already installed"))
            .detail("installed", format!("{} from {}", record.release, record.channel))
            .hint(format!("to replace it, run `cubuild toolkit remove {version}` first")))
    }

    fn lacking(&self, slot: &Slot, record: &Record) -> Vec<&'static Component> {
        let whole = |extra: &Component| {
            record.extras.iter().any(|n| n == extra.name) && has_file(&slot.root, extra.marker_file)
        };
        self.extras.iter().copied().filter(|extra| !whole(extra)).collect()
    }

    fn create(&self, lock: &Locked) -> Result<Record> {
        let has_wheels = self.release.version >= release::DEFAULT;
        let channel = match self.channel {
            Some(Channel::Wheels) if !has_wheels => {
                return Err(Error::new(format!(
                    "the wheels of CUDA {} have no nvcc",
                    self.release
                ))
                .hint("leave out `--from wheels` to take it from conda-forge"));
            }
            Some(channel) => channel,
            None if !has_wheels => Channel::CondaForge,
            None if wheels::Client::find()?.is_none() && self.conda()?.is_some() => {
                Channel::CondaForge
            }
            None => Channel::Wheels,
        };
        if channel == Channel::CondaForge && self.release.update.is_some() {
            return Err(Error::new(format!(
                "conda-forge cannot be asked for CUDA {}",
                self.release
            ))
            .hint(format!("ask for `{}`, which is its last update", self.release.version)));
        }
        lock.clear()?;
        let empty = Record { release: self.release, channel, extras: Vec::new() };
        self.add(lock, empty, true).inspect_err(|_| {
            // The first error is the one to report, and with no record the rest is harmless.
            let _ = lock.clear();
        })
    }

    fn add(&self, lock: &Locked, mut record: Record, fresh: bool) -> Result<Record> {
        let client = self.client(record.channel)?;
        let extras = self.lacking(lock.slot, &record);
        let (external, mut native): (Vec<&Component>, Vec<&Component>) =
            extras.iter().partition(|extra| extra.wheel.is_some());
        let starts_crossing = native.contains(&&AARCH64);
        native.retain(|extra| **extra != AARCH64);
        // External libraries always come as wheels.
        let for_external = (!external.is_empty()).then(|| self.wheels()).transpose()?;
        let can_cross = cfg!(all(target_os = "linux", target_arch = "x86_64"));
        if starts_crossing && !(can_cross && record.channel == Channel::Wheels) {
            return Err(Error::new(
                "`--with aarch64` needs the wheels of CUDA 13, on x86-64 Linux",
            )
            .hint("run `cubuild toolkit install 13.0 --from wheels --with aarch64`")
            .hint("for JetPack 6, install NVIDIA's `cuda-cross-aarch64` beside its toolkit"));
        }
        let compiler = fresh.then_some("the compiler");
        let parts = join(compiler.into_iter().chain(extras.iter().map(|extra| extra.name)), ", ");
        let root = &lock.slot.root;
        eprintln!("Installing CUDA {} ({parts}) from {}", record.release, record.channel);
        eprintln!("  into:    {}", root.display());
        eprintln!("  licence: NVIDIA's CUDA Toolkit End User License Agreement, {LICENCE}");
        if !external.is_empty() {
            let names = join(external.iter().map(|part| part.name), ", ");
            eprintln!("  {names}: from PyPI, under the licence on each wheel's page there");
        }
        match client {
            _ if !fresh && !starts_crossing && native.is_empty() => {}
            Client::Conda(conda) => conda.install(lock, &native, fresh, self.on_jetson)?,
            Client::Wheels(wheels) => {
                if fresh {
                    record.release = wheels.install(lock, record.release, &native, true)?;
                } else if !native.is_empty() {
                    let added = wheels.install(lock, record.release, &native, false);
                    added.map_err(|error| error.hint(other_update(&record, &extras)))?;
                }
                let had = record.extras.iter().filter_map(|name| extras::named(name).ok());
                let had: Vec<&Component> = had.collect();
                if starts_crossing {
                    wheels.install_aarch64(lock, record.release, &[had, native].concat())?;
                } else if had.contains(&&AARCH64) {
                    wheels.install_aarch64(lock, record.release, &native)?;
                }
            }
        }
        verify(root, lock.slot.version)?;
        if let Some(wheels) = for_external {
            external.iter().try_for_each(|part| wheels.install_external(lock, part))?;
        }
        for extra in extras {
            if !has_file(root, extra.marker_file) {
                let Record { release, channel, .. } = record;
                return Err(Error::new(format!(
                    "CUDA {release} from {channel} has no {}",
                    extra.name
                ))
                .hint("leave it out of `--with`, or install a later release"));
            }
            record.extras.push(extra.name.to_owned());
        }
        record.extras.sort();
        record.extras.dedup();
        Ok(record)
    }

    fn conda(&self) -> Result<Option<conda::Client>> {
        conda::Client::find(&self.conda_programs)
    }

    fn wheels(&self) -> Result<wheels::Client> {
        wheels::Client::find()?.ok_or_else(|| {
            Error::new(format!("installing CUDA {} needs pip or uv", self.release))
                .detail("looked for", "python3 -m pip, uv, python3 -m ensurepip")
                .hint("on Debian and Ubuntu, run `sudo apt install python3-pip`")
                .hint("without root, put uv or micromamba on PATH: each is a single file")
        })
    }

    fn client(&self, channel: Channel) -> Result<Client> {
        let release = self.release;
        if !cfg!(any(target_os = "linux", windows)) {
            return Err(Error::new("NVIDIA makes the CUDA toolkit only for Linux and Windows")
                .hint("set CUBUILD_SKIP=1 to check Rust code without compiling its kernels"));
        }
        match channel {
            Channel::Wheels => self.wheels().map(Client::Wheels),
            Channel::CondaForge => self.conda()?.map(Client::Conda).ok_or_else(|| {
                Error::new(format!("installing CUDA {release} needs a conda client on Linux"))
                    .detail("looked for", "micromamba, mamba, conda, MAMBA_EXE, CONDA_EXE")
                    .hint("put micromamba on PATH: it is a single file and needs no root")
                    .hint(
                        "or run `cubuild toolkit install 13.0`, which needs only Python; \
                         its code needs driver 580 and a GPU of capability 7.5 or later",
                    )
            }),
        }
    }
}

/// An index can hold an update's compiler before its libraries. Asked for all at once, pip takes
/// the latest update that is whole.
fn other_update(record: &Record, wanted: &[&Component]) -> String {
    let (release, version) = (record.release, record.release.version);
    let parts = record.extras.iter().map(String::as_str).chain(wanted.iter().map(|it| it.name));
    format!(
        "if the index lacks that part of {release}, take an update that has it: \
         `cubuild toolkit remove {version}`, then `cubuild toolkit install {version} --with {}`",
        join(parts, ",")
    )
}

/// A file without which nothing compiles, if the toolkit lacks one.
pub fn lost_file(root: &Path) -> Option<&'static str> {
    ESSENTIALS.into_iter().find(|file| !has_file(root, file))
}

fn verify(root: &Path, version: Version) -> Result<()> {
    let unusable = |why: String| {
        Error::new(format!("the packages of CUDA {version} gave no working toolkit: {why}"))
            .hint("try another release, or the other source with `--from`")
    };
    if let Some(file) = lost_file(root) {
        return Err(unusable(format!("`{file}` is missing")));
    }
    let nvcc = root.join("bin/nvcc");
    let output = System.run(&Probe::new(&nvcc, &["--version"])).map_err(|cause| {
        unusable(format!("`{}` does not run: {cause}", nvcc.display()))
            .hint("nvcc needs glibc, and a CUBUILD_HOME from which programs may run")
    })?;
    if output.stdout.contains(&format!("release {version},")) {
        return Ok(());
    }
    Err(unusable("nvcc does not report that release".to_owned()).output(output.text()))
}
