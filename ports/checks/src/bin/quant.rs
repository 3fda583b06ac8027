//! Holds mistralrs-quant's product with MXFP4 weights against the CPU.

#[path = "../bf16.rs"]
mod bf16;

use std::error::Error;

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};

const M: usize = 48;
const N: usize = 80;
const K: usize = 256;
/// The weights that share one power of two.
const BLOCK: usize = 32;
const MAGNITUDES: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

fn main() -> Result<(), Box<dyn Error>> {
    let stream = CudaContext::new(0)?.default_stream();
    let input = bf16::sample(M * K, 1);
    let packed: Vec<u8> = (0..N * K / 2).map(|i| (i * 37 % 251) as u8).collect();
    let scales: Vec<u8> = (0..N * K / BLOCK).map(|i| 126 + (i % 3) as u8).collect();
    let x = stream.clone_htod(&input)?;
    let weights = [stream.clone_htod(&packed)?, stream.clone_htod(&scales)?];
    let mut output = stream.alloc_zeros::<u16>(M * N)?;
    {
        let [w, s] = weights.each_ref().map(|buffer| buffer.device_ptr(&stream));
        let (x, y) = (x.device_ptr(&stream), output.device_ptr_mut(&stream));
        let ([m, n, k], no_bias) = ([M, N, K].map(|size| size as i32), std::ptr::null());
        let (launch, raw_stream) =
            (mistralrs_quant::launch_mxfp4_matmul_bf16, stream.cu_stream().cast());
        // SAFETY: the buffers have the sizes that M, N and K give, and no bias is read.
        unsafe {
            launch(x.0 as _, w.0 as _, s.0 as _, no_bias, y.0 as _, m, n, k, false, raw_stream)
        };
    }

    let weight = |index: usize| {
        let code = packed[index / 2] >> (index % 2 * 4);
        let sign = if code & 8 == 0 { 1.0 } else { -1.0 };
        sign * MAGNITUDES[usize::from(code & 7)]
            * 2_f32.powi(i32::from(scales[index / BLOCK]) - 127)
    };
    let product =
        |i: usize| (0..K).map(|k| bf16::widen(input[i / N * K + k]) * weight(i % N * K + k)).sum();
    let expected: Vec<f32> = (0..M * N).map(product).collect();
    bf16::assert_near(&stream.clone_dtoh(&output)?, &expected, "quant: the MXFP4 product");
    Ok(())
}
