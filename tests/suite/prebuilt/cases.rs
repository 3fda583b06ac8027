//! Each way in which prebuilt modules are written, used, refused and verified.

use std::fs;

use super::{Crate, files_below, flip_line_ends};
use crate::support::{any_toolkit, linked_copy, toolkit};

const PLAIN: &str = "prebuilt = 'prebuilt'\ncheck = 'off'\n";
const KERNEL: &str = "extern \"C\" __global__ void fill(int *x) { *x = 1; }\n";

/// A crate whose one source is `a.cu`.
fn one_source(settings: &str, source: &str) -> Crate {
    let made = Crate::new(&format!("{PLAIN}files = 'src/a.cu'\n{settings}"));
    made.write("src/a.cu", source);
    made
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_every_checkout_gives_the_same_bytes_and_needs_no_toolkit() {
    // Names in an anonymous namespace, and the values of `__FILE__`, are made from paths.
    let source = "#include <cassert>\n#include <made.h>\n#include <other.h>\n#include <cuda_pipeline.h>\n\
        namespace { __device__ int count; __global__ void __launch_bounds__(64) hidden(int *x) { assert(x); *x = made(x) + other(x) + count; } }\n\
        __global__ void copy(int *x, size_t n) { __shared__ int s[4]; __pipeline_memcpy_async(s, x, n); *x = s[1]; }\n\
        void *keep() { return (void *)hidden; }\n";
    let header =
        |name: &str| format!("static __device__ int {name}(int *x) {{ assert(*x); return 1; }}\n");
    let variants = [("fatbin", ""), ("fatbin", "lto = true"), ("cubin", ""), ("ptx", "")];
    for (emit, settings) in variants {
        let mut made = one_source(&format!("launchers = 'cudarc'\n{settings}"), source);
        made.emit = emit;
        made.write("made.in", header("made"));
        let [one, two] = ["one", "and two"].map(|folder| made.sandbox.path(folder));
        [&one, &two]
            .iter()
            .for_each(|it| _ = made.sandbox.write(it.join("other.h"), header("other")));
        made.update("80")
            .env("OTHER", &one)
            .env("CARGO_PKG_VERSION", "1.0.0")
            .ok()
            .never_says("cargo:warning=the prebuilt");
        let (compiled, shipped) = (made.products(), files_below(&made.path("prebuilt")));

        made.move_to("elsewhere");
        flip_line_ends(&made.path(""));
        made.bare().env("OTHER", &two).ok().never_says("cargo:warning").never_says("changed=PATH");
        assert!(made.products() == compiled, "{emit} {settings}");
        assert!(made.rust().contains("ORIGIN: &str = \"prebuilt\""));

        let moved =
            linked_copy(any_toolkit().ancestors().nth(2).unwrap(), &made.sandbox.path("cuda"));
        let verify = made.verify().nvcc(moved.join("bin/nvcc")).env("CUBUILD_CACHE", "off");
        verify.env("OTHER", &two).env("CARGO_PKG_VERSION", "2.0.0").ok();
        made.update("80").env("OTHER", &two).ok();
        assert!(files_below(&made.path("prebuilt")) == shipped, "{emit} {settings}");
        if emit == "cubin" {
            made.verify().env("OTHER", &two).env("CUBUILD_STEPS", "off").ok();
            made.sandbox.write(two.join("other.h"), "");
            made.bare().env("OTHER", &two).fails().says("and two/other.h` has changed");
        }
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_images_must_serve_the_list_and_the_gpus() {
    let files = "files = ['a.cu', { path = 'b.cu', requires = 'wgmma', optional = true }]";
    let made = Crate::new(&format!("{PLAIN}{files}\narchs-variable = 'OWN'"));
    made.write("a.cu", KERNEL).write("b.cu", KERNEL);
    made.update("80").ok();
    let asking = |list: &str| made.bare().env("CUBUILD_ARCHS", list);
    for list in ["", "80", "8.6;89", "80-virtual"] {
        asking(list).ok().never_says("cubuild_built=");
    }
    asking("75").fails().says("`a.cu` lacks `sm_75`, for the 7.5 GPU").says("toolkit install");
    asking("portable").fails().says("lacks `sm_");
    asking("130").fails().says("`sm_130`");
    asking("87").fails().says("ask for `87-virtual`");
    asking("87-virtual").ok();
    made.bare().env("OWN", "75").fails().says("OWN=\"75\"");

    let with_gpu = |capability: &str, driver: &str| {
        let smi = format!(
            "case $1 in --query*) echo '{capability}, GPU, 580.1';; *) echo 'CUDA Version: {driver}';; esac"
        );
        made.sandbox.script("bin/nvidia-smi", &smi);
        made.bare()
    };
    with_gpu("8.9", "99.0").ok();
    with_gpu("8.7", "99.0").ok();
    with_gpu("7.5", "99.0").fails().says("7.5 GPU");
    // A build from source would have the optional source there.
    with_gpu("9.0", "99.0").fails().says("`b.cu` lacks `sm_90a`");
    with_gpu("8.0", "11.8").fails().says("its driver supports CUDA 11.8").says("CUBUILD_ARCHS=80");
    with_gpu("8.0", "11.8").env("CUBUILD_ARCHS", "80").ok().says("could not run them");

    // With a toolkit it compiles, and leaves the folder alone.
    let shipped = files_below(&made.path("prebuilt"));
    made.with_toolkit()
        .env("CUBUILD_ARCHS", "90")
        .ok()
        .says("cannot be used")
        .says("cubuild_built=\"b\"");
    assert!(made.rust().contains("sm_90a") && files_below(&made.path("prebuilt")) == shipped);
    made.verify().env("CUBUILD_ARCHS", "75").fails().says("7.5 GPU");
    made.update("90").ok();
    with_gpu("9.0", "99.0").ok().says("cubuild_built=\"b\"");
    // An update removes what it no longer needs, and nothing else.
    made.write("prebuilt/k/mine.fatbin", "").update("80").ok();
    let names: Vec<String> = files_below(&made.path("prebuilt")).into_keys().collect();
    assert_eq!(names, ["k/a.fatbin", "k/mine.fatbin", "k/record.txt"]);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_header_counts_wherever_the_preprocessor_would_find_it() {
    let source = "#define TEXT(x) #x\n#include TEXT(computed.h)\n#include <wrapped.h>\n\
                  #if 0\n#include \"dead.h\"\n#endif\n#include \"../../outside.h\"\n";
    let settings = "include = ['first', 'second']\nflags = '-include forced.h -isystem third -Xcompiler @flags.txt'";
    let made = one_source(settings, &format!("{source}{KERNEL}"));
    made.write("first/wrapped.h", "#include_next <wrapped.h>\n").write("third/wrapped.h", "\n");
    made.write("second/computed.h", "\n").write("second/forced.h", "\n").write("src/dead.h", "\n");
    made.write("../outside.h", "\n").write("flags.txt", "-DA");
    made.update("80").ok().says("/outside.h`, which is outside the package");
    let shadows = "src/computed.h first/computed.h second/wrapped.h forced.h first/forced.h cuda_runtime.h \
                   first/cuda_runtime.h second/stddef.h third/features.h";
    for shadow in shadows.split_whitespace() {
        made.write(shadow, "").bare().fails().says(&format!("`{shadow}` is new"));
        fs::remove_file(made.path(shadow)).unwrap();
    }
    made.write("src/dead.h", "#error\n").write("first/config.h", "").bare().ok();
    made.write("flags.txt", "-DB").bare().fails().says("`flag -Xcompiler -DB`");
    made.write("flags.txt", "-DA");
    fs::remove_file(made.path("src/dead.h")).unwrap();
    made.bare().ok();
    made.write("../outside.h", "//\n").bare().fails().says("outside.h` has changed");

    // No name is spelled out here, so any new header could be the one.
    let (far, absolute) = ("../far/c.h", made.sandbox.path("absolute.h"));
    let asks = format!(
        "#define TEXT(x) #x\n#if __has_include(TEXT(a.h)) || __has_include(TEXT(b.cfg)) \
         || __has_include(TEXT({far})) || __has_include({absolute:?})\n#endif\n"
    );
    made.write("src/a.cu", format!("{asks}{KERNEL}")).write("second/a.h", "").update("80").ok();
    made.write("src/notes.txt", "").write("second/a.h", "//").bare().ok();
    for new in ["first/b.cfg", "far/c.h", "../absolute.h"] {
        made.write(new, "")
            .bare()
            .fails()
            .says(&format!("{}` is new", new.trim_start_matches("../")));
        fs::remove_file(made.path(new)).unwrap();
    }
    fs::remove_file(made.path("second/a.h")).unwrap();
    made.bare().fails().says("`second/a.h` is missing");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_variables_count_if_they_could_change_the_code() {
    let guard = "#if defined(__AVX2__) || defined(__OPTIMIZE__)\n#error\n#endif\n#if __has_include(<a.h>)\n#endif\n";
    let made = one_source("", &format!("{guard}{KERNEL}"));
    made.write("other/unread.h", "").write("hiding/stddef.h", "").write("asked/a.h", "");
    made.update("80").env("CXXFLAGS", "-O2 -march=haswell").env("CPATH", "other").ok();
    made.bare().env("CPATH", "hiding").fails().says("`hiding/stddef.h` through CPATH");
    made.bare().env("CXXFLAGS", "-Iasked").fails().says("`asked/a.h` through CXXFLAGS");
    made.update("80").env("CPATH", "asked").fails().says("name it in `include`");
    for (name, value) in [
        ("NVCC_APPEND_FLAGS", "-DA"),
        ("NVCC_PREPEND_FLAGS", "--use_fast_math"),
        ("NVCC_APPEND_FLAGS", "-rdc=true"),
        ("CXXFLAGS", "-O2 -DNDEBUG"),
        ("CXXFLAGS", "-Wp,-DA"),
        ("CXXFLAGS", "-funsigned-char"),
        ("PTXAS_FLAGS", "-O0"),
        ("CXX", "ccache g++ -DA"),
        ("CUBUILD_PTXAS", "ptxas"),
    ] {
        made.bare().env(name, value).fails().says(&format!("{name} adds to the crate's settings"));
    }
    for (name, value) in [
        ("CXXFLAGS", "-O2 -g -Wall -march=native -fstack-protector-strong -D_FORTIFY_SOURCE=2"),
        (
            "CXXFLAGS",
            "-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -isystem other -ffile-prefix-map=/a=.",
        ),
        ("CXX", "ccache g++ -m64"),
        ("CXXFLAGS", "-fvisibility-inlines-hidden -fno-merge-constants -fno-plt"),
        ("CPATH", "other:/nowhere"),
        ("CPATH", "other:"),
        ("CPATH", any_toolkit().with_file_name("../include").to_str().unwrap()),
        ("NVCC_PREPEND_FLAGS", "-ccbin=g++-9 -allow-unsupported-compiler -t4"),
        ("SOURCE_DATE_EPOCH", "1"),
        ("CUBUILD_FAST", "1"),
        ("CUDA_HOME", "/nowhere"),
    ] {
        made.bare().env(name, value).ok();
    }
    made.bare().env("CUBUILD_PREBUILT", "off").fails().says("no CUDA toolkit");
    made.bare().env("CUBUILD_PREBUILT", "check").fails().says("`on`, `off` or `verify`");
    made.verify().env("CUBUILD_UPDATE", "1").fails().says("unset one of them");
    made.update("80").env("CUBUILD_FAST", "1").fails().says("unset CUBUILD_FAST");
    made.update("80").env("NVCC_APPEND_FLAGS", "-lineinfo").fails().says("this machine's paths");
    made.verify().env("CUBUILD_SKIP", "1").fails().says("from being verified");
    made.update("80").env("CXXFLAGS", "-DA").ok().says("only builds that have the same CXXFLAGS");
    made.bare().fails().says("made with `CXXFLAGS -DA`, which this build lacks");

    // A dependency is not updated, and needs no toolkit under that variable either.
    made.write(".cargo-ok", "").bare().env("CUBUILD_UPDATE", "1").env("CXXFLAGS", "-DA").ok();
}

#[test]
#[ignore = "needs CUDA toolkits: cargo xtask test --all"]
fn full_verify_finds_a_forged_module_and_names_the_toolkit() {
    let made = one_source("launchers = 'cudarc'", KERNEL);
    made.verify().fails().says("`prebuilt/k/record.txt` is missing").says("CUBUILD_UPDATE=1");
    made.update("80").nvcc(toolkit("13.0")).ok();
    made.verify().nvcc(toolkit("12.8")).fails().says("nvcc 13.0.").says("toolkit install 13.0");
    made.bare().env("CUBUILD_PREBUILT", "verify").fails().says("toolkit install 13.0");

    let record = made.sandbox.text(made.path("prebuilt/k/record.txt"));
    let sign = |record: &str| {
        let body = record.rsplit_once("digest ").unwrap().0;
        made.write(
            "prebuilt/k/record.txt",
            format!("{body}digest {}\n", blake3::hash(body.as_bytes())),
        );
    };
    for (name, addition) in [("a.fatbin", "\0"), ("a.signatures", "kernel extra\n")] {
        let path = format!("prebuilt/k/{name}");
        let honest = made.sandbox.read(made.path(&path));
        let forged = [&honest, addition.as_bytes()].concat();
        made.write(&path, &forged).bare().fails().says(&format!("`{path}` is damaged"));
        sign(&record.replace(&*blake3::hash(&honest).to_hex(), &blake3::hash(&forged).to_hex()));
        made.bare().ok();
        made.verify()
            .nvcc(toolkit("13.0"))
            .fails()
            .says(&format!("`{path}` is not what its sources give"));
        assert!(!made.out_dir().join("k/a.fatbin").exists());
        made.write(&path, honest).write("prebuilt/k/record.txt", &record);
    }
    let unread = record.lines().filter(|line| !line.starts_with("read "));
    sign(&unread.map(|line| format!("{line}\n")).collect::<String>());
    made.verify().nvcc(toolkit("13.0")).fails().says("lacks `src/a.cu`");

    sign(&record.replace("cubuild-prebuilt 1", "cubuild-prebuilt 2"));
    made.bare().fails().says("has format 2").says("cargo update cubuild");
    made.with_toolkit().env("CUBUILD_ARCHS", "80").ok().says("has format 2");
    sign(&record.replace("made-by cubuild ", "made-by cubuild 9"));
    made.verify().nvcc(toolkit("13.0")).ok();
    // Documentation takes its launchers from the folder.
    made.bare().env("DOCS_RS", "1").ok().never_says("cargo:warning");
    assert!(made.rust().contains("pub fn fill(") && made.rust().contains("Some(\"DOCS_RS\")"));
}

#[test]
#[ignore = "compiles cubuild, and needs no toolkit: cargo xtask test --all"]
fn full_what_needs_a_toolkit_anyway_is_refused() {
    one_source("link = 'cublas'", KERNEL).bare().fails().says("linking `cublas` needs a toolkit");
    let library = Crate { emit: "lib", ..one_source("", KERNEL) };
    library.bare().fails().says("a static library cannot be prebuilt");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_ptx_source_verifies_with_either_kind_of_line_end() {
    let made = Crate::new(&format!("{PLAIN}files = 'a.ptx'"));
    made.write(
        "a.ptx",
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry e()\n{\nret;\n}\n",
    );
    made.update("80").ok();
    let shipped = files_below(&made.path("prebuilt"));
    flip_line_ends(&made.path(""));
    made.verify().ok().says("is verified").says("rerun-if-changed=a.ptx");
    made.update("80").ok();
    assert!(files_below(&made.path("prebuilt")) == shipped);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_gpu_gets_the_features_that_a_source_prefers() {
    let made = one_source("prefers = 'mma_fp8'", KERNEL);
    let update = || made.with_toolkit().env("CUBUILD_UPDATE", "1");
    update()
        .env("CUDA_COMPUTE_CAP", "80")
        .ok()
        .says("follow CUDA_COMPUTE_CAP=\"80\", and do not serve `portable`");
    made.bare().env("CUBUILD_ARCHS", "86").ok();
    made.bare().env("CUBUILD_ARCHS", "89").fails().says("lacks `sm_89`").never_says("-virtual");
    update().ok().says("sm_80 compute_80 sm_89 compute_89 sm_90").never_says("do not serve");
    made.bare().env("CUBUILD_ARCHS", "portable;89").ok();
}

/// Published crates hold records like this one, so it must never need an update.
#[test]
#[ignore = "compiles cubuild, and needs no toolkit: cargo xtask test --all"]
fn full_a_record_of_the_first_format_is_still_current() {
    let mut made = Crate::new("");
    made.emit = "ptx";
    let fixture = format!("{}/tests/data/prebuilt/.", crate::support::REPOSITORY);
    made.sandbox.run("cp").args(["-R", &fixture, "crate"]).ok();
    fs::rename(made.path("manifest.toml"), made.path("Cargo.toml")).unwrap();
    made.bare().env("CUBUILD_ARCHS", "90").ok().never_says("cargo:warning");
    assert!(made.rust().contains("pub fn fill("));
    assert_eq!(
        made.products()["a.compute_90a.ptx"],
        made.sandbox.read("crate/prebuilt/k/a.compute_90a.ptx")
    );
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_range_of_releases_and_the_preprocessors_own_flags_count() {
    let settings = "host-flags = ['-Wp,-Ifirst', '-isystem', 'second']";
    let asks = "#define NAME <a.h>\n#if __has_include(NAME)\n#endif\nint n_embed = 1;\n";
    let made = one_source(settings, &format!("#include <v.h>\n{KERNEL}"));
    made.write("second/v.h", "\n").update("80").nvcc(toolkit("13.0")).ok();
    made.write("first/v.h", "").bare().fails().says("`first/v.h` is new");
    fs::remove_file(made.path("first/v.h")).unwrap();
    let with_range = |range: &str| {
        made.set(&format!("{PLAIN}files = 'src/a.cu'\n{settings}\ncuda = '{range}'")).bare()
    };
    with_range(">=12.8").ok();
    with_range("<13").fails().says("they are from CUDA 13.0, and this code needs <13");

    let own = made.path("second/v.h");
    made.write("made.in", format!("#include {own:?}\n")).write("../common/c.h", "\n");
    made.write("src/a.cu", format!("#include <made.h>\n#include <c.h>\n{asks}{KERNEL}"));
    made.set(&format!("{PLAIN}files = 'src/a.cu'"));
    let ran = made.update("80").env("OTHER", made.path("../common")).ok();
    ran.says("`../common/c.h`, which is outside").says("which `$OUT_DIR/made.h` names");
}
