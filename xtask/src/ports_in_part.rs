//! Ports of crates that take hours whole: a few of their CUDA sources, and in place of their Rust
//! the declarations that cubuild generates.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::registry;
use crate::shell::{self, Result};

pub struct Part {
    /// Its program in `ports/checks`.
    pub check: &'static str,
    pub name: &'static str,
    version: &'static str,
    /// The name of its build script's output.
    output: &'static str,
    /// The stems of the sources that are built.
    stems: &'static str,
    /// Whether those call the others, so that the program links only if that is allowed.
    pub calls_others: bool,
}

pub const PARTS: [Part; 2] = [
    Part {
        check: "quant",
        name: "mistralrs-quant",
        version: "0.8.1",
        output: "mistralrsquant",
        stems: "mxfp4_gemm mxfp4_gemm_wmma gemv hqq_bitpack rotary scalar_fp8 scalar_fp8_dummy dummy_marlin_kernel",
        calls_others: false,
    },
    Part {
        check: "flash-attn",
        name: "candle-flash-attn",
        version: "0.11.1",
        output: "flashattention",
        stems: "flash_api flash_fwd_hdim32_bf16_causal_sm80 flash_fwd_hdim64_bf16_causal_sm80 \
                flash_fwd_hdim96_bf16_causal_sm80 flash_fwd_hdim32_fp16_causal_sm80 flash_fwd_hdim64_fp16_causal_sm80",
        calls_others: true,
    },
];

impl Part {
    /// Makes a package of it in `folder`, but for its build script.
    pub fn create(&self, folder: &Path) -> Result {
        let Self { name, version, output, .. } = self;
        self.copy(&registry::published(name, version)?.join("kernels"), &folder.join("kernels"))?;
        fs::write(
            folder.join("lib.rs"),
            format!("include!(concat!(env!(\"OUT_DIR\"), \"/{output}.rs\"));\n"),
        )?;
        let path = Value::from(shell::root().to_string_lossy());
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2021\"\n\
             [lib]\npath = \"lib.rs\"\n[build-dependencies.cubuild]\npath = {path}\n"
        );
        Ok(fs::write(folder.join("Cargo.toml"), manifest)?)
    }

    fn copy(&self, from: &Path, to: &Path) -> Result {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let (entry, stems) = (entry?, &mut self.stems.split_whitespace());
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.path().is_dir() {
                self.copy(&entry.path(), &to.join(name))?;
            } else if name.strip_suffix(".cu").is_none_or(|stem| stems.any(|it| it == stem)) {
                fs::copy(entry.path(), to.join(name))?;
            }
        }
        Ok(())
    }
}
