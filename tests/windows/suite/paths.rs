//! Every spelling of a path, and text that cmd.exe or nvcc.exe would garble.

use std::fs;

use crate::drive::{Drive, KERNEL, MODES, command, stored_value};

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn defines_are_text() {
    let drive = Drive::new("defines");
    drive.write("a.cu", KERNEL.replace("VALUE", "SIZE * 100 + sizeof(TEXT)"));
    for mode in MODES {
        let defines = ["-DSIZE=(1)", r#"-DTEXT="a, b\\%PATH%&""#];
        assert_eq!(drive.value(|run| run.args(defines).env("CUBUILD_STEPS", mode)).0, 113);
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn two_spellings_of_a_source_are_one_source() {
    let drive = Drive::new("twice");
    drive.write("a.cu", KERNEL);
    let ran = drive.cubuild(r"compile a.cu .\A.CU -DVALUE=1 --emit ptx -o out --json").ok();
    assert_eq!(ran.json()["products"].as_array().unwrap().len(), 1, "{}", ran.stdout);
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn any_temporary_folder_serves() {
    let drive = Drive::new("temp");
    drive.write("a.cu", KERNEL);
    let drive_letter = if cfg!(windows) { "" } else { "Z:" };
    for (value, name) in [(1, "John Smith/Temp"), (2, "Łukasz/Temp")] {
        fs::create_dir_all(drive.path(name)).unwrap();
        // Wine sets these itself. Only in single-call mode does nvcc make temporary files.
        let line = format!(
            "/c set TMP={0}&& set TEMP={0}&& set TMP&& {drive_letter}{1} compile a.cu --emit ptx -DVALUE={value}",
            drive.full(name),
            command().display(),
        );
        let ran = drive.run("cmd").args(line.split(' ')).env("CUBUILD_STEPS", "off").ok();
        ran.says(r"TMP=C:\temp\work");
        assert_eq!(stored_value(&drive.text("a.compute_90.ptx")), value);
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn a_checkout_can_have_spaces_and_any_letters() {
    let drive = Drive::new("letters").beside("Łukasz i José");
    drive.write("a.cu", format!("#include <a.h>\n{KERNEL}"));
    for (mode, value) in [("on", 1), ("on", 2), ("off", 3), ("off", 4)] {
        drive.write("część/a.h", format!("#define VALUE {value}"));
        assert_eq!(drive.value(|run| run.arg("-Iczęść").env("CUBUILD_STEPS", mode)).0, value);
    }
    assert_eq!(drive.value(|run| run.arg("-Iczęść")).0, 4);
    assert_eq!(drive.value(|run| run.arg("-Iczęść")), (4, 0));
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn a_long_path_and_a_long_command_build() {
    let drive = Drive::new("long");
    let folder = ["a-folder-with-a-long-name"; 10].join("/");
    drive.write("a.cu", format!("#include <a.h>\n{KERNEL}"));
    drive.write(&format!("{folder}/a.h"), "#define VALUE UNUSED_DEFINE_NUMBER_1299");
    drive
        .compile_script(Some(&format!(
            r#"let mut build = cubuild::Build::new();
            (0..1300).for_each(|n| _ = build.define(&format!("UNUSED_DEFINE_NUMBER_{{n}}"), &*n.to_string()));
            build.file("a.cu").include({folder:?}).ptx("k");"#
        )));
    for mode in MODES {
        drive.script().env("CUBUILD_STEPS", mode).ok();
        assert_eq!(stored_value(&drive.text("out/k/a.compute_90.ptx")), 1299);
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn folders_are_found_in_every_spelling_and_the_build_is_silent() {
    let drive = Drive::new("spellings");
    let includes = "#include <a.h>\n#include <b.h>\n#include <c.h>\n#include <d.h>\n";
    drive.write("a.cu", includes.to_owned() + &KERNEL.replace("VALUE", "A + B + C + D"));
    for (folder, name) in [("inc", "a"), ("my x", "b"), ("my y", "c"), ("other", "d")] {
        drive.write(&format!("{folder}/{name}.h"), format!("#define {} 1", name.to_uppercase()));
    }
    drive.compile_script(Some(
        r#"let full = |path| std::fs::canonicalize(path).unwrap();
        cubuild::Build::new().file(full("a.cu")).include(full("inc"))
            .host_flag(r"/IC:\spellings\work\my x\").flag(r"-I c:\SPELLINGS/work\other").static_lib("k");"#,
    ));
    for mode in MODES {
        let script = drive.script().env("CXXFLAGS", r#"/I"C:\spellings\work\my y""#);
        let ran = script.env("CUBUILD_STEPS", mode).ok();
        ran.never_says("warning").never_says("\r").never_says(r"\\?\");
        for file in ["a.cu", r"inc\a.h", r"my x\b.h", r"my y\c.h", r"other\d.h"] {
            ran.says(&format!("rerun-if-changed={file}\n"));
        }
        ran.says("rustc-link-lib=static=k\n").says("static=cudart_static\n").says(r"v13.0\lib\x64");
    }
}
