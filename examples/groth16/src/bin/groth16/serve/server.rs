//! The socket, its connections, and how the service ends.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::routes;
use super::service::{Service, State};
use crate::log;

/// How long `/health` reports a fault before the process ends, and how long the last answers have to leave.
const GRACE: Duration = Duration::from_secs(2);

/// Takes the address without listening yet: while the keys load, a proxy is refused and tries another copy.
pub fn bind(address: SocketAddr) -> Result<TcpSocket> {
    let bind = || -> std::io::Result<TcpSocket> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // For a restart on the same port. On Windows it would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address).map(|()| socket)
    };
    bind().with_context(|| format!("cannot listen on `{address}`"))
}

pub async fn run(socket: TcpSocket, service: &'static Service) -> Result<()> {
    let mut signals = Signals::new()?;
    let address = socket.local_addr()?;
    let listener = socket.listen(1024).with_context(|| format!("cannot listen on `{address}`"))?;
    log::fact("serving", format_args!("http://{address}"));

    tokio::spawn(async {
        loop {
            sleep(Duration::from_secs(1)).await;
            _ = tokio::task::spawn_blocking(|| service.check_devices()).await;
        }
    });
    let stopped = async {
        signals.next().await;
        service.stop();
        log::fact("stopping", "once the accepted proofs are finished");
        tokio::select! {
            () = service.drained() => Ok(()),
            () = signals.next() => bail!("a second signal ended the service before its proofs"),
        }
    };
    let failed = async {
        _ = service.state.subscribe().wait_for(|state| matches!(state, State::Failed(_))).await;
        sleep(GRACE).await;
    };
    // Each connection holds a receiver.
    let closing = watch::Sender::new(());
    tokio::select! {
        () = accept(listener, service, &closing) => {}
        () = failed => {}
        outcome = stopped => outcome?,
    }
    closing.send_replace(());
    _ = timeout(GRACE, closing.closed()).await;
    match &*service.state.borrow() {
        State::Failed(error) => Err(error.clone().into()),
        State::Serving | State::Stopping => Ok(()),
    }
}

async fn accept(listener: TcpListener, service: &'static Service, closing: &watch::Sender<()>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => _ = tokio::spawn(converse(stream, service, closing.subscribe())),
            // Out of file descriptors, most likely, until some connection ends.
            Err(error) => {
                log::line(format_args!("warning: cannot accept a connection: {error}"));
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// Serves one connection. Whatever goes wrong on it concerns its client alone.
async fn converse(
    mut stream: TcpStream,
    service: &'static Service,
    mut closing: watch::Receiver<()>,
) {
    _ = stream.set_nodelay(true);
    {
        let answer =
            |request| async { Ok::<_, Infallible>(routes::answer(service, request).await) };
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(service.timeout)
                .serve_connection(TokioIo::new(&mut stream), service_fn(answer))
        );
        tokio::select! {
            _ = &mut connection => {}
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        }
    }
    _ = timeout(service.timeout, linger(stream)).await;
}

/// Closing a socket with unread data resets it, and a client that is still sending would never see why it was refused.
async fn linger(mut stream: TcpStream) {
    _ = stream.shutdown().await;
    let mut discarded = vec![0; 1 << 16];
    while let Ok(Ok(1..)) = timeout(GRACE / 2, stream.read(&mut discarded)).await {}
}

/// SIGTERM and Ctrl-C.
struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    #[cfg(unix)]
    fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { streams: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?] })
    }

    #[cfg(unix)]
    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.streams;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    #[cfg(not(unix))]
    fn new() -> Result<Self> {
        Ok(Self {})
    }

    #[cfg(not(unix))]
    async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }
}
