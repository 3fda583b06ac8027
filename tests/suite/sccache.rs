//! `CUBUILD_LAUNCHER` with the real sccache and a real Redis, both on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::{Run, Sandbox, conda_program, toolkit};

const KERNEL: &str = r#"
#include <shape.h>
extern "C" __global__ void fill(Shape *shape, int value) { int idle; shape->size = value; }
int host_path() {
#if __CUDA_ARCH__ >= 800
    return 1;
#endif
    return 0;
}
"#;

/// A server on a free port, which stops when dropped.
struct Server {
    child: Child,
    port: u16,
}

impl Server {
    fn start(command: impl FnOnce(u16) -> Run) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { child: command(port).0.stdout(Stdio::null()).spawn().unwrap(), port };
        let answers = |_: &u32| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        };
        (0..600).find(answers).expect("the server starts");
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// One developer's machine: its own checkout, home and sccache. Returns all that a build gave.
fn build_on_a_new_machine(
    redis: &Server,
    release: &str,
    emit: &str,
) -> (Vec<Vec<u8>>, String, [u64; 2]) {
    let program = conda_program("sccache", "sccache");
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", KERNEL).write("include/shape.h", "struct Shape { int size; };\n");
    let sccache = Server::start(|port| {
        let server =
            sandbox.run(&program).env("SCCACHE_START_SERVER", "1").env("SCCACHE_NO_DAEMON", "1");
        let server = server
            .env("SCCACHE_SERVER_PORT", port.to_string())
            .env("SCCACHE_CONF", sandbox.path("none.toml"));
        server.env("SCCACHE_REDIS_ENDPOINT", format!("redis://127.0.0.1:{}", redis.port))
    });
    let client = |run: Run| run.env("SCCACHE_SERVER_PORT", sccache.port.to_string());
    sandbox.write("Cargo.toml", "[package.metadata.cubuild]\nlaunchers = 'cudarc'\n");
    let settings = if emit == "lib" { "" } else { "--manifest Cargo.toml" };
    let compile = sandbox
        .bare(&format!("compile a.cu --archs 80;90 --emit {emit} {settings} -I"))
        .arg(sandbox.path("include"));
    let ran = client(compile.nvcc(toolkit(release)).env("CUBUILD_LAUNCHER", &program)).ok();
    ran.never_says("CUBUILD_LAUNCHER failed").says("\"idle\"");
    let stats =
        client(sandbox.run(&program)).args(["--show-stats", "--stats-format=json"]).ok().json();
    let total = |name: &str| {
        stats["stats"][name]["counts"]
            .as_object()
            .unwrap()
            .values()
            .map(|count| count.as_u64().unwrap())
            .sum()
    };
    let outputs = || vec![sandbox.read(ran.stdout.trim_end()), sandbox.read("kernels.rs")];
    let launched = outputs();
    let plain = sandbox
        .bare(&format!("compile a.cu --archs 80;90 --emit {emit} {settings} -I"))
        .arg(sandbox.path("include"));
    assert_eq!(plain.nvcc(toolkit(release)).env("CUBUILD_CACHE", "off").ok().stderr, ran.stderr);
    assert!(launched == outputs(), "the launcher changed the result");
    (launched, ran.stderr, [total("cache_hits"), total("cache_misses")])
}

#[test]
#[ignore = "needs sccache and Redis: cargo xtask test --all"]
fn full_an_empty_home_gets_its_compiles_from_redis() {
    let sandbox = Sandbox::new();
    let redis = Server::start(|port| {
        sandbox.run(conda_program("redis-server", "redis-server")).args([
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &port.to_string(),
        ])
    });
    for (release, emit) in [("13.5", "fatbin"), ("12.8", "lib")] {
        let (products, messages, counts) = build_on_a_new_machine(&redis, release, emit);
        assert_eq!(counts, [0, 4], "two runs each of cicc and ptxas miss");
        assert_eq!(messages.contains("__CUDA_ARCH__"), emit == "lib", "{messages}");
        assert!(build_on_a_new_machine(&redis, release, emit) == (products, messages, [4, 0]));
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn a_launcher_that_fails_costs_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", "__global__ void a() {}");
    let compile = || sandbox.cubuild("compile a.cu --archs 80").env("CUBUILD_CACHE", "off");
    compile().ok();
    let right = sandbox.read("a.fatbin");
    for launcher in ["false", "true", "/nowhere/sccache"] {
        compile().env("CUBUILD_LAUNCHER", launcher).ok().says("CUBUILD_LAUNCHER failed");
        assert!(sandbox.read("a.fatbin") == right);
    }
    // A launcher is first given stand-ins for the checkout, which these must never show.
    let place = "__device__ const char *place(const char *file = __builtin_FILE()) { return file; }\n__global__ void a(char *x) { *x = place()[*x]; }";
    for source in [
        "namespace { __global__ void hidden() {} }\nvoid go() { hidden<<<1, 1>>>(); }",
        "#include <place.h>",
    ] {
        sandbox.write("a.cu", source).write("place.h", place);
        let [plain, launched] = ["", "env"].map(|launcher| {
            compile().arg("-I").arg(sandbox.dir()).env("CUBUILD_LAUNCHER", launcher).ok();
            sandbox.read("a.fatbin")
        });
        assert!(plain == launched, "{source}");
    }
    sandbox.write("a.cu", "broken");
    compile().env("CUBUILD_LAUNCHER", "env").fails().says("a.cu").never_says("CUBUILD_LAUNCHER");
}
