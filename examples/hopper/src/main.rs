//! Multiplies two matrices with wgmma if this build has it for this GPU, and portably otherwise.
//! Either result must equal the CPU's exactly.
//!
//! With no GPU it says so and succeeds, unless it is given `--need-gpu`.

use anyhow::ensure;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

const ROWS: u32 = 256;
const COLUMNS: u32 = 96;
const DEPTH: u32 = 80;

fn multiply(a: &[f32], b: &[f32]) -> Result<Vec<f32>, kernels::Error> {
    let context = kernels::context(0)?;
    let (major, minor) = context.compute_capability()?;
    let gpu = (10 * major + minor).unsigned_abs();
    let stream = context.default_stream();
    let (a, b) = (stream.clone_htod(a)?, stream.clone_htod(b)?);
    let mut c = stream.alloc_zeros::<f32>((ROWS * COLUMNS) as usize)?;
    let grid = (COLUMNS / kernels::TILE_COLUMNS, ROWS / kernels::TILE_ROWS);
    let launch = kernels::Launch::new(grid, kernels::THREADS);

    // The GPU alone does not decide: an H100 also runs a build that has no code for 90.
    if kernels::hopper::compiled_arch_for(gpu) != 0 {
        println!("path: wgmma");
        let kernel = kernels::hopper::Module::load(&context)?.multiply()?;
        // SAFETY: the grid covers `c` exactly, and `a` and `b` have `DEPTH` elements for each row.
        unsafe { kernel.launch(&stream, launch, &a, &b, &mut c, DEPTH)? };
    } else {
        println!("path: portable, compiled for {}", kernels::compiled_arch_for(gpu));
        let kernel = kernels::portable::Module::load(&context)?.multiply()?;
        // SAFETY: as above.
        unsafe { kernel.launch(&stream, launch, &a, &b, &mut c, DEPTH)? };
    }
    Ok(stream.clone_dtoh(&c)?)
}

fn main() -> anyhow::Result<()> {
    println!("portable: {}", kernels::portable::IMAGES.join(" "));
    println!("wgmma:    {}", kernels::hopper::IMAGES.join(" "));
    // Small integers, so that halves hold them and every sum is exact.
    let matrix = |rows: u32| -> Vec<f32> {
        (0..rows * DEPTH)
            .map(|i| ((i + rows).wrapping_mul(2_654_435_761) >> 28) as f32 - 8.0)
            .collect()
    };
    let (a, b) = (matrix(ROWS), matrix(COLUMNS));
    let dot = |x: &[f32], y: &[f32]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f32>();
    let depth = DEPTH as usize;
    let expected: Vec<f32> =
        a.chunks(depth).flat_map(|x| b.chunks(depth).map(|y| dot(x, y))).collect();

    let need_gpu = std::env::args().any(|argument| argument == "--need-gpu");
    match multiply(&a, &b) {
        Err(error) if error.is_no_gpu() && !need_gpu => println!("nothing was run: {error}"),
        outcome => {
            ensure!(outcome? == expected, "the results are wrong");
            println!("all {} results match the CPU's", expected.len());
        }
    }
    Ok(())
}
