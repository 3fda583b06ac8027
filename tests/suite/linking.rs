//! A library links and means what its sources say, or a warning names the cause and a fix that works.

use std::path::Path;

use crate::support::{
    Project, Ran, Run, Sandbox, any_toolkit, conda_program, linked_copy, toolkit,
};

pub const CALL_ENTRY: &str = "extern \"C\" { fn entry() -> i32; }\nfn main() { println!(\"gives {}\", unsafe { entry() }); }";
const GNU_LD: &str = r#"println!("cargo:rustc-link-arg=-fuse-ld=bfd");"#;

pub fn library(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.cubuild(&format!("compile --emit lib --archs 80-real -o out {line}"))
}

/// Links the library into a C++ program that prints `entry()`, and runs that if it links.
pub fn run_entry(sandbox: &Sandbox) -> Ran {
    let main = "#include <cstdio>\nextern \"C\" int entry();\nint main() { printf(\"gives %d\", entry()); }";
    let plan = sandbox.write("main.cc", main).cubuild("plan --archs 80 --json").ok().json();
    let root = Path::new(plan["toolkit"]["nvcc"].as_str().unwrap()).ancestors().nth(2).unwrap();
    let folders = ["lib", "lib64"].map(|name| format!("-L{}", root.join(name).display()));
    let line = "main.cc out/libkernels.a -lcudart_static -ldl -lrt -pthread -o main";
    let linked = sandbox.run("g++").args(folders).args(line.split(' ')).output();
    if linked.code == Some(0) { sandbox.run(sandbox.path("main")).ok() } else { linked }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_two_definitions_are_named_and_legal_repeats_are_not() {
    let sandbox = Sandbox::new();
    let legal = "inline int one() { static int n = 1; return n; }\nstatic int own() { return 6; }\n\
                 template <class T> T same(T x) { return x; }\n";
    let define = |value: &str| {
        format!(
            "{legal}extern \"C\" int entry() {{ return {value}; }}\nnamespace n {{ int limit = 1; }}"
        )
    };
    sandbox.write("dummy_op.cpp", define("0")).write("op.cpp", define("same(one() + own())"));
    sandbox.write("other.cpp", format!("{legal}int other() {{ return same(one() + own()); }}"));
    sandbox.write("weak.c", "__attribute__((weak)) int entry(void) { return 0; }");
    // The second run is cached.
    for steps in ["on", "on", "off"] {
        let ran = library(&sandbox, "dummy_op.cpp op.cpp").env("CUBUILD_STEPS", steps).ok();
        ran.says("`dummy_op.cpp` and `op.cpp` both define").says("`entry`").says("`n::limit`");
    }
    run_entry(&sandbox).says("gives 0");
    library(&sandbox, "weak.c op.cpp").ok().says("list `op.cpp` before `weak.c`");
    run_entry(&sandbox).says("gives 0");
    library(&sandbox, "op.cpp weak.c other.cpp -- -Xcompiler -O0").ok().never_says("warning");
    run_entry(&sandbox).says("gives 7");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_extern_device_variable_needs_rdc() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "user.cu",
        "#pragma nv_diag_suppress 20044\nnamespace n { extern __constant__ int TABLE[4]; }\n\
        extern __shared__ int shared[];\nextern __device__ int defined = 1;\n\
        __global__ void look_up(int *o) { *o = n::TABLE[*o] + shared[0] + defined; }",
    );
    sandbox.write("owner.cu", "namespace n { __constant__ int TABLE[4] = {1, 2, 3, 4}; }");
    let warning = "`user.cu` declares `n::TABLE` `extern`";
    let ran = library(&sandbox, "user.cu owner.cu").ok();
    ran.says(warning).says("not the one of `owner.cu`").says("`--rdc`");
    let ptx = sandbox.cubuild("compile --emit ptx --archs 80 -o out user.cu");
    ptx.env("CUBUILD_STEPS", "off").ok().says(warning).says("build a fatbin or a static library");
    library(&sandbox, "user.cu owner.cu --rdc").ok().never_says("warning");
    // Now the table is the owner's: without it there is none.
    library(&sandbox, "user.cu --rdc").fails().says("TABLE");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_host_code_reaches_a_device_variable_once_the_hint_is_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__device__ int one = 1; namespace n { __constant__ int two = 2; }").write(
        "b.cpp",
        "extern int one; namespace n { extern int two; }\n\
         extern \"C\" int entry() { int *volatile both[] = {&one, &n::two}; return both[0] ? 7 : 0; }",
    );
    let ran = library(&sandbox, "a.cu b.cpp").ok();
    ran.says("`b.cpp` uses `one`, `n::two` of `a.cu`").says("`--rdc`");
    library(&sandbox, "a.cu b.cpp --rdc").ok().never_says("warning");
    run_entry(&sandbox).says("gives 7");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_kernel_template_of_another_source_links_once_the_hint_is_followed() {
    let sandbox = Sandbox::new();
    let head = "template <class T> __global__ void fill(T *p, T v)";
    sandbox.write(
        "a.cu",
        format!("{head} {{ *p = v; }}\ntemplate __global__ void fill<float>(float *, float);"),
    );
    sandbox.write("b.cu", format!("{head};\nextern \"C\" int entry() {{ void (*volatile kernel)(float *, float) = fill<float>; return kernel ? 7 : 0; }}"));
    let ran = library(&sandbox, "a.cu b.cu").ok();
    // CUDA 12 links it as it is.
    let links = run_entry(&sandbox).holds("gives 7");
    assert_eq!(ran.holds("`b.cu` uses `void fill<float>(float*, float)` of `a.cu`"), !links);
    if !links {
        ran.says("hint: add the flag `-static-global-template-stub=false`");
        library(&sandbox, "a.cu b.cu -- -static-global-template-stub=false")
            .ok()
            .never_says("warning");
        run_entry(&sandbox).says("gives 7");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_cached_build_runs_no_nm_and_a_broken_one_is_a_note() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.c", "int cublasLtCreate(void *);\nint entry(void) { return cublasLtCreate(0); }");
    for name in ["bin/nm", "bin/llvm-nm"] {
        sandbox.script(name, "exit 1");
    }
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let without_nm = || library(&sandbox, "a.c").env("PATH", &path).ok();
    without_nm().says("note: the symbols of `libkernels.a` are not audited");
    library(&sandbox, "a.c").ok().says("must also link `-lcublasLt`");
    without_nm().says("must also link `-lcublasLt`").never_says("not audited");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn openmp_is_linked_and_the_driver_is_asked_for() {
    let script = |more: &str| {
        format!(
            r#"{GNU_LD} cubuild::Build::new().file("a.cpp").host_flag("-fopenmp"){more}.static_lib("k");"#
        )
    };
    let project = Project::new("link-needs", &script(""));
    project.write(
        "a.cpp",
        "#include <cuda.h>\nextern \"C\" int cuOwnFunction();\n\
        extern \"C\" int entry() { int sum = 0;\n#pragma omp parallel for reduction(+:sum)\n\
        for (int i = 0; i < 7; i++) sum++;\nreturn sum + cuOwnFunction() + cuMemAlloc(0, 0); }",
    );
    let own = "#[no_mangle] extern \"C\" fn cuOwnFunction() -> i32 { 0 }";
    project.write("src/main.rs", format!("{CALL_ENTRY}\n{own}"));
    let ran = project.cargo("build").fails();
    ran.says("`a.cpp` calls `cuMemAlloc_v2`").says("add `link(\"cuda\")`").never_says("GOMP_");
    project.build_script(&script(r#".link("cuda")"#)).cargo("build").ok().never_says("warning");
    let needs = project.run("readelf").arg("-d").arg(project.target_dir().join("debug/link-needs"));
    needs.ok().says("[libgomp.so.1]").says("[libcuda.so.1]");
}

/// `two` calls `one`, and only `two` calls `function` of the static toolkit library that both link.
fn share_a_static_library(name: &str, nvcc: &Path, shared: &str, function: &str) {
    let project = Project::new(
        name,
        &format!(
            r#"{GNU_LD} for name in ["one", "two"] {{
                cubuild::Build::new().file(format!("{{name}}.c")).link("{shared}").static_lib(name);
            }}"#
        ),
    );
    project.write("one.c", "int seven(void) { return 7; }");
    project.write(
        "two.c",
        format!(
            "int seven(void), {function}(int *, int *);\n\
        int entry(void) {{ int major, minor; return seven() + {function}(&major, &minor); }}"
        ),
    );
    project.write("src/main.rs", CALL_ENTRY);
    project.cargo("run").nvcc(nvcc).ok().says("gives 7").never_says("warning");
    // In an rlib, the outputs and the runtime are bundled, and the toolkit's library is not.
    project.write("src/lib.rs", "extern \"C\" { pub fn entry() -> i32; }");
    let entry = format!("{}::entry()", name.replace('-', "_"));
    project.write(
        "src/main.rs",
        format!("fn main() {{ println!(\"gives {{}}\", unsafe {{ {entry} }}); }}"),
    );
    project.cargo("run").nvcc(nvcc).ok().says("gives 7");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn gnu_ld_finds_what_two_outputs_share() {
    let sandbox = Sandbox::new();
    let root = linked_copy(any_toolkit().ancestors().nth(2).unwrap(), &sandbox.path("cuda"));
    // The wheels have no static library but the runtime. Like NVIDIA's, this one calls that.
    let source = "int cudaRuntimeGetVersion(int *);\n\
                  int curandProbe(int *a, int *b) { cudaRuntimeGetVersion(a); return 0; }";
    sandbox.write("probe.c", source).run("gcc").args(["-c", "-fPIC", "probe.c"]).ok();
    let folders = ["targets/x86_64-linux/lib", "lib64", "lib"].map(|folder| root.join(folder));
    for folder in folders.iter().filter(|folder| folder.exists()) {
        let _ = std::fs::remove_file(folder.join("libcurand_static.a"));
        sandbox.run("ar").arg("rcs").arg(folder.join("libcurand_static.a")).arg("probe.o").ok();
    }
    share_a_static_library("link-order", &root.join("bin/nvcc"), "curand_static", "curandProbe");
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_gnu_ld_finds_a_real_static_library() {
    let (shared, function) = ("nvptxcompiler_static", "nvPTXCompilerGetVersion");
    share_a_static_library("link-order-real", &toolkit("12.9"), shared, function);
}

#[test]
#[ignore = "downloads a compiler: cargo xtask test --all"]
fn full_a_host_compiler_newer_than_the_linker_brings_its_libraries() {
    let compiler = conda_program("gxx_linux-64=15", "x86_64-conda-linux-gnu-g++");
    let script = r#"cubuild::Build::new().file("a.cpp").host_flag("-fopenmp").static_lib("k");"#;
    let project = Project::new("link-newer", script);
    project.write("a.cpp", "#include <string>\n\
        extern \"C\" int entry() { std::string text = \"abc\"; volatile int at = 1; text.replace(at, 1, text);\n\
        int sum = text.size();\n#pragma omp parallel for reduction(+:sum)\nfor (int i = 0; i < 2; i++) sum++;\nreturn sum; }\n\
        extern \"C\" int unused() noexcept { try { return std::stoi(std::string(40, '0')); } catch (int) { return 0; } }");
    project.write("src/main.rs", CALL_ENTRY);
    for linker in ["", GNU_LD] {
        let run = project.build_script(&format!("{linker} {script}")).cargo("build");
        run.nvcc(toolkit("13.0")).env("NVCC_CCBIN", &compiler).ok();
        // Outside Cargo, which would set LD_LIBRARY_PATH.
        project.run(project.target_dir().join("debug/link-newer")).ok().says("gives 7");
    }
}

#[test]
#[ignore = "needs a cross compiler: cargo xtask test --all"]
fn full_another_processors_objects_are_audited() {
    let sandbox = Sandbox::new();
    let source = "int GOMP_barrier(void);\nint entry(void) { return GOMP_barrier(); }";
    sandbox.write("a.c", source).write("b.c", source);
    let root = sandbox.bare("toolkit install 13.0 --with aarch64").ok().stdout;
    let cross = library(&sandbox, "a.c b.c").nvcc(Path::new(root.trim()).join("bin/nvcc"));
    let cross = cross.env("TARGET", "aarch64-unknown-linux-gnu");
    let ran = cross.env("OUT_DIR", sandbox.path("out")).env("OPT_LEVEL", "0").ok();
    ran.says("`a.c` and `b.c` both define `entry`").says("must also link `-lgomp`");
}
