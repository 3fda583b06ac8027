//! After every one of many random changes, a build has the bytes of one from source, or stops with the cause.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use super::{Crate, Files, files_below, flip_line_ends};

/// In the order of the search. The last always has the headers that must exist.
const FOLDERS: [&str; 4] = ["src", "first", "second", "last"];
const HEADERS: [&str; 3] = ["value.h", "deep/nested.h", "maybe.h"];

#[derive(Clone)]
struct Settings {
    define: u32,
    constant: u32,
    fast_math: bool,
    folders: [&'static str; 3],
    archs: &'static str,
}

/// What a build with no toolkit must do after a change.
#[derive(Debug)]
enum Expected {
    Builds,
    /// It may stop, with these words.
    BuildsOrSays(String),
}

struct World {
    made: Crate,
    rng: fastrand::Rng,
    settings: Settings,
    /// For the next build alone.
    variable: Option<(&'static str, &'static str)>,
}

impl World {
    fn write_manifest(&self) {
        let Settings { define, constant, fast_math, folders, archs } = &self.settings;
        let flags = if *fast_math { "'--use_fast_math'" } else { "" };
        self.made.set(&format!(
            "prebuilt = 'prebuilt'\nfiles = 'src/*.cu'\nlaunchers = 'cudarc'\ncheck = 'off'\narchs = '{archs}'\n\
             include = {folders:?}\nflags = [{flags}]\ndefines.DEFINED = {define}\nconstants.FIXED = {constant}\n"
        ));
    }

    fn write_header(&mut self, folder: &str, name: &str) {
        let word = name.rsplit('/').next().unwrap().trim_end_matches(".h").to_uppercase();
        let more = if name == "value.h" { "#include \"deep/nested.h\"\n" } else { "" };
        let text = format!("{more}#define {word} {}\n", self.rng.u32(10..14));
        self.made.write(&format!("{folder}/{name}"), text);
    }

    fn write_source(&mut self) {
        let number = self.rng.u32(1..4);
        self.made.write("src/a.cu", format!(
            "#include <cubuild/target.h>\n#include <made.h>\n#include \"value.h\"\n\
             #if __has_include(<maybe.h>)\n#define HAS 1\n#else\n#define HAS 0\n#endif\n\
             #ifndef ADDED\n#define ADDED 0\n#endif\n#ifdef NEVER\n#include \"dead.h\"\n#endif\n\
             namespace {{ __global__ void hidden(float *x) {{\n  int all[] = {{{number}, VALUE, NESTED, HAS, MADE, DEFINED, ADDED, cubuild::FIXED}};\n  \
             for (int i = 0; i < 8; i++) x[i] = all[i] / x[i];\n}} }}\nvoid *keep() {{ return (void *)hidden; }}\n"
        ));
    }

    fn change(&mut self) -> (String, Expected) {
        let (rng, made, settings) = (&mut self.rng, &mut self.made, &mut self.settings);
        let (folder, header) = (rng.choice(FOLDERS).unwrap(), rng.choice(HEADERS).unwrap());
        let (path, number) = (format!("{folder}/{header}"), rng.u32(1..4));
        let says = |words: &str| Expected::BuildsOrSays(words.to_owned());
        let (what, expected) = match rng.u32(..20) {
            0 => {
                for name in files_below(&made.path("")).keys() {
                    let time = UNIX_EPOCH + Duration::from_secs(rng.u64(..1_500_000_000));
                    File::open(made.path(name)).unwrap().set_modified(time).unwrap();
                }
                ("time stamps", Expected::Builds)
            }
            1 => {
                made.move_to(&format!("moved {}", rng.u64(..)));
                ("the path", Expected::Builds)
            }
            2 => {
                flip_line_ends(&made.path(""));
                ("line ends", Expected::Builds)
            }
            3 | 4 => {
                let unread =
                    rng.choice(["first/unread.h", "src/dead.h", "README.md", "last/maybe.txt"]);
                made.write(unread.unwrap(), format!("#error {number}\n"));
                ("an unread file", Expected::Builds)
            }
            5..=8 => {
                self.write_header(folder, header);
                ("a header", says(header))
            }
            9 if folder != "last" || header == "maybe.h" => {
                let _ = fs::remove_file(made.path(&path));
                ("a header's removal", says(header))
            }
            9 | 10 => {
                self.write_source();
                ("the source", says("`src/a.cu` has changed"))
            }
            11 => {
                if fs::remove_file(made.path("src/b.cu")).is_err() {
                    made.write("src/b.cu", "__global__ void second() {}\n");
                }
                ("the set of sources", says("src/b.cu"))
            }
            12 => {
                made.write("made.in", format!("#define MADE {number}\n"));
                ("a generated header", says("made.h` has changed"))
            }
            13 => {
                settings.define = number;
                ("a define", says(&format!("`define DEFINED={number}`")))
            }
            14 => {
                settings.constant = number;
                ("a constant", says(&format!("`constant FIXED: i32 = {number}`")))
            }
            15 if rng.bool() => {
                settings.fast_math ^= true;
                ("a flag", says("--use_fast_math"))
            }
            15 => {
                settings.folders.swap(0, 1);
                ("the order of the folders", says("`include "))
            }
            16 => {
                settings.archs = rng.choice(["80", "86", "80-real;90-virtual"]).unwrap();
                ("the crate's list", says("`archs "))
            }
            17 => {
                let (name, value, words) = rng
                    .choice([
                        ("CUBUILD_ARCHS", "75", "7.5 GPU"),
                        ("CUDAARCHS", "89", "8.9 GPU"),
                        ("CUBUILD_ARCHS", "90", "9.0 GPU"),
                        ("NVCC_APPEND_FLAGS", "-DADDED=1", "-DADDED=1"),
                        ("CXXFLAGS", "-DADDED=2", "-DADDED=2"),
                    ])
                    .unwrap();
                self.variable = Some((name, value));
                ("a variable", says(words))
            }
            _ => {
                let (name, mut bytes) = rng.choice(files_below(&made.path("prebuilt"))).unwrap();
                let (file, at) = (format!("prebuilt/{name}"), rng.usize(..bytes.len()));
                match number {
                    1 => bytes[at] ^= 1 << rng.u32(..8),
                    _ => bytes.truncate(at),
                }
                made.write(&file, bytes);
                if number == 3 {
                    fs::remove_file(made.path(&file)).unwrap();
                }
                ("damage", says(&file))
            }
        };
        self.write_manifest();
        (what.to_owned(), expected)
    }

    fn restore(&mut self, settings: Settings, files: &Files) {
        fs::remove_dir_all(self.made.path("")).unwrap();
        files.iter().for_each(|(name, bytes)| _ = self.made.write(name, bytes));
        self.settings = settings;
    }
}

/// `CUBUILD_TEST_CHANGES=200` makes the long run, and `CUBUILD_TEST_SEED` another one.
#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_no_random_change_leaves_stale_modules() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (changes, seed) = (number("CUBUILD_TEST_CHANGES", 30), number("CUBUILD_TEST_SEED", 16));
    let folders = ["first", "second", "last"];
    let settings = Settings { define: 1, constant: 1, fast_math: false, folders, archs: "80" };
    let (made, rng) = (Crate::new(""), fastrand::Rng::with_seed(seed));
    let mut world = World { made, rng, settings, variable: None };
    world.write_manifest();
    world.write_source();
    HEADERS[..2].iter().for_each(|name| world.write_header("last", name));
    world.made.write("made.in", "#define MADE 1\n").update("").ok();

    let (mut built, mut stopped) = (0, 0);
    for step in 0..changes {
        let before = (world.settings.clone(), files_below(&world.made.path("")));
        let (what, expected) = world.change();
        let (made, variable) = (&world.made, world.variable.take());
        let (name, value) = variable.unwrap_or(("UNUSED", ""));
        let context = format!("seed {seed}, change {step}, of {what}");
        let ran = made.bare().env(name, value).output();
        if ran.code == Some(0) {
            let reused = made.products();
            // Images that serve another list are still those of the crate's own.
            let name = if name.ends_with("ARCHS") { "UNUSED" } else { name };
            made.with_toolkit().env("CUBUILD_PREBUILT", "off").env(name, value).ok();
            assert!(made.products() == reused, "{context}: the modules are stale");
            built += 1;
            continue;
        }
        let has_cause =
            matches!(&expected, Expected::BuildsOrSays(words) if ran.stderr.contains(words));
        assert!(has_cause && ran.code == Some(1), "{context}: {expected:?}\n{}", ran.stderr);
        assert!(!made.out_dir().join("k.rs").exists(), "{context}");
        stopped += 1;
        if variable.is_none() && world.rng.bool() {
            // With a toolkit, the same build compiles what an update then ships.
            made.with_toolkit().ok().says("cannot be used");
            let compiled = made.products();
            made.update("").ok();
            made.bare().ok();
            assert!(made.products() == compiled, "{context}: the update differs");
        } else {
            world.restore(before.0, &before.1);
        }
    }
    println!(
        "{built} builds had the bytes of a build from source, and {stopped} stopped with the cause"
    );
    assert!(built >= changes / 5 && stopped >= changes / 5);
}
