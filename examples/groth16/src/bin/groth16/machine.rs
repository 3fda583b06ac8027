//! The options that say where to prove.

use clap::ValueEnum;
use cubuild_groth16::{Backend, Device, ErrorKind, Options, Result};

use crate::log;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Choice {
    /// A GPU if the machine has one, else the CPU
    Auto,
    /// A GPU, or an error
    Gpu,
    /// The CPU, through arkworks
    Cpu,
    /// The GPU's kernels, slowly, on one core
    #[value(hide = true)]
    Emulator,
}

#[derive(clap::Args)]
pub struct Machine {
    /// What does the arithmetic
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    backend: Choice,
    /// The most GPU memory to use, such as 4GiB or 600MiB [default: what gains speed, of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    gpu_memory: Option<usize>,
}

impl Machine {
    /// Opens the first GPU, or the CPU.
    pub fn open(&self) -> Result<Backend> {
        Ok(self.open_several(Some(&[0]))?.remove(0))
    }

    /// Opens the GPUs named, or all. The list is never empty.
    pub fn open_several(&self, gpus: Option<&[usize]>) -> Result<Vec<Backend>> {
        let backends = match self.backend {
            Choice::Cpu => vec![Backend::Cpu],
            Choice::Emulator => {
                gpus.unwrap_or(&[0]).iter().map(|_| Backend::Device(Device::emulator())).collect()
            }
            Choice::Auto | Choice::Gpu => match Device::count() {
                Ok(count) => {
                    let gpus = gpus.map_or_else(|| (0..count).collect(), Vec::from);
                    gpus.into_iter()
                        .map(|gpu| Device::gpu(gpu).map(Backend::Device))
                        .collect::<Result<_>>()?
                }
                Err(error) if error.kind() != ErrorKind::NoGpu => return Err(error),
                Err(error)
                    if self.backend == Choice::Gpu || gpus.is_some_and(|gpus| gpus != [0]) =>
                {
                    return Err(error.hint("`--backend cpu` proves without one"));
                }
                Err(error) => {
                    log::line(format_args!("note: {error}, so the CPU does the work"));
                    vec![Backend::Cpu]
                }
            },
        };
        for backend in &backends {
            if let (Backend::Device(device), Some(cap)) = (backend, self.gpu_memory) {
                device.limit_memory(cap);
            }
            log::fact("backend", backend);
        }
        Ok(backends)
    }

    pub fn options(&self, proofs: usize) -> Options {
        let mut options = Options::default();
        options.gpu_memory = self.gpu_memory;
        options.proofs = proofs;
        options.in_flight = 1;
        options.progress = Some(log::progress());
        options
    }
}

fn parse_size(text: &str) -> std::result::Result<usize, String> {
    let text = text.trim().trim_matches(['"', '\'']).to_ascii_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let power = |letter: &str| {
        ["", "k", "m", "g", "t"].iter().position(|known| *known == letter).map(|power| power as i32)
    };
    let unit = unit.trim();
    let scale = match (unit.strip_suffix("ib"), unit.strip_suffix('b')) {
        (None, Some(letter)) => power(letter).map(|power| 1000f64.powi(power)),
        (letter, _) => power(letter.unwrap_or(unit)).map(|power| 1024f64.powi(power)),
    };
    match (number.parse::<f64>(), scale) {
        (Ok(number), Some(scale)) => Ok((number * scale) as usize),
        _ => Err("write a number and a unit, such as `4GiB`, `1.5G` or `600MB`".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [
            ("4GiB", 4 << 30),
            ("4g", 4 << 30),
            (" '1.5 GIB'\r", 3 << 29),
            ("600MB", 600_000_000),
            ("512", 512),
        ] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "GiB", "-1G", "4 gigs", "1,5G", "1.2.3M", "４G"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
