//! After every one of many random changes, the cached build equals that of plain nvcc.exe.

use std::fs;

use crate::drive::{Drive, NVCC};

const CHANGES: usize = 40;
const HEADERS: [&str; 4] = ["value.h", "deep/nested.h", "maybe.h", "computed.h"];
/// In the order of the search. The last always has the headers that must exist.
const FOLDERS: [&str; 4] = ["src", "first", "../common", "last"];

struct World {
    rng: fastrand::Rng,
    checkouts: [Drive; 2],
    current: usize,
    /// Of each include folder: see [`Self::include_flags`].
    spelling: u8,
    define: u32,
    variable: String,
    steps: &'static str,
}

impl World {
    fn drive(&self) -> &Drive {
        &self.checkouts[self.current]
    }

    /// Values repeat, so that old states come back and must hit the right entry.
    fn write_header(&mut self, folder: &str, name: &str) {
        let macro_name = name.rsplit('/').next().unwrap().trim_end_matches(".h").to_uppercase();
        let more = if name == "value.h" { "#include \"deep/nested.h\"\r\n" } else { "" };
        let text =
            format!("#pragma once\r\n{more}#define {macro_name} {}\r\n", self.rng.u32(10..14));
        self.drive().write(&format!("{folder}/{name}"), text);
    }

    fn write_source(&mut self) {
        let number = self.rng.u32(1..3);
        self.drive().write(
            "src/a.cu",
            format!(
                "#include \"value.h\"\n#define NAME \"computed.h\"\n#include NAME\n\
             #if __has_include(\"maybe.h\")\n#define FOUND 1\n#else\n#define FOUND 0\n#endif\n\
             #ifndef LEAK\n#define LEAK 0\n#endif\n\
             __device__ int facts[] = {{VALUE, NESTED, COMPUTED, FOUND, GIVEN, LEAK, {number}}};\n"
            ),
        );
    }

    fn any_header(&mut self, must_exist: bool) -> (&'static str, &'static str) {
        loop {
            let (folder, name) =
                (self.rng.choice(FOLDERS).unwrap(), self.rng.choice(HEADERS).unwrap());
            if !must_exist || self.drive().path(folder).join(name).exists() {
                return (folder, name);
            }
        }
    }

    /// Makes one change, and returns its kind.
    fn change(&mut self) -> u8 {
        let kind = self.rng.u8(..12);
        let (folder, name) = self.any_header(!matches!(kind, 2 | 3));
        let path = self.drive().path(folder).join(name);
        match kind {
            0 => self.write_source(),
            1..=3 => self.write_header(folder, name),
            4 if folder != "last" || name == "maybe.h" => fs::remove_file(path).unwrap(),
            4 | 5 => {
                // The size and the time stamp stay.
                let time = fs::metadata(&path).unwrap().modified().unwrap();
                self.write_header(folder, name);
                fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
            }
            6 | 7 => self.current = 1 - self.current,
            8 => self.spelling = self.rng.u8(..3),
            9 => self.define = self.rng.u32(..2),
            10 => self.variable = format!("/DLEAK={}", self.rng.u32(..2)),
            _ => self.steps = if self.steps == "on" { "off" } else { "on" },
        }
        kind
    }

    fn include_flags(&self) -> impl Iterator<Item = String> {
        FOLDERS[1..].iter().map(|folder| match self.spelling {
            0 => format!("-I{folder}"),
            1 => format!("-I{}", self.drive().full(folder)),
            _ => format!("-I{}/", self.drive().full(folder).to_uppercase().replace('\\', "/")),
        })
    }
}

#[test]
#[ignore = "needs Wine: cargo xtask test --windows"]
fn no_byte_is_stale() {
    let seed = std::env::var("SEED").map_or(1, |text| text.parse().unwrap());
    let drive = Drive::new("random");
    let mut world = World {
        rng: fastrand::Rng::with_seed(seed),
        checkouts: ["one/project", "two/project"].map(|name| drive.beside(name)),
        current: 0,
        spelling: 0,
        define: 0,
        variable: String::new(),
        steps: "on",
    };
    for current in [1, 0] {
        world.current = current;
        world.write_source();
        HEADERS.iter().for_each(|name| world.write_header("last", name));
    }
    let mut spared = 0;
    for round in 0..CHANGES {
        let kind = world.change();
        let (drive, define) = (world.drive(), format!("-DGIVEN={}", world.define));
        let cached = drive.cubuild(r"compile src\a.cu --archs 90-real -o out --json");
        let plain =
            drive.run(NVCC).args(r"src\a.cu --use-local-env -fatbin -o plain.fatbin".split(' '));
        let plain = plain.args(["-std=c++17", "-gencode=arch=compute_90,code=sm_90"]);
        let [ran, _] = [cached.env("CUBUILD_STEPS", world.steps), plain].map(|run| {
            run.args(world.include_flags()).arg(&define).env("CL", &world.variable).ok()
        });
        let is_same = drive.read("out/a.fatbin") == drive.read("plain.fatbin");
        assert!(is_same, "change {round} of seed {seed}, of kind {kind}");
        spared += usize::from(
            ran.json()["steps_run"].as_u64().unwrap() <= u64::from(world.steps == "on"),
        );
    }
    assert!(spared > CHANGES / 5, "the cache was of use in only {spared} builds");
}
