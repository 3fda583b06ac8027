//! The check for code that differs between nvcc's passes, on the main suite's traps.

use crate::drive::Drive;

/// Holds the findings against the `// finds` comments of `files`.
fn assert_finds(drive: &Drive, files: &str, options: &str) {
    let mut expected = Vec::new();
    for file in files.split(' ') {
        // These traps count on a `long` of 64 bits.
        let text = drive.text(file).replace("index_t = long;", "index_t = long long;");
        let text = text.replace("long long wide;", "int wide;");
        drive.write(file, text.replace('\n', "\r\n"));
        for (number, line) in (1..).zip(text.lines()) {
            let comment = line.split_once("// finds ").and_then(|(_, rest)| rest.split_once(": "));
            let finding =
                |(kind, words): (&str, &str)| (format!("{file}:{number} {kind}"), words.to_owned());
            expected.extend(comment.map(finding));
        }
    }
    let sources: Vec<&str> = files.split(' ').filter(|file| file.ends_with(".cu")).collect();
    let line =
        format!("check --json --archs 75-virtual;80-virtual {} {options}", sources.join(" "));
    let report = drive.cubuild(&line).fails().json();
    assert_eq!(report["notes"], serde_json::json!([]), "a part of the check was skipped");
    let findings = report["findings"].as_array().unwrap();
    let text = |finding: &serde_json::Value, key: &str| finding[key].as_str().unwrap().to_owned();
    let place = |it| format!("{}:{} {}", text(it, "file"), it["line"], text(it, "kind"));
    let places: Vec<&str> = expected.iter().map(|(place, _)| place.as_str()).collect();
    assert_eq!(Vec::from_iter(findings.iter().map(place)), places);
    for (finding, (_, words)) in findings.iter().zip(&expected) {
        assert!(text(finding, "message").contains(words), "{words}: {finding}");
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn every_trap_is_found_at_its_guard() {
    let drive = Drive::new("traps");
    drive.copy("tests/fixtures/check", "");
    let files =
        "traps/branches.cu traps/kernels.cu traps/layouts.cu traps/layouts.h traps/sides.cu";
    assert_finds(&drive, files, "--no-host-api");
    assert_finds(&drive, "traps/module.cu", "--emit fatbin");
    assert_finds(
        &drive,
        "hidden/device_only.cu hidden/lambda.cu hidden/stub.cu",
        "-- --extended-lambda",
    );
}
