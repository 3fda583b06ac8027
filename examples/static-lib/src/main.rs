//! Counts bytes on the GPU through the CUDA runtime, and checks the counts against the CPU's.
//!
//! With no GPU it says so and succeeds, unless it is given `--need-gpu`.

use std::ffi::CStr;

use anyhow::ensure;

mod cuda {
    include!(concat!(env!("OUT_DIR"), "/histogram.rs"));
}

fn main() -> anyhow::Result<()> {
    println!("built with CUDA {}: {}", cuda::TOOLKIT, cuda::IMAGES.join(" "));
    let bytes: Vec<u8> = (0..1_000_003u32).map(|i| (i.wrapping_mul(i) >> 7) as u8).collect();
    let mut expected = [0u32; cuda::BINS];
    bytes.iter().for_each(|byte| expected[usize::from(*byte)] += 1);

    let mut found = cuda::Histogram { counts: [0; cuda::BINS] };
    // SAFETY: it reads `len` bytes and writes one histogram, and keeps neither pointer.
    let status = unsafe { cuda::histogram_of(bytes.as_ptr(), bytes.len(), &mut found) };
    // SAFETY: both take any status, and the runtime's texts are static and end in a NUL.
    let (no_gpu, reason) =
        unsafe { (cuda::means_no_gpu(status), CStr::from_ptr(cuda::explain(status))) };

    let need_gpu = std::env::args().any(|argument| argument == "--need-gpu");
    if no_gpu && !need_gpu {
        println!("nothing was run: there is no NVIDIA GPU with a driver");
        return Ok(());
    }
    ensure!(status == 0, "{}", reason.to_string_lossy());
    ensure!(found.counts == expected, "the counts are wrong");
    println!("all {} counts match the CPU's", cuda::BINS);
    Ok(())
}
