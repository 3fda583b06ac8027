//! The project's own chores: `cargo xtask COMMAND`. Each does all the set-up that it needs.

mod bench;
mod bundle;
mod demo;
mod launchers;
mod lint;
mod ports;
mod ports_in_part;
mod prover;
mod registry;
mod setup;
mod shell;
mod test;
mod windows;

use std::process::ExitCode;

const USAGE: &str = "usage: cargo xtask COMMAND
  demo          build the examples, show the toolkit and the plan, and run what can run here
  test          run every test that needs only a toolkit
  test --all    also install further toolkits and tools, and run all tests but the GPU's
  test --windows [NAME]
                install Wine and the toolkit for Windows, and test the Windows build there
  lint          rustfmt, clippy and rustdoc, with warnings denied
  bench [NAME]  measure `builds` beside CMake, the `wrapper` beside sccache and ccache, `headers` when
                cached, the `analysis` beside nvcc, a `lazy-call` beside a direct one, `compression`,
                and `compile-cost` beside cudaforge
  gpu-bundle    gather the GPU tests and examples for a machine that has no Rust
  ports [NAME]  build published crates with the build scripts in ports/, and run them on a GPU";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo"] => demo::run(),
        ["test"] => test::run(false),
        ["test", "--all"] => test::run(true),
        ["test", "--windows", ref tests @ ..] => windows::run(tests),
        ["lint"] => lint::run(),
        ["bench", ref chosen @ ..] => bench::run(chosen),
        ["gpu-bundle"] => bundle::run(),
        ["ports", ref chosen @ ..] => ports::run(chosen),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(anyhow::anyhow!("no such command\n{USAGE}")),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
