//! `groth16 serve`
//!
//! A request goes from `server` (connections) through `routes` (HTTP) and `queue` (admission) to a `worker`, which is a
//! GPU or the CPU with its resident keys.

mod access;
mod keys;
mod metrics;
mod queue;
mod refusal;
mod routes;
mod server;
mod service;
mod worker;

use std::time::Duration;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::value_parser;
use cubuild_groth16::Backend;

use self::access::Token;
use self::keys::NamedKey;
use self::service::{Limits, Service};
use crate::machine::Machine;

#[derive(clap::Args)]
#[command(
    after_help = "GROTH16_TOKEN sets a bearer token. Without one, the address must be loopback."
)]
pub struct Args {
    /// Proving keys (.zkey), each with its name in `POST /prove/NAME`
    #[arg(required = true, value_name = "NAME=KEY")]
    #[arg(value_parser = OsStringValueParser::new().try_map(NamedKey::parse))]
    keys: Vec<NamedKey>,
    /// HOST:PORT, or a port on 127.0.0.1
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8016")]
    listen: String,
    /// The most requests that wait or are being proved; more get 503
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(1..))]
    queue: u16,
    /// The time a client has for its headers, and again for its body
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    timeout: u16,
    /// The GPUs to use, such as 0,2 [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    gpus: Option<Vec<usize>>,
    /// Threads that feed each GPU and verify its proofs [default: 12, or 1 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    workers: Option<u8>,
    #[command(flatten)]
    machine: Machine,
}

pub fn run(args: &Args) -> Result<()> {
    let token = Token::from_environment()?;
    let socket = server::bind(access::address(&args.listen, token.as_ref())?)?;
    access::forbid_core_dumps()?;
    let keys = keys::read_all(&args.keys)?;
    let backends = args.machine.open_several(args.gpus.as_deref())?;
    // arkworks uses every core already.
    let usual_threads = if matches!(backends[0], Backend::Cpu) { 1 } else { 12 };
    let limits = Limits {
        queue: args.queue.into(),
        threads: args.workers.map_or(usual_threads, usize::from),
        timeout: Duration::from_secs(args.timeout.into()),
    };
    let mut options = args.machine.options(usize::MAX);
    // The devices hold the cap, for all keys together.
    (options.gpu_memory, options.progress) = (None, None);
    // Further threads only verify, and need no witness on the GPU.
    options.in_flight = limits.threads.min(4);
    // A failed GPU may never return from a destructor, so the service is left to the end of the process.
    let service = Box::leak(Box::new(Service::start(keys, backends, &options, limits, token)?));

    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(server::run(socket, service));
    runtime.shutdown_background();
    outcome
}
