const CUTLASS: &str = "7d49e6c7e2f8896c47f586706e67e1fb215529dc";

fn main() -> cubuild::Result<()> {
    let cutlass = cubuild::git_dependency("https://github.com/NVIDIA/cutlass", CUTLASS)?;
    cubuild::Build::new()
        .file("kernels/*.cu")
        .include(cutlass.join("include"))
        .min_arch(80)
        .std("c++17")
        .define("_USE_MATH_DEFINES", None)
        .flag("--expt-relaxed-constexpr")
        .flag("--expt-extended-lambda")
        .flag("--use_fast_math")
        .static_lib("flashattention");
    Ok(())
}
