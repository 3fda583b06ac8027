//! What is cached, and what must not be taken from the cache.

use crate::drive::{Drive, KERNEL, MODES};
use crate::run::Run;

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn a_second_build_and_a_second_checkout_come_wholly_from_the_cache() {
    let first = Drive::new("cached");
    let build = |drive: &Drive, mode: &str| {
        let twice = "__device__ int twice(int x)";
        drive.write(
            "a.cu",
            format!("#include <cubuild/target.h>\n#include \"a.h\"\n{twice};\n{KERNEL}"),
        );
        drive.write("a.h", "#define VALUE twice(cubuild::max_arch)");
        drive.write("b.cu", format!("{twice} {{ return 2 * x; }}"));
        let compile = drive.cubuild("compile a.cu b.cu --emit lib --rdc -o out --json");
        let ran = compile.env("CUBUILD_STEPS", mode).ok();
        assert_eq!(ran.stderr, "");
        (drive.read("out/kernels.lib"), ran.json()["steps_run"].as_u64().unwrap())
    };
    for mode in MODES {
        let (library, steps) = build(&first, mode);
        assert!(steps > 0 && build(&first, mode) == (library.clone(), 0), "{mode}");
        assert!(mode == "off" || build(&first.beside("Other Checkout"), mode) == (library, 0));
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn checkouts_that_differ_in_one_header_get_their_own_code() {
    let drive = Drive::new("checkouts");
    // The header is in the checkout, or beside it.
    for (mode, folder) in [("on", "inc"), ("off", "inc"), ("on", "../common")] {
        for value in [1, 2] {
            let checkout = drive.beside(&format!("{value}/project"));
            checkout.write("a.cu", format!("#include <a.h>\n{KERNEL}"));
            checkout.write(&format!("{folder}/a.h"), format!("#define VALUE {value}"));
            let more = |run: Run| run.args(["-I", folder]).env("CUBUILD_STEPS", mode);
            assert_eq!(checkout.value(more).0, value, "{mode} {folder}");
        }
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn a_header_that_comes_to_hide_another_is_seen() {
    for mode in MODES {
        let drive = Drive::new("hidden");
        drive.write("a.cu", format!("#include \"sub/b.h\"\n{KERNEL}")).write("first/other.h", "");
        drive.write("sub/b.h", "#include \"a.h\"");
        // cl.exe looks beside each file on the way to an `#include`, before the folders.
        for (value, file) in (1..).zip(["last/a.h", "first/a.h", "a.h"]) {
            drive.write(file, format!("#define VALUE {value}"));
            let more = |run: Run| run.args(["--", "-Ifirst", "-Ilast"]).env("CUBUILD_STEPS", mode);
            assert_eq!(drive.value(more).0, value, "{mode} {file}");
        }
    }
}
