//! Why code does not load, in terms of what was built.

use super::BUILD;
use super::driver::{Failure, Gpu};
use super::error::{Error, ErrorKind};
use super::module::{Item, Source};

/// What the build decided for every source.
pub struct Build {
    pub images: &'static [&'static str],
    /// The CUDA release that wrote the code.
    pub toolkit: (u32, u32),
    /// Where the list of architectures came from.
    pub origin: &'static str,
    /// The variable that skipped the build.
    pub skipped: Option<&'static str>,
    pub min_arch: u32,
}

fn built(images: &[&str]) -> String {
    let Build { toolkit: (major, minor), origin, .. } = BUILD;
    let images = if images.is_empty() { "nothing".to_owned() } else { images.join(" ") };
    format!("{images} (CUDA {major}.{minor}, list from {origin})")
}

fn with_facts(error: Error, source: &Source, gpu: &Gpu) -> Error {
    let (major, minor) = gpu.driver;
    error
        .detail("built", built(source.images))
        .detail("GPU", gpu)
        .detail("driver", format!("supports CUDA {major}.{minor}"))
}

pub fn refuse_skipped() -> Result<(), Error> {
    let Some(variable) = BUILD.skipped else { return Ok(()) };
    if let Some(cause) = variable.strip_prefix("toolkit_optional") {
        let cause = cause.replacen(':', ", and", 1);
        let message =
            format!("this program holds no CUDA code: it was built with no CUDA toolkit{cause}");
        return Err(Error::new(ErrorKind::Skipped, message).hint("install one, and build again"));
    }
    let message = format!("this program holds no CUDA code: it was built with {variable} set");
    Err(Error::new(ErrorKind::Skipped, message).hint(format!("unset {variable} and build again")))
}

pub fn no_driver(reason: &str) -> Error {
    Error::new(ErrorKind::NoDriver, "no NVIDIA driver was found, so there is no GPU to use".into())
        .detail("built", built(BUILD.images))
        .detail("driver", reason)
        .hint(format!("install NVIDIA's driver for CUDA {}.0 or later", BUILD.toolkit.0))
        .hint("in a container, pass the GPU through: `docker run --gpus all`")
}

/// `count` is how many GPUs the driver sees, if it started.
pub fn no_context(failure: Failure, ordinal: usize, count: Option<i32>) -> Error {
    let no_gpu = |message| {
        let error = failure.error(ErrorKind::NoGpu, message).detail("built", built(BUILD.images));
        match std::env::var_os("CUDA_VISIBLE_DEVICES") {
            Some(value) => error.hint(format!("CUDA_VISIBLE_DEVICES={value:?} may be hiding it")),
            None => error.hint("`nvidia-smi -L` lists the GPUs; CUDA numbers them alike only under CUDA_DEVICE_ORDER=PCI_BUS_ID"),
        }
    };
    match (failure.code(), count) {
        (Failure::STUB_LIBRARY, _) => {
            no_driver("the libcuda that was loaded is a stub, which serves only for linking")
                .with_code(failure.code())
                .hint("if a driver is installed, take the stub's folder out of LD_LIBRARY_PATH")
        }
        (Failure::DRIVER_MISMATCH, _) => failure
            .error(ErrorKind::NoDriver, format!("the NVIDIA driver cannot start: {failure}"))
            .hint("its library and its kernel module differ, as after an upgrade: reboot"),
        (Failure::NO_DEVICE, _) => no_gpu("the NVIDIA driver sees no GPU".to_owned()),
        (Failure::INVALID_DEVICE, Some(count)) => {
            no_gpu(format!("there is no GPU {ordinal}: the driver sees {count}"))
        }
        _ => failure.during(format_args!("open GPU {ordinal}")),
    }
}

pub fn no_image(source: &Source, gpu: &Gpu) -> Error {
    let message = format!("`{}` was not built for this GPU", source.name);
    let error = with_facts(Error::new(ErrorKind::NoImage, message), source, gpu);
    let rebuild = format!("rebuild with CUBUILD_ARCHS={}", gpu.capability);
    if gpu.capability < BUILD.min_arch {
        let (major, minor) = (BUILD.min_arch / 10, BUILD.min_arch % 10);
        error.hint(format!("this crate needs a GPU of capability {major}.{minor} or later"))
    } else if !source.features.is_empty() {
        let features = source.features.join(", ");
        error.hint(format!("it needs {features}; if this GPU has that, {rebuild}"))
    } else if gpu.capability < 75 && BUILD.toolkit.0 >= 13 {
        error.hint(format!("{rebuild}, and with CUBUILD_NVCC set to the nvcc of CUDA 12"))
    } else {
        error.hint(rebuild).hint("or with CUBUILD_ARCHS=portable, for every common GPU")
    }
}

/// `log` is what the driver's compiler said.
#[cold]
pub fn not_loaded(failure: Failure, source: &Source, gpu: &Gpu, log: &str) -> Error {
    let (name, code) = (source.name, failure.code());
    let ((major, minor), (driver_major, driver_minor)) = (BUILD.toolkit, gpu.driver);
    let image = (source.image_for)(gpu.capability);
    let is_ptx = image.is_some_and(|image| image.starts_with("compute_"));
    let too_old =
        |message| with_facts(failure.error(ErrorKind::DriverTooOld, message), source, gpu);
    let machine_code = format!(
        "rebuild with CUBUILD_ARCHS={}: machine code needs no compiling by the driver",
        gpu.capability
    );
    let older_toolkit =
        format!("rebuild with CUBUILD_NVCC set to the nvcc of CUDA {driver_major}.{driver_minor}");
    let refused = matches!(
        code,
        Failure::INVALID_IMAGE
            | Failure::NO_BINARY_FOR_GPU
            | Failure::INVALID_PTX
            | Failure::UNSUPPORTED_PTX_VERSION
    );
    if refused && image.is_none() {
        return no_image(source, gpu).with_code(code);
    }
    if refused && major > driver_major {
        return too_old(format!("`{name}` was built with CUDA {major}, too new for this driver"))
            .hint(older_toolkit)
            .hint(format!("or install a driver for CUDA {major}.{minor}"));
    }
    if code == Failure::UNSUPPORTED_PTX_VERSION || refused && is_ptx && BUILD.toolkit > gpu.driver {
        return too_old(format!("the PTX of `{name}` is newer than this driver can compile"))
            .hint(machine_code)
            .hint(format!("or {older_toolkit}"))
            .hint(format!("or install a driver for CUDA {major}.{minor}"));
    }
    let mut error = with_facts(failure.during(format_args!("load `{name}`")), source, gpu);
    if !log.is_empty() {
        error = error.detail("log", log.replace('\n', "; "));
    }
    match code {
        Failure::JIT_NOT_FOUND | Failure::JIT_DISABLED => error.hint(machine_code),
        _ => error,
    }
}

#[cold]
pub fn missing(what: &str, item: &Item, source: &Source, gpu: &Gpu) -> Error {
    let image = (source.image_for)(gpu.capability).unwrap_or("an unknown image");
    let message = format!(
        "{what} `{}` is not in the code of `{}` that this GPU runs ({image})",
        item.name, source.name
    );
    let error = Error::new(ErrorKind::Missing, message).detail("exists for", item.archs.join(" "));
    let error = with_facts(error, source, gpu);
    let reaches = |arch: &str| {
        let digits = arch.trim_end_matches(['a', 'f']);
        digits.parse().is_ok_and(|number: u32| match &arch[digits.len()..] {
            "a" => number == gpu.capability,
            "f" => number <= gpu.capability && number / 10 == gpu.capability / 10,
            _ => number <= gpu.capability,
        })
    };
    match item.archs.iter().rev().find(|arch| reaches(arch)) {
        Some(arch) => error.hint(format!("rebuild with CUBUILD_ARCHS={arch}")),
        None => {
            error.hint("none of those runs on this GPU: use another, or fall back on this error")
        }
    }
}
