//! The nvcc wrapper and `exec`.

use crate::drive::{Drive, KERNEL, NVCC};

/// As CMake spells a call.
const FLAGS: &str = "-forward-unknown-to-host-compiler -DN=2 -Iinc -std=c++17 -arch=sm_90 \
                     -Xcompiler=-O2,-EHsc -Xcompiler=-MD -Xcompiler=-Fdobj\\,-FS -MD -MT a.obj -MF a.d -x cu";

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn the_wrapper_gives_what_nvcc_gives() {
    let drive = Drive::new("wrapper");
    let source = "#include <a.h>\n__device__ char name[] = __FILE__;\nnamespace { __global__ void own() {} }\n";
    drive.write("src/a.cu", format!("{source}{KERNEL}")).write("inc/a.h", "#define VALUE N");
    let files = || {
        let rule = drive.text("a.d").replace("\\ ", "_").to_lowercase();
        let headers = rule.split_whitespace().filter(|word| word.ends_with("/a.h"));
        (drive.read("a.fatbin"), Vec::from_iter(headers.map(str::to_owned)))
    };
    for source in [drive.full("src/a.cu"), "src/a.cu".to_owned()] {
        let call = FLAGS.split_whitespace().chain(["-fatbin", &source, "-o", "a.fatbin"]);
        drive.run(NVCC).args(call.clone()).ok();
        let expected = files();
        assert_eq!(expected.1.len(), 1);
        drive.write("a.fatbin", "").write("a.d", "");
        drive.cubuild("nvcc").args(call).ok();
        assert!(files() == expected, "{source}");
        drive.cubuild("timings --json").ok().says("cicc for compute_90");
    }
    drive.write("inc/a.h", "#define VALUE missing");
    drive.cubuild("nvcc -c -Iinc src/a.cu").fails().says("identifier \"missing\" is undefined");
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn exec_gives_a_script_the_toolkit_the_list_and_the_cache() {
    let drive = Drive::new("exec");
    drive.write("a.cu", KERNEL).write(
        "build.bat",
        "@echo off\r\nnvcc -c a.cu -DVALUE=1 %1\r\nif errorlevel 1 exit 3\r\n\
         \"%CUDA_PATH%\\bin\\nvcc.exe\" -lib a.obj -o a.lib\r\n\
         if not exist \"%CUDA_PATH%\\lib\\x64\\cudart_static.lib\" exit 4\r\n",
    );
    let exec = |flag: &str| drive.cubuild("exec --archs 86-real -- cmd /c build.bat").arg(flag);
    exec("-w").ok().says("1 CUDA source: 1 compiled");
    exec("-w").ok().says("0 compiled, 1 from the cache");
    assert_eq!(
        drive.cubuild("inspect --json a.lib").ok().json()["images"],
        serde_json::json!(["sm_86"])
    );
    // Its debug information would be in a file of its own.
    exec("-g").ok().says("1 by plain nvcc").says("/Z7");
    assert_eq!(exec("--no-such-flag").fails().code, Some(3));
}
