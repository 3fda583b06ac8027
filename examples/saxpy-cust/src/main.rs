//! Computes `a * x + y` on the GPU through cust, and checks it against the CPU.
//!
//! Build it after `eval "$(cubuild env cust)"`. Like every program that uses cust, it needs a
//! driver to start. With no GPU it says so and succeeds, unless it is given `--need-gpu`.

use anyhow::ensure;
use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn saxpy(a: f32, x: &[f32], y: &[f32]) -> Result<Vec<f32>, kernels::Error> {
    let context = kernels::context(0)?;
    let module = kernels::saxpy::Module::load(&context)?;
    println!("loaded {module:?}");
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let n = x.len().min(y.len());
    let (x, mut y) = (DeviceBuffer::from_slice(x)?, DeviceBuffer::from_slice(y)?);
    let launch = kernels::Launch::for_elements(n, 256);
    // SAFETY: the kernel touches `n` elements of each buffer, and each has that many.
    unsafe { module.saxpy()?.launch(&stream, launch, n, a, &x, &mut y)? };
    stream.synchronize()?;
    Ok(y.as_host_vec()?)
}

fn main() -> anyhow::Result<()> {
    println!("built with CUDA {}: {}", kernels::TOOLKIT, kernels::IMAGES.join(" "));
    // Small integers, so that every result is exact.
    let x: Vec<f32> = (0..1_000_003).map(|i| (i % 1000) as f32).collect();
    let y: Vec<f32> = x.iter().rev().copied().collect();
    let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| 3.0 * x + y).collect();
    let need_gpu = std::env::args().any(|argument| argument == "--need-gpu");
    match saxpy(3.0, &x, &y) {
        Err(error) if error.is_no_gpu() && !need_gpu => println!("nothing was run: {error}"),
        outcome => {
            ensure!(outcome? == expected, "the results are wrong");
            println!("all {} results match the CPU's", expected.len());
        }
    }
    Ok(())
}
