const FROM_AMPERE: &str = "marlin blockwise_fp8 scalar_fp8 vector_fp8 mxfp4_wmma";

fn main() -> cubuild::Result<()> {
    let mut build = cubuild::Build::new();
    build.file("kernels/**/*.cu").std("c++17").flag("--use_fast_math");
    build.flag("--expt-relaxed-constexpr").flag("--expt-extended-lambda");
    let plan = cubuild::Build::new().plan()?;
    let has_ampere = plan.images().iter().all(|image| image.capability().number() >= 80);
    let left_out = match has_ampere {
        true => "dummy_*.cu *_dummy.cu",
        false => "marlin_*.cu *_fp8.cu *_fp8_gemm.cu *_wmma.cu",
    };
    left_out.split(' ').fold(&mut build, |build, pattern| build.exclude(pattern));
    build.static_lib("mistralrsquant");

    for name in FROM_AMPERE.split(' ').chain(["mxfp4"]) {
        println!("cargo::rustc-check-cfg=cfg(has_{name}_kernels)");
        if has_ampere || name == "mxfp4" {
            println!("cargo::rustc-cfg=has_{name}_kernels");
        }
    }
    let cuda = plan.cuda_version();
    println!("cargo::rustc-cfg=feature=\"cuda-{}0{}0\"", cuda.major(), cuda.minor());
    Ok(())
}
