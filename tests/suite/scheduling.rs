//! Steps share the machine, across processes. A stand-in for ptxas allocates, waits or dies, and
//! logs when it starts and ends, so no test depends on a clock.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::{CUBUILD, Run, Sandbox, any_toolkit};

/// dd holds its buffer for as long as the pipe is not read.
const HOLD_100_MIB: &str =
    "dd if=/dev/zero bs=100M count=1 2>/dev/null | { head -c1 >/dev/null; sleep 0.6; }";

/// Shell code that waits until this many stand-ins have started, or for a minute.
fn meet(count: u32) -> String {
    format!(
        "for i in $(seq 600); do [ $(grep -c start \"$log\") -ge {count} ] && break; sleep 0.1; done"
    )
}

struct Lab {
    sandbox: Sandbox,
    ptxas: PathBuf,
}

impl Lab {
    /// `body` runs before the real ptxas, and can use `$log`.
    fn new(body: &str) -> Self {
        let (sandbox, real) = (Sandbox::new(), any_toolkit().with_file_name("ptxas"));
        let (log, real) = (sandbox.path("log"), real.display());
        let script = format!(
            "case \"$*\" in *.cubin*) ;; *) exec '{real}' \"$@\";; esac\nlog='{}'\n\
             echo start >>\"$log\"\n{body}\necho end >>\"$log\"\nexec '{real}' \"$@\"",
            log.display()
        );
        Self { ptxas: sandbox.script("tools/ptxas", &script), sandbox }
    }

    /// Writes sources in `folder`, whose text depends on `version`, and compiles them. Without the
    /// runtime's header, all other steps are small and quick.
    fn compile(&self, folder: &str, sources: usize, version: u32) -> Run {
        for source in 0..sources {
            let text = format!("__attribute__((device)) int {folder}{source} = {version};");
            self.sandbox.write(format!("{folder}/s{source}.cu"), text);
        }
        let line = format!(
            "compile {folder}/*.cu --emit cubin --archs 80 -j8 -o out/{folder} -D__CUDA_RUNTIME_H__"
        );
        self.sandbox.cubuild(&line).env("CUBUILD_PTXAS", &self.ptxas)
    }

    /// How many stand-ins started, and the most that were between start and end. The log is emptied.
    fn starts_and_overlap(&self) -> (usize, i32) {
        let (log, mut open, mut most) = (self.sandbox.text("log"), 0, 0);
        for line in log.lines() {
            open += if line == "start" { 1 } else { -1 };
            most = most.max(open);
        }
        self.sandbox.write("log", "");
        (log.matches("start").count(), most)
    }

    fn status_when(&self, is_ready: impl Fn(&Value) -> bool) -> Value {
        let mut polls = (0..1200).map(|_| {
            thread::sleep(Duration::from_millis(50));
            self.sandbox.bare("status --json").ok().json()
        });
        polls.find(is_ready).expect("the status never came")
    }
}

fn together(runs: impl IntoIterator<Item = Run>) -> Vec<crate::support::Ran> {
    let started: Vec<_> = runs.into_iter().map(|run| thread::spawn(|| run.ok())).collect();
    started.into_iter().map(|run| run.join().unwrap()).collect()
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn with_memory_to_spare_every_job_runs() {
    let lab = Lab::new(&meet(4));
    lab.compile("a", 4, 0).env("CUBUILD_MEMORY", "8G").ok();
    assert_eq!(lab.starts_and_overlap(), (4, 4));
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_the_caps_hold_across_builds_and_history_spares_restarts() {
    let lab = Lab::new(HOLD_100_MIB);
    together(["a", "b"].map(|folder| lab.compile(folder, 2, 0).env("CUBUILD_JOBS", "1")));
    assert_eq!(lab.starts_and_overlap(), (4, 1));
    // Two of these sources were measured, and one is only of the same kind.
    together(["a", "b"].map(|folder| lab.compile(folder, 3, 1).env("CUBUILD_MEMORY", "260M")));
    let (starts, overlap) = lab.starts_and_overlap();
    assert!(starts == 6 && overlap <= 2, "{starts} {overlap}");

    let timings = lab.sandbox.bare("timings --json").ok().json();
    let mut steps = timings["steps"].as_array().unwrap().clone();
    steps.retain(|step| step["step"] == "ptxas for sm_80" && step["cached"] == false);
    assert_eq!(steps.len(), 3);
    for step in steps {
        assert!((100 << 20..130 << 20).contains(&step["peak_bytes"].as_u64().unwrap()), "{step}");
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_step_that_outgrows_the_cap_gives_way_and_one_too_large_still_runs() {
    // With no history both start, and they hold their memory until one waits again.
    let wait = "for i in $(seq 600); do [ -e \"$log.go\" ] && break; sleep 0.1; done";
    let lab = Lab::new(&format!(
        "{}\ndd if=/dev/zero bs=250M count=1 2>/dev/null | {{ {wait}; }}",
        meet(2)
    ));
    let build = lab.compile("a", 2, 0).env("CUBUILD_MEMORY", "200M");
    let build = thread::spawn(|| build.ok());
    lab.status_when(|status| {
        let [first, second] = [0, 1].map(|place| &status["builds"][0]["steps"][place]);
        first["bytes"].as_u64() > Some(250 << 20) && second["running"] == false
    });
    lab.sandbox.write("log.go", "");
    build.join().unwrap();
    assert_eq!(lab.sandbox.text("log"), "start\nstart\nend\nstart\nend\n");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_dead_builds_share_is_freed() {
    let lab = Lab::new("mkdir \"$log.first\" 2>/dev/null && sleep 600");
    let first = lab.compile("a", 1, 0).env("CUBUILD_JOBS", "1");
    let first = thread::spawn(|| first.output());
    lab.status_when(|_| lab.sandbox.path("log.first").exists());
    let second = lab.compile("b", 1, 0);
    let second = thread::spawn(|| second.ok());
    let status = lab.status_when(|it| it["builds"][0]["steps"][1]["running"] == false);
    lab.sandbox
        .bare("status")
        .ok()
        .says("2/6 steps")
        .says("a/s0.cu: ptxas for sm_80")
        .says("waits");
    let kill = format!("kill -9 {}", status["builds"][0]["steps"][0]["process"]);
    lab.sandbox.run("sh").args(["-c", &kill]).ok();
    assert_eq!(first.join().unwrap().code, None);
    second.join().unwrap();
    lab.sandbox.bare("status").ok().says("No step is running");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_killed_step_runs_once_more_and_alone() {
    let dies = "if mkdir \"$log.first\" 2>/dev/null; then echo end >>\"$log\"; kill -9 $$; fi";
    let lab = Lab::new(&format!("{}\n{dies}\nsleep 0.5", meet(3)));
    lab.compile("a", 3, 0).ok();
    let log = lab.sandbox.text("log");
    assert!(log.ends_with("end\nstart\nend\n") && lab.starts_and_overlap().0 == 4, "{log}");

    let lab = Lab::new("kill -9 $$");
    lab.compile("a", 1, 0).fails().says("out of memory");
    assert_eq!(lab.starts_and_overlap().0, 2);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_builds_that_start_together_run_each_step_once() {
    let lab = Lab::new("sleep 0.2");
    let compile = |folder: &str, out: &str| {
        for name in ["a", "b"] {
            lab.sandbox.write(
                format!("{folder}/{name}.cu"),
                format!("extern \"C\" __global__ void {name}() {{}}"),
            );
        }
        let run = lab.sandbox.cubuild(&format!("compile a.cu b.cu --archs 80 --json -o {out}"));
        run.dir(lab.sandbox.path(folder))
            .env("CUBUILD_PTXAS", &lab.ptxas)
            .env("CUBUILD_CHECK", "off")
    };
    let steps_run = |ran: &crate::support::Ran| ran.json()["steps_run"].as_u64().unwrap();
    let alone =
        steps_run(&compile("one", "alone").env("CUBUILD_HOME", lab.sandbox.path("home")).ok());
    lab.starts_and_overlap();
    let ran = together([compile("one", "x"), compile("one", "y"), compile("one", "z")]);
    assert_eq!((ran.iter().map(steps_run).sum::<u64>(), lab.starts_and_overlap().0), (alone, 2));
    assert_eq!(lab.sandbox.read("one/x/a.fatbin"), lab.sandbox.read("one/y/a.fatbin"));

    // Two checkouts each preprocess, and share the rest.
    lab.sandbox.bare("cache clear").ok();
    together([compile("one", "x"), compile("two", "x")]);
    assert_eq!(lab.starts_and_overlap().0, 2);
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn wrappers_under_make_are_one_build_and_share_the_cap() {
    let sandbox = Sandbox::new();
    let rule =
        format!("all: a.o b.o\n%.o: %.cpp\n\t'{CUBUILD}' '{}' -c $<\n", any_toolkit().display());
    sandbox.write("Makefile", rule).write("a.cpp", "int a;").write("b.cpp", "int b;");
    sandbox.bare("timings").fails().says("no build is on record");
    sandbox.run("make").arg("-j8").env("CUBUILD_JOBS", "1").ok();
    let mut steps = sandbox.bare("timings --json").ok().json()["steps"].as_array().unwrap().clone();
    let milliseconds = |step: &Value, key: &str| (step[key].as_f64().unwrap() * 1e3).round() as u64;
    steps.sort_by_key(|step| milliseconds(step, "start_seconds"));
    for pair in steps.windows(2) {
        let end = milliseconds(&pair[0], "start_seconds") + milliseconds(&pair[0], "seconds");
        assert!(end <= milliseconds(&pair[1], "start_seconds"), "{steps:?}");
    }
    sandbox.bare("timings").ok().says("Slowest").says("a.cpp: the host compiler").says("b.cpp");
    sandbox.bare("timings --html").ok().says("<div class=name title=\"a.cpp\">").never_says("http");

    sandbox.run("make").arg("-B").ok();
    sandbox.bare("timings").ok().says("0 steps ran");
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_fast_builds_are_nvccs_and_say_what_they_are() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "extern \"C\" __global__ void k(float *x) { for (int i = 0; i < 9; i++) x[i] *= x[9]; }",
    );
    sandbox.run(any_toolkit()).args("-cubin -arch=sm_80 -Ofc=mid k.cu -o plain".split(' ')).ok();
    let compile = || sandbox.cubuild("compile k.cu --emit cubin --archs 80");
    compile().env("CUBUILD_FAST", "1").ok().says("do not ship");
    assert!(sandbox.read("k.sm_80.cubin") == sandbox.read("plain"));
    compile().ok();
    assert!(sandbox.read("k.sm_80.cubin") != sandbox.read("plain"));
    sandbox.cubuild("nvcc -cubin -arch=sm_80 k.cu -o wrapped").env("CUBUILD_FAST", "1").ok();
    assert!(sandbox.read("wrapped") == sandbox.read("plain"));
    compile().args(["--", "-Xptxas=-v,-O3"]).env("CUBUILD_FAST", "1").ok();

    // A carry does not survive a call.
    let carry = r#"__device__ __forceinline__ void add(int &x) { asm volatile("addc.cc.u32 %0, %0, %0;" : "+r"(x)); }
                   __global__ void k(int *x) { add(x[0]); add(x[1]); }"#;
    sandbox.write("carry.cu", carry);
    sandbox.cubuild("compile carry.cu --emit ptx --archs 80").env("CUBUILD_FAST", "1").ok();
    assert!(!sandbox.text("carry.compute_80.ptx").contains("call"));
}

#[test]
fn a_cap_that_is_not_understood_is_an_error() {
    let plan = |name, value| Sandbox::new().bare("plan").env(name, value).fails();
    plan("CUBUILD_MEMORY", "8").says("CUBUILD_MEMORY=\"8\"").says("`10G`");
    plan("CUBUILD_JOBS", "half").says("CUBUILD_JOBS=\"half\"");
}
