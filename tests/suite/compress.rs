//! `compress`: what real toolkits write for it, as `inspect` reads that.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Sandbox, toolkit};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "__global__ void k(int *x) { *x = 1; }");
    sandbox
}

/// The methods of the product's images, and the verdict for an H100 with `driver`.
fn built(sandbox: &Sandbox, nvcc: &Path, options: &str, driver: &str) -> String {
    let product = sandbox.bare(&format!("compile k.cu -o out {options}")).nvcc(nvcc).ok().stdout;
    let inspect = sandbox.bare(&format!("inspect --json --kernels --gpu 9.0 --driver {driver}"));
    let report = inspect.arg(product.trim()).ok().json();
    let modules = report["modules"].as_array().unwrap();
    let images = modules.iter().flat_map(|module| module["images"].as_array().unwrap());
    let methods: BTreeSet<&str> = images
        .map(|image| match image["concatenated"] == true {
            true => "concat",
            false => image["compression"].as_str().unwrap_or("none"),
        })
        .collect();
    format!("{} {}", Vec::from_iter(methods).join("+"), report["verdict"].as_str().unwrap())
}

#[test]
#[ignore = "needs four toolkits: cargo xtask test --all"]
fn full_each_toolkit_writes_what_its_oldest_driver_loads() {
    let sandbox = sandbox();
    let manifest = "[package.metadata.cubuild]\ncompress = false";
    sandbox.write("Cargo.toml", manifest);
    for (release, options, driver, expected) in [
        ("12.0", "--compress", "12.0", "lz4 native"),
        ("12.8", "", "12.0", "lz4+none native"),
        ("12.8", "--compress", "12.0", "lz4 native"),
        ("12.8", "--compress -- --compress-mode=size", "12.2", "zstd none"),
        ("13.0", "--compress", "13.0", "zstd native"),
        ("13.0", "--compress --rdc", "13.0", "zstd native"),
        ("13.0", "--compress --lto", "13.0", "zstd native"),
        ("13.0", "--compress --rdc --emit lib", "13.0", "zstd native"),
        ("13.0", "--manifest Cargo.toml", "13.0", "none native"),
        ("13.5", "--compress", "13.0", "zstd native"),
        ("13.5", "--compress -- --concat", "13.0", "concat none"),
        ("13.5", "--compress --rdc -- --concat", "13.5", "concat native"),
    ] {
        let options = format!("--archs 80;90 {options}");
        let found = built(&sandbox, &toolkit(release), &options, driver);
        assert_eq!(found, expected, "{release} {options}");
    }
}
