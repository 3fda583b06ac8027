fn main() {
    // Dependent crates read this as DEP_SPPARK_ROOT.
    println!("cargo::metadata=ROOT={}/sppark", env!("CARGO_MANIFEST_DIR"));
    cubuild::Build::new()
        .cuda(">=11.4")
        .include("sppark")
        .file("sppark/util/all_gpus.cpp")
        .static_lib("sppark_cuda");
}
