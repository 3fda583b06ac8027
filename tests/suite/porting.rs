//! What large crates' scripts need: exclusions, other inputs, and control of the link.

use std::path::Path;

use crate::linking::{CALL_ENTRY, library, run_entry};
use crate::support::{Project, Sandbox, any_toolkit, toolkit};

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn exclude_takes_files_out_of_patterns_alone() {
    let sandbox = Sandbox::new();
    for file in ["a", "a_test", "old/b", "new/c_test", "new/d"] {
        sandbox.write(format!("k/{file}.cu"), "");
    }
    let planned = |line: &str| {
        let ran = sandbox.cubuild(&format!("plan --archs 80 --json k/**/*.cu {line}")).ok();
        let files = ran.json()["files"].as_array().unwrap().clone();
        let path = |file: &serde_json::Value| file["path"].as_str().unwrap().replace(".cu", "");
        files.iter().map(path).collect::<Vec<_>>().join(" ").replace("k/", "")
    };
    assert_eq!(planned("--exclude *_test.cu"), "a new/d old/b");
    assert_eq!(planned("--exclude old/ --exclude ./k/new/*"), "a a_test");
    assert_eq!(planned("--exclude new/d.cu --exclude **/a*.cu"), "new/c_test old/b");
    assert_eq!(planned("k/a.cu --exclude a*.cu --exclude new"), "old/b a");
    // The folders above the pattern's are not names of its files.
    sandbox.cubuild("plan --archs 80 k/*.cu --exclude work").ok().says("matches none of the files");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn objects_archives_and_assembly_join_the_library_and_stay_current() {
    let sandbox = Sandbox::new();
    let object = |name: &str, value: u32| {
        sandbox.write(format!("{name}/x.c"), format!("int {name} = {value};"));
        sandbox.run("gcc").args(["-c", "x.c"]).dir(sandbox.path(name)).ok();
    };
    let sum = "extern \"C\" { extern int one, two, three, table[3]; \
               int entry() { return one + two + three + table[0] + table[1] + table[2]; } }";
    let table = "#include <n.h>\n.data\n.globl table\ntable: .long N, M\n.incbin \"blob\"\n";
    sandbox.write("sum.cpp", sum).write("table.S", table).write("inc/n.h", "#define N 1000");
    sandbox.write("blob", 100_000i32.to_le_bytes());
    for (name, value) in [("one", 1), ("two", 20), ("three", 300)] {
        object(name, value);
    }
    // Both members are called `x.o`.
    sandbox.run("ar").args("qc libx.a two/x.o three/x.o".split(' ')).ok();
    let line = "sum.cpp one/x.o libx.a table.S -Iinc -DM=10000";
    library(&sandbox, line).ok().never_says("warning");
    run_entry(&sandbox).says("gives 111321");

    object("one", 2);
    sandbox.write("inc/n.h", "#define N 2000").write("blob", 200_000i32.to_le_bytes());
    library(&sandbox, line).ok();
    run_entry(&sandbox).says("gives 212322");

    library(&sandbox, "libx.a two/x.o").ok().says("`libx.a` and `two/x.o` both define `two`");
    sandbox.write("bad.a", "text").write("bad.S", "no such instruction");
    library(&sandbox, "bad.a").fails().says("cannot take the objects out of `bad.a`");
    library(sandbox.write("bad.o", "text"), "bad.o").fails().says("not an object file");
    library(&sandbox, "bad.S").fails().says("cannot assemble `bad.S`");
    sandbox.cubuild("compile --archs 80 libx.a").fails().says("make a `static_lib`");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn relocatable_objects_are_linked_for_the_list_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "extern \"C\" __global__ void k() {}");
    sandbox.run(any_toolkit()).args("-dc -gencode arch=compute_80,code=sm_80 k.cu".split(' ')).ok();
    library(&sandbox, "k.o --rdc").ok().never_says("warning");
    sandbox.run("ar").args(["x", "out/libkernels.a", "cubuild.link.o"]).ok();
    assert_eq!(
        sandbox.bare("inspect --json cubuild.link.o").ok().json()["images"],
        serde_json::json!(["sm_80"])
    );
    library(&sandbox, "k.o").ok().says("set `rdc(true)`");
    let other = sandbox.cubuild("compile k.o --emit lib --rdc --archs 90-real");
    other.fails().says("`k.o` has no device code for `sm_90`");

    sandbox.run(any_toolkit()).args("-c -gencode arch=compute_80,code=sm_80 k.cu".split(' ')).ok();
    sandbox.run("ar").args(["rc", "k.a", "k.o"]).ok();
    library(&sandbox, "k.o").ok().never_says("warning");
    for input in ["k.o", "k.o --rdc", "k.a"] {
        let ran = sandbox.cubuild(&format!("compile {input} --emit lib --archs 80,90")).ok();
        ran.says("do not run on a 9.0 GPU: it holds sm_80");
    }
}

fn run_paths(project: &Project, program: &str) -> String {
    let program = project.target_dir().join("debug").join(program);
    let dynamic = project.run("readelf").arg("-d").arg(program).ok().stdout;
    dynamic.lines().filter(|line| line.contains("PATH)")).collect()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_whole_archive_an_external_library_and_no_rpath() {
    let script = |settings: &str| {
        format!(r#"cubuild::Build::new().file("k/*.cpp").link("nccl"){settings}.static_lib("k");"#)
    };
    let project = Project::new("whole", &script(""));
    project.write("src/main.rs", CALL_ENTRY);
    project.write(
        "k/a.cpp",
        "#include <nccl.h>\nint n;\nextern \"C\" int entry() { return n + version(); }",
    );
    project.write("k/registers.cpp", "extern int n;\nstatic int registered = n += 100;");
    project.write("nccl/include/nccl.h", "int version();");
    project.write("nccl/lib/v.cpp", "int version() { return 2; }");
    let shared = "-shared -fPIC v.cpp -Wl,-soname,libnccl.so.2 -o libnccl.so.2";
    project.run("g++").args(shared.split(' ')).dir(project.path("nccl/lib")).ok();
    // The linker must not take this for the toolkit's.
    project.write("nccl/lib/libcudart_static.a", "not an archive");
    let run = || project.cargo("run").env("NCCL_ROOT", "nccl");
    run().ok().says("gives 2");
    assert!(run_paths(&project, "whole").contains("nccl/lib"));

    project.build_script(&script(".whole_archive(true).rpath(false)"));
    run().env("LD_LIBRARY_PATH", project.path("nccl/lib")).ok().says("gives 102");
    assert_eq!(run_paths(&project, "whole"), "");
}

#[test]
#[ignore = "needs downloads: cargo xtask test --all"]
fn full_the_hint_installs_nccl_and_cutlass() {
    let project = Project::new(
        "externals",
        r#"cubuild::Build::new().file("a.cu").link("nccl").static_lib("k");"#,
    );
    project.write("src/main.rs", CALL_ENTRY);
    let source = "#include <nccl.h>\n#include <cutlass/version.h>\n\
                  extern \"C\" int entry() { int v; ncclGetVersion(&v); return v == NCCL_VERSION_CODE && CUTLASS_MAJOR >= 3; }";
    project.write("a.cu", source);
    // A toolkit of its own, so that no other test finds these in the shared one.
    let copy = project.home().join("toolkits");
    std::fs::create_dir_all(&copy).unwrap();
    let shared = toolkit("13.0");
    project.run("cp").arg("-a").arg(shared.ancestors().nth(2).unwrap()).arg(&copy).ok();
    let nvcc = copy.join("13.0/bin/nvcc");
    let run = || project.cargo("run").nvcc(&nvcc);
    if !Path::new("/usr/include/nccl.h").exists() {
        run().fails().says("`cubuild toolkit install 13.0 --with nccl`").says("NCCL_ROOT");
        project.bare("toolkit install 13.0 --with nccl").ok();
        run().fails().says("`cubuild toolkit install 13.0 --with cutlass`");
    }
    project.bare("toolkit install 13.0 --with nccl,cutlass").ok();
    run().ok().says("gives 1");
}
