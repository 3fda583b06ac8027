//! Runs a kernel that calls a function of another source, from a module and then from a library.
//!
//! With no GPU it says so and succeeds, unless it is given `--need-gpu`.

use anyhow::{Result, ensure};
use cudarc::driver::DevicePtrMut;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/linked.rs"));
}
mod library {
    include!(concat!(env!("OUT_DIR"), "/library.rs"));
}

const COUNT: u32 = 100_003;

fn mix(x: u32) -> u32 {
    (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d)
}

fn run() -> Result<()> {
    let context = kernels::context(0)?;
    let stream = context.default_stream();
    let mut x = stream.clone_htod(&(0..COUNT).collect::<Vec<u32>>())?;

    let kernel = kernels::linked::Module::load(&context)?.apply()?;
    // SAFETY: `x` has `COUNT` elements.
    unsafe { kernel.launch(&stream, kernels::Launch::for_elements(x.len(), 256), &mut x, COUNT)? };
    // SAFETY: as above. The runtime shares this context, and its stream waits for the launch.
    let status = unsafe { library::apply_and_wait(x.device_ptr_mut(&stream).0 as *mut u32, COUNT) };
    ensure!(status == 0, "the runtime returned {status}");
    let expected = (0..COUNT).map(mix).map(mix);
    ensure!(stream.clone_dtoh(&x)?.into_iter().eq(expected), "the results are wrong");
    Ok(())
}

fn main() -> Result<()> {
    let how = if cfg!(feature = "lto") { "LTO" } else { "rdc" };
    println!("linked with {how}: {}", kernels::linked::IMAGES.join(" "));
    let need_gpu = std::env::args().any(|argument| argument == "--need-gpu");
    match run() {
        Ok(()) => println!("all {COUNT} results match the CPU's"),
        Err(error) if error.downcast_ref().is_some_and(kernels::Error::is_no_gpu) && !need_gpu => {
            println!("nothing was run: {error}");
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
