//! Holds one causal attention of candle-flash-attn's kernels against the CPU.

#[path = "../bf16.rs"]
mod bf16;

use std::error::Error;
use std::ptr::null_mut;

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};

const ROWS: usize = 128;
const WIDTH: usize = 64;
const SCALE: f32 = 0.5;

fn main() -> Result<(), Box<dyn Error>> {
    let stream = CudaContext::new(0)?.default_stream();
    let [q, k, v] = [1, 2, 3].map(|seed| bf16::sample(ROWS * WIDTH, seed));
    let inputs = [stream.clone_htod(&q)?, stream.clone_htod(&k)?, stream.clone_htod(&v)?];
    let mut output = stream.alloc_zeros::<u16>(ROWS * WIDTH)?;
    let mut sums = stream.alloc_zeros::<f32>(ROWS)?;
    {
        let [q, k, v] = inputs.each_ref().map(|input| input.device_ptr(&stream));
        let (o, lse) = (output.device_ptr_mut(&stream), sums.device_ptr_mut(&stream));
        let (n, d, all) = (ROWS as u32, WIDTH as u32, (ROWS * WIDTH) as u32);
        // SAFETY: one batch of one head, with `n` rows of `d` values in each buffer, and `n` sums.
        #[rustfmt::skip]
        unsafe {
            candle_flash_attn::run_mha(
                q.0 as _, k.0 as _, v.0 as _, o.0 as _, lse.0 as _, null_mut(), null_mut(), null_mut(),
                all, all, all, all, 0, // Strides of a batch,
                d, d, d, d, // of a row,
                d, d, d, d, // and of a head.
                1, 1, 1, d, d, SCALE, n, n, n, n, n,
                1, 1, 0, n as i32, 0, 0.0, // bfloat16, causal, and its window.
                null_mut(), 0, 0, null_mut(), 0, 0, stream.cu_stream().cast(),
            )
        };
    }

    let at = |matrix: &[u16], row: usize, column: usize| bf16::widen(matrix[row * WIDTH + column]);
    let mut expected = Vec::new();
    for row in 0..ROWS {
        let score = |key| (0..WIDTH).map(|i| at(&q, row, i) * at(&k, key, i)).sum::<f32>() * SCALE;
        let weights: Vec<f32> = (0..=row).map(|key| score(key).exp()).collect();
        let mixed = |i| weights.iter().enumerate().map(|(key, w)| w * at(&v, key, i)).sum::<f32>();
        expected.extend((0..WIDTH).map(|i| mixed(i) / weights.iter().sum::<f32>()));
    }
    bf16::assert_near(&stream.clone_dtoh(&output)?, &expected, "flash-attn: run_mha");
    Ok(())
}
