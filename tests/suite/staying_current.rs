//! Real `cargo build` runs: the program holds what its inputs say now, and nothing reruns idly.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::{Project, Ran, Run, any_toolkit, linked_copy, toolkit};

const KERNEL: &str = r#"
#include "value.h"
#ifndef EXTRA
#define EXTRA 0
#endif
extern "C" __global__ void fill(int *x) { *x = VALUE + EXTRA; }
"#;

/// A program that prints the PTX that it holds.
fn project(name: &str) -> Project {
    let project = Project::new(
        name,
        r#"cubuild::Build::new().file("cuda/a.cu").include("first").include("second").ptx("kernels");"#,
    );
    project
        .write("cuda/a.cu", KERNEL)
        .write("first/other.h", "")
        .write("second/value.h", "#define VALUE 1000\n");
    project.write(
        "src/main.rs",
        r#"
        mod kernels { include!(concat!(env!("OUT_DIR"), "/kernels.rs")); }
        fn main() { println!("{:?} {}", kernels::SKIPPED, kernels::A); }"#,
    );
    project
}

#[track_caller]
fn assert_idle(run: Run) -> Ran {
    let ran = run.arg("-v").ok();
    ran.never_says("Dirty").never_says("build-script-build`");
    ran
}

fn path_with(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_files_lists_and_flags() {
    let project = project("current-files");
    let run = || project.cargo("run");
    run().ok().says(" 1000;");
    assert_idle(run());
    assert_idle(run().env("PATH", path_with(&project.path("editor"))));
    project.write("README.md", "").write("tests/data.txt", "");
    assert_idle(run());

    project.write("second/value.h", "#define VALUE 2000\n");
    run().ok().says(" 2000;");
    project.write("first/value.h", "#define VALUE 3000\n");
    run().ok().says(" 3000;");
    project.write("cuda/value.h", "#define VALUE 4000\n");
    run().ok().says(" 4000;");
    fs::remove_file(project.path("cuda/value.h")).unwrap();
    run().ok().says(" 3000;");
    project.write("cuda/a.cu", KERNEL.replace("VALUE +", "VALUE + 100 +"));
    run().ok().says(" 3100;");
    assert_idle(run());

    run().env("CUBUILD_ARCHS", "90").ok().says(".target sm_90");
    run().without("CUBUILD_ARCHS").env("CUDAARCHS", "86").ok().says(".target sm_86");
    run().env("NVCC_APPEND_FLAGS", "-DEXTRA=1").ok().says(" 3101;");
    run().env("CXXFLAGS", "-DEXTRA=2").ok().says(" 3102;");
    run().env("INCLUDES", "-DEXTRA=3").ok().says(" 3103;");
    let compiler = project.script("bin/g++", "exec /usr/bin/g++ -DEXTRA=4 \"$@\"");
    run().env("CXX", &compiler).ok().says(" 3104;");
    project.script("bin/g++", "exec /usr/bin/g++ -DEXTRA=5 \"$@\"");
    run().env("CXX", &compiler).ok().says(" 3105;");
    run().ok().says(" 3100;");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_pattern_takes_in_new_sources() {
    let project = Project::new(
        "current-pattern",
        r#"cubuild::Build::new().file("cuda/**/*.cu").fatbin("kernels");"#,
    );
    project.write("cuda/a.cu", "").write("cuda/._a.cu", "broken").write("cuda/a.cuh", "broken");
    project.cargo("build").ok();
    assert_idle(project.cargo("build"));
    project.write("elsewhere/b.cu", "");
    symlink("../elsewhere", project.path("cuda/deep")).unwrap();
    project.cargo("build").ok();
    assert!(project.out_dir().join("kernels/b.fatbin").exists());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_skipped_build_is_redone() {
    let project = project("current-skipped");
    for name in ["CUBUILD_SKIP", "DOCS_RS"] {
        let skipped = || project.cargo("run").nvcc("/nowhere").env(name, "1");
        skipped().ok().says(&format!("Some(\"{name}\")")).never_says(".target");
        assert_idle(skipped());
        project.cargo("run").ok().says("None").says(" 1000;");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_renamed_output_leaves_no_module_under_its_old_name() {
    let script = |name: &str| format!(r#"cubuild::Build::new().file("a.cu").fatbin("{name}");"#);
    let project = Project::new("current-renamed", &script("old"));
    project
        .write("a.cu", "")
        .write("src/main.rs", r#"include!(concat!(env!("OUT_DIR"), "/old.rs")); fn main() {}"#);
    project.cargo("check").ok();
    project.build_script(&script("new"));
    project.cargo("check").fails().says("old.rs");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_header_that_the_script_writes_among_the_exported_ones_stays() {
    let project = Project::new(
        "current-own-header",
        r#"
        let folder = std::env::var("OUT_DIR").unwrap() + "/include";
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(format!("{folder}/made.h"), "")).unwrap();
        cubuild::Build::new().file("a.cu").include(&folder).export_headers(&folder).fatbin("kernels");"#,
    );
    for edit in ["", "// edited"] {
        project.write("a.cu", format!("#include <made.h>\n{edit}"));
        project.cargo("check").ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_skipped_build_gets_a_plan_whatever_the_toolkit() {
    let project = Project::new(
        "plan-skipped",
        r#"if let Err(error) = cubuild::Build::new().plan() { eprintln!("{error}"); std::process::exit(1) }"#,
    );
    let build = || project.cargo("check").nvcc("/nowhere");
    build().env("CUBUILD_SKIP", "1").ok();
    build().fails().says("/nowhere");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn the_package_folder_and_out_dir_as_includes_cause_no_loop() {
    let project = Project::new(
        "current-loop",
        r##"
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        std::fs::write(out.join("made.cu"), "#include \"value.h\"\n__global__ void made(int *x) { *x = VALUE; }").unwrap();
        cubuild::Build::new().file(out.join("made.cu")).include(".").include(&out).include("missing/deeper").fatbin("kernels");"##,
    );
    project.write("value.h", "#define VALUE 1\n");
    project.cargo("build").ok();
    assert_idle(project.cargo("build"));
    project
        .write(
            "value.h",
            "#define VALUE 1\n#if __has_include(<config/local.h>)\n#error appeared\n#endif\n",
        )
        .write("config/other.h", "");
    project.cargo("build").ok();
    project.write("config/local.h", "");
    project.cargo("build").fails().says("#error appeared");
    project.write("value.h", "#error changed\n");
    project.cargo("build").fails().says("#error changed");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn without_the_cache_only_what_changed_is_compiled() {
    let project = Project::new(
        "current-uncached",
        r#"cubuild::Build::new().files(["a.cu", "b.cu"]).fatbin("kernels");"#,
    );
    project.write("a.cu", "__global__ void a() {}").write("b.cu", "__global__ void b() {}");
    let log = project.path("../log");
    let compiler =
        project.script("bin/g++", &format!("echo \"$*\" >> {log:?}\nexec /usr/bin/g++ \"$@\""));
    let build = || project.cargo("build").env("CUBUILD_CACHE", "off").env("CXX", &compiler).ok();
    build();
    fs::remove_file(&log).unwrap();
    project.write("b.cu", "__global__ void c() {}");
    build();
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains(" b.cu") && !log.contains(" a.cu"), "{log}");
    assert!(!project.home().join("cache").exists());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_script_that_survives_an_error_keeps_no_old_code_and_tries_again() {
    let project = Project::new(
        "current-fallback",
        r#"
        let built = cubuild::Build::new().file("cuda/a.cu").try_fatbin("kernels");
        println!("cargo:rustc-env=OUTCOME={}", built.map_or_else(|error| error.message().to_owned(), |_| "built".to_owned()));"#,
    );
    project
        .write("cuda/a.cu", "")
        .write("src/main.rs", r#"fn main() { println!(env!("OUTCOME")); }"#);
    project.cargo("run").ok().says("built");
    project.cargo("run").nvcc("/nowhere").ok().says("no nvcc");
    assert!(
        !project.out_dir().join("kernels.rs").exists()
            && !project.out_dir().join("kernels/a.fatbin").exists()
    );
    project.cargo("run").nvcc(any_toolkit()).ok().says("built");
}

fn relink(project: &Project, link: &str, target: impl AsRef<Path>) {
    let link = project.path(link);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    let _ = fs::remove_file(&link);
    symlink(target, link).unwrap();
}

/// Every target is older than the first build.
#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_a_link_that_is_pointed_at_an_older_file_or_folder() {
    let project = project("current-links");
    for value in [1001, 1002, 1003, 1004] {
        project.write(format!("../versions/{value}/x.h"), format!("#define VALUE {value}\n"));
    }
    project.write("second/value.h", "#include \"../links/current/x.h\"\n");
    relink(&project, "links/current", "../../outer");
    relink(&project, "../outer", "versions/1001");
    relink(&project, "../hop/x.h", "../versions/1003/x.h");
    relink(&project, "../files/x.h", "../hop/x.h");
    let run = || project.cargo("run");
    run().ok().says(" 1001;");
    assert_idle(run());
    relink(&project, "../outer", "versions/1002");
    run().ok().says(" 1002;");
    relink(&project, "links/current", "../../files");
    run().ok().says(" 1003;");
    relink(&project, "../hop/x.h", "../versions/1004/x.h");
    run().ok().says(" 1004;");
    assert_idle(run());
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_an_unrelated_program_reruns_nothing_and_an_upgrade_with_old_time_stamps_does() {
    let project = project("current-programs");
    // A gcc whose private folder is the test's, and which takes a flag from there.
    let private = project.path("../gcc/target/12/cc1plus");
    project.write(&private, "-DEXTRA=1").write("../upgrade", "-DEXTRA=2");
    let gcc = format!(
        "[ \"$1\" = -print-prog-name=cc1plus ] && exec echo {private:?}\nexec g++ $(cat {private:?}) \"$@\""
    );
    let gcc = project.script("../tools/g++", &gcc);
    let nvcc = project.script("../tools/nvcc", &format!("exec {:?} \"$@\"", any_toolkit()));
    relink(&project, "../usr/bin/g++", gcc);
    let run = || project.cargo("run").nvcc(&nvcc).env("CXX", project.path("../usr/bin/g++"));
    run().ok().says(" 1001;");
    project.write("../tools/unrelated", "").write("../usr/bin/unrelated", "");
    assert_idle(run());
    fs::rename(project.path("../upgrade"), &private).unwrap();
    run().arg("-v").ok().says("build-script-build`");
    assert_idle(run());

    // The machine's own compiler.
    project.cargo("build").ok();
    let printed = fs::read_to_string(project.out_dir().with_file_name("output")).unwrap();
    let watched: Vec<&str> =
        printed.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-changed=")).collect();
    let cc1plus = Run::new("g++").arg("-print-prog-name=cc1plus").ok().stdout;
    let cc1plus = Path::new(cc1plus.trim()).canonicalize().unwrap();
    assert!(watched.iter().any(|folder| cc1plus.starts_with(folder)), "{watched:?}");
    assert!(!watched.iter().any(|path| ["/usr/bin", "/bin", "/usr/include"].contains(path)));
}

#[test]
#[ignore = "needs several CUDA toolkits: cargo xtask test --all"]
fn full_the_toolkit_by_variable_path_link_and_upgrade() {
    let project = project("current-toolkit");
    let [old, new] =
        ["13.0", "13.5"].map(|release| toolkit(release).ancestors().nth(2).unwrap().to_owned());
    let run = || project.bare_cargo("run").env("CUBUILD_ARCHS", "80");
    for (root, release) in [(&old, "release 13.0"), (&new, "release 13.5")] {
        run().env("CUDA_HOME", root).ok().says(release);
    }
    for (root, release) in [(&old, "release 13.0"), (&new, "release 13.5")] {
        run().env("PATH", path_with(&root.join("bin"))).ok().says(release);
    }

    // Package managers keep the files' own time stamps, which are older than any build.
    let [installed, upgrade] = [(&old, "../installed"), (&new, "../upgrade")]
        .map(|(root, name)| linked_copy(root, &project.path(name)));
    let long_ago = SystemTime::now() - Duration::from_secs(86_400);
    for file in fs::read_dir(upgrade.join("bin"))
        .unwrap()
        .flatten()
        .filter(|file| file.file_type().unwrap().is_file())
    {
        fs::File::open(file.path()).unwrap().set_modified(long_ago).unwrap();
    }
    let link = project.path("../cuda");
    let through_link = || run().env("CUDA_HOME", &link);
    for (root, release) in [(&upgrade, "release 13.5"), (&installed, "release 13.0")] {
        let _ = fs::remove_file(&link);
        symlink(root, &link).unwrap();
        through_link().ok().says(release);
    }
    assert_idle(through_link());
    for folder in ["bin", "nvvm", "include"] {
        for entry in fs::read_dir(upgrade.join(folder)).unwrap().flatten() {
            let place = installed.join(folder).join(entry.file_name());
            let _ = fs::remove_dir_all(&place);
            fs::rename(entry.path(), place).unwrap();
        }
    }
    through_link().ok().says("release 13.5");
    assert_idle(through_link());
}
