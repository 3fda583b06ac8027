//! An nvcc whose steps are not understood leaves nothing to ask.

use crate::support::Sandbox;

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_build_warns_and_declares_nothing_from_the_signatures_file() {
    let sandbox = Sandbox::new();
    let manifest = "[package.metadata.cubuild]\nfiles = [\"a.cu\"]\nsignatures = \"signatures.txt\"\ncheck = \"deny\"\n";
    sandbox.write("Cargo.toml", manifest).write("a.cu", "extern \"C\" double run() { return 0; }");
    sandbox.write("signatures.txt", "cubuild-signatures 1\nsection kernels/a\nfunction run: i64\n");
    let compile = sandbox.bare("compile --manifest Cargo.toml --emit lib --archs 80-virtual");
    let ran = compile.nvcc(sandbox.garbled_nvcc()).ok();
    ran.says("warning: nvcc's passes cannot be told apart").says("so none is declared");
    assert!(!sandbox.text("kernels.rs").contains("fn run"));
}
