fn main() {
    #[cfg(feature = "cuda")]
    kernel();
}

#[cfg(feature = "cuda")]
fn kernel() {
    use blstrs::{Fp, Fp2, G1Affine, G2Affine, Scalar};

    let text = ec_gpu_gen::SourceBuilder::new()
        .add_fft::<Scalar>()
        .add_multiexp::<G1Affine, Fp>()
        .add_multiexp::<G2Affine, Fp2>()
        .build_32_bit_limbs();
    let source = std::env::var("OUT_DIR").unwrap() + "/kernel.cu";
    std::fs::write(&source, text).unwrap();

    let mut build = cubuild::Build::new();
    // For Blackwell, CUDA 13.0's optimiser takes more than eight minutes over this source.
    // A lower level is no way out: carries pass between functions that must be inlined.
    let stalls = |plan: cubuild::Plan| {
        let has_blackwell = plan.images().iter().any(|image| image.capability().major() >= 10);
        has_blackwell && plan.cuda_version() == cubuild::Version::new(13, 0)
    };
    if build.plan().is_ok_and(stalls) {
        build.cuda(">=13.5");
    }
    let built = build.file(source).fatbin("ec_gpu");
    // `ec_gpu_gen::program!` embeds the file that this names. For docs.rs any file will do.
    let fatbin = built.files().first().map_or("../build.rs".as_ref(), |path| path.as_path());
    println!("cargo:rustc-env=_EC_GPU_CUDA_KERNEL_FATBIN={}", fatbin.display());
}
