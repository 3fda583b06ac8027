//! `cubuild inspect`, on small stored files and against cuobjdump.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{REPOSITORY, Run, Sandbox, matches, toolkit, toolkit_with};

fn sample(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/fixtures/inspect").join(name)
}

fn report(file: &Path, options: &str) -> Value {
    Sandbox::new().bare(&format!("inspect --json {options}")).arg(file).ok().json()
}

#[test]
fn every_kind_of_file_gives_its_images() {
    for (name, images) in [
        ("lz4.fatbin", json!(["sm_80", "sm_90a", "compute_80"])),
        ("zstd.fatbin", json!(["sm_80", "sm_100f", "compute_80"])),
        (
            "concat.fatbin",
            json!(["sm_80", "sm_90a", "sm_100f", "sm_120", "compute_80", "compute_90a"]),
        ),
        ("sm_90a.cubin", json!(["sm_90a"])),
        ("kernel.ptx", json!(["compute_86"])),
        ("windows.obj", json!(["sm_80", "sm_90a", "compute_80"])),
        ("embedded.o", json!(["sm_80", "sm_90a", "compute_80", "compute_86"])),
        ("library.a", json!(["sm_80", "sm_90a", "sm_100f", "compute_80"])),
    ] {
        assert_eq!(report(&sample(name), "--gpu none")["images"], images, "{name}");
    }
}

#[test]
fn the_verdict_follows_the_gpu_and_the_driver() {
    for (options, verdict) in [
        ("--gpu 8.9", "native"),
        ("--gpu 10.3", "native"),
        ("--gpu 9.0", "jit"),
        ("--gpu 8.7", "jit"),
        ("--gpu 7.5", "none"),
        ("--gpu 8.0 --gpu 7.5", "none"),
        ("--gpu 9.0 --driver 13.5", "jit"),
        ("--gpu 9.0 --driver 13.0", "none"),
        ("--gpu 8.0 --driver 13.0", "native"),
        ("--gpu 8.0 --driver 12.9", "none"),
    ] {
        assert_eq!(report(&sample("zstd.fatbin"), options)["verdict"], verdict, "{options}");
    }
}

#[test]
fn the_first_hint_fits_the_cause() {
    for (name, options, first, list_helps) in [
        ("sm_90a.cubin", "--gpu 9.0 --driver 12.8", "rebuild with CUDA 12.8", false),
        ("kernel.ptx", "--gpu 9.0 --driver 12.8", "rebuild with CUDA 12.8", false),
        ("zstd.fatbin", "--gpu 9.0 --driver 13.0", "rebuild with CUDA 13.0", true),
        ("concat.fatbin", "--gpu 9.0 --driver 13.0", "rebuild without `--concat`", false),
        ("zstd.fatbin", "--gpu 7.5", "for machine code", true),
    ] {
        let ran = Sandbox::new().bare(&format!("inspect {options}")).arg(sample(name)).ok();
        assert!(ran.stdout.split("hint: ").nth(1).unwrap().starts_with(first), "{}", ran.stdout);
        assert_eq!(ran.holds("CUBUILD_ARCHS"), list_helps, "{}", ran.stdout);
    }
}

#[test]
#[cfg(unix)]
fn a_module_for_other_gpus_beside_fitting_ones_may_be_optional() {
    let sandbox = Sandbox::new();
    let archive = sandbox.run("ar").args(["rc", "k.a"]);
    archive.args(["lz4.fatbin", "sm_90a.cubin"].map(sample)).ok();
    sandbox.bare("inspect k.a --gpu 8.0").ok().says("in 1 of 2 modules").says("optional source");
}

#[test]
fn the_manual_shows_what_is_printed() {
    let page = fs::read_to_string(Path::new(REPOSITORY).join("docs/inspect.md")).unwrap();
    for (options, name) in [("--gpu 9.0", "library.a"), ("--kernels --gpu 9.0", "concat.fatbin")] {
        let printed = Sandbox::new().bare(&format!("inspect {options}")).arg(sample(name)).ok();
        assert!(page.contains(&printed.stdout), "{}", printed.stdout);
    }
}

#[test]
fn images_in_one_stream_share_its_size() {
    let file = sample("concat.fatbin");
    let report = report(&file, "--gpu 9.0 --driver 13.5");
    assert_eq!(report["verdict"], "native");
    let images = report["modules"][0]["images"].as_array().unwrap();
    assert!(images.iter().all(|it| it["concatenated"] == true && it["kernels"].is_null()));
    // The lengths of the three streams.
    assert_eq!(
        images.iter().map(|it| it["size"].as_u64().unwrap()).sum::<u64>(),
        294 + 1837 + 1875
    );
}

#[test]
fn kernels_are_weighed_in_every_kind_of_file() {
    for name in ["lz4.fatbin", "zstd.fatbin", "concat.fatbin", "embedded.o", "library.a"] {
        let report = report(&sample(name), "--gpu none --kernels");
        let modules = report["modules"].as_array().unwrap();
        for image in modules.iter().flat_map(|module| module["images"].as_array().unwrap()) {
            let [kernel] = &image["kernels"].as_array().unwrap()[..] else { panic!("{image}") };
            assert_eq!(kernel["name"], "twice", "{name}");
            let whole = image["uncompressed_size"].as_u64().unwrap();
            assert!((100..whole).contains(&kernel["size"].as_u64().unwrap()), "{name}: {image}");
        }
    }
    // Its code, its attributes and its parameters' bank, as `readelf -S` lists them.
    let cubin = report(&sample("sm_90a.cubin"), "--gpu none --kernels");
    assert_eq!(cubin["modules"][0]["images"][0]["kernels"][0]["size"], 0x180 + 0x44 + 0x218);
}

#[test]
fn other_files_get_an_error() {
    let sandbox = Sandbox::new();
    let fatbin = fs::read(sample("lz4.fatbin")).unwrap();
    sandbox.write("cut", &fatbin[..1000]).write("empty", "").write("archive", "!<arch>\n");
    for (file, reason) in [
        ("cut", "is damaged: a fatbin is cut short"),
        ("empty", "is not a kind of file"),
        ("archive", "holds no device code"),
        (".", "is not a regular file"),
        ("missing", "cannot read"),
    ] {
        sandbox.bare("inspect --gpu none").arg(file).fails().says(reason);
    }
}

/// How many of each image there are, and how many of those are compressed.
type Counts = BTreeMap<String, (usize, usize)>;

fn count(images: impl Iterator<Item = (String, bool)>) -> Counts {
    let mut counts = Counts::new();
    for (image, compressed) in images {
        let count = counts.entry(image).or_default();
        *count = (count.0 + 1, count.1 + usize::from(compressed));
    }
    counts
}

/// Holds the two tools' lists against each other, and returns the one that they agree on.
fn agreed(file: &Path) -> Counts {
    let cuobjdump = toolkit_with("13.5", &["cuobjdump"]).with_file_name("cuobjdump");
    let listing = Run::new(cuobjdump).arg("-all").arg(file).ok().stdout;
    let theirs = count(listing.split("\nFatbin ").skip(1).map(|entry| {
        let [kind, target] = matches(r"(?s)^(\w+).*?arch = sm_(\w+)", entry)[0];
        let kind = match kind {
            "elf" => "sm",
            "ptx" => "compute",
            _ => "lto",
        };
        (format!("{kind}_{target}"), entry.contains("\ncompressed\n"))
    }));
    let report = report(file, "--gpu none");
    // cuobjdump does not search a program's data.
    let modules = report["modules"].as_array().unwrap().iter().filter(|m| m["embedded"] == false);
    let images = modules.flat_map(|module| module["images"].as_array().unwrap());
    let ours =
        count(images.map(|i| (i["image"].as_str().unwrap().into(), i["compression"].is_string())));
    assert!(!ours.is_empty(), "{}", file.display());
    assert_eq!(ours, theirs, "{}", file.display());
    ours
}

#[test]
#[ignore = "needs three toolkits: cargo xtask test --all"]
fn full_cuobjdump_agrees_on_each_toolkits_files() {
    for (version, suffixed) in [("12.8", "100a"), ("13.0", "100f"), ("13.5", "121a")] {
        let (sandbox, nvcc) = (Sandbox::new(), toolkit(version));
        sandbox.write("main.c", "int main(void) { return 0; }");
        let pairs = format!(
            "-gencode=arch=compute_80,code=[sm_80,compute_80] \
             -gencode=arch=compute_{suffixed},code=[sm_{suffixed},compute_{suffixed}]"
        );
        let compile =
            |line: String| sandbox.run(&nvcc).args(line.split(' ')).arg(sample("kernel.cu")).ok();
        compile(format!("{pairs} -c -Xcompiler -fPIC -Xfatbin -compress-all -o packed.o"));
        compile(format!("{pairs} -fatbin --no-compress -o plain.fatbin"));
        compile("-dc -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_80,code=lto_80 -o rdc.o".into());
        sandbox.run("ar").args(["rc", "both.a", "packed.o", "rdc.o"]).ok();
        sandbox.run("cc").args(["-shared", "packed.o", "-o", "shared.so"]).ok();
        let unresolved = "-Wl,--unresolved-symbols=ignore-all";
        sandbox.run("cc").args(["main.c", "packed.o", unresolved, "-o", "program"]).ok();

        let image = format!("sm_{suffixed}");
        assert_eq!(agreed(&sandbox.path("plain.fatbin"))[&image], (1, 0));
        for file in ["packed.o", "both.a", "shared.so", "program"] {
            assert_eq!(agreed(&sandbox.path(file))[&image], (1, 1), "{version} {file}");
        }
        assert!(agreed(&sandbox.path("rdc.o")).contains_key("lto_80"));
    }
}

#[test]
#[ignore = "needs NVIDIA's libraries: cargo xtask test --all"]
fn full_cuobjdump_agrees_on_nvidias_libraries() {
    // A release that still gets updates can be on an index before its libraries are.
    let lib = toolkit_with("13.0", &["nvjpeg"]).with_file_name("../lib");
    for library in ["libnvjpeg.so", "libcudadevrt.a"] {
        assert!(agreed(&lib.join(library)).len() > 10);
        assert_eq!(report(&lib.join(library), "--gpu 9.0")["verdict"], "native");
    }
}
