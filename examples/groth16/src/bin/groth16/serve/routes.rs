//! Requests and their answers.

use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use tokio::task::spawn_blocking;

use super::keys::ServedKey;
use super::queue::{Body, Queue};
use super::refusal::Refusal;
use super::service::Service;

pub type Response = hyper::Response<Full<Bytes>>;

const JSON: &str = "application/json";
/// An upload that sends nothing for this long has stalled.
const STALL: Duration = Duration::from_millis(500);

pub async fn answer(service: &'static Service, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let mut upload = Some(body).filter(|body| !body.is_end_stream());
    let path = head.uri.path();
    let method = if path.starts_with("/prove/") { "POST" } else { "GET, HEAD" };
    let allowed = match head.method {
        Method::POST | Method::GET | Method::HEAD => method.contains(head.method.as_str()),
        _ => false,
    };
    // Load balancers ask for `/health`, and hold no token.
    let authorized = path == "/health"
        || (service.token.as_ref())
            .is_none_or(|token| token.accepts(head.headers.get(header::AUTHORIZATION)));

    let outcome = match Route::of(service, path) {
        _ if !authorized => Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "send `Authorization: Bearer TOKEN`, with the service's GROTH16_TOKEN",
        )),
        Err(unknown) => Err(unknown),
        _ if !allowed => {
            Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("this takes {method}")))
        }
        Ok(Route::Prove(key)) => {
            prove_and_count(service, key, &mut upload).await.map(|json| response(JSON, json))
        }
        Ok(Route::Key(key)) => Ok(response(JSON, service.keys[key].verifying.clone())),
        Ok(Route::Health) => service.health().map(|()| response(JSON, "{\"status\":\"ok\"}\n")),
        Ok(Route::Metrics) => {
            service.metrics.queue_length.set(service.queue.len() as i64);
            let text = service.metrics.text().map_err(Refusal::internal);
            text.map(|text| response(prometheus::TEXT_FORMAT, text))
        }
    };
    let mut response = outcome.unwrap_or_else(|refusal| refused(&refusal, method));
    if upload.is_some() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

enum Route {
    Prove(usize),
    Key(usize),
    Health,
    Metrics,
}

impl Route {
    fn of(service: &Service, path: &str) -> Result<Self, Refusal> {
        let names = || service.keys.iter().map(|key| &*key.name);
        let key = |name: &str| {
            names().position(|known| known == name).ok_or_else(|| {
                let names = names().collect::<Vec<_>>().join("`, `");
                Refusal::new(
                    StatusCode::NOT_FOUND,
                    format_args!("no such key: there are `{names}`"),
                )
            })
        };
        match path.split('/').collect::<Vec<_>>()[..] {
            ["", "prove", name] => key(name).map(Self::Prove),
            ["", "keys", name] => key(name).map(Self::Key),
            ["", "health"] => Ok(Self::Health),
            ["", "metrics"] => Ok(Self::Metrics),
            _ => Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "no such route: there are /prove/NAME, /keys/NAME, /health and /metrics",
            )),
        }
    }
}

fn response(kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

fn refused(refusal: &Refusal, method: &'static str) -> Response {
    let mut response = response(JSON, format!("{}\n", serde_json::json!({"error": refusal.cause})));
    *response.status_mut() = refusal.status;
    let (name, value) = match refusal.status {
        StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::METHOD_NOT_ALLOWED => (header::ALLOW, method),
        _ => return response,
    };
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

/// Counts a request when it ends, as it also does when hyper drops it because the client has left.
struct Tally {
    service: &'static Service,
    key: &'static str,
    status: Option<StatusCode>,
}

impl Drop for Tally {
    fn drop(&mut self) {
        // 499 is nginx's number for a client that left.
        let status = self.status.as_ref().map_or("499", StatusCode::as_str);
        self.service.metrics.requests.with_label_values(&[self.key, status]).inc();
    }
}

async fn prove_and_count(
    service: &'static Service,
    key: usize,
    upload: &mut Option<Incoming>,
) -> Result<String, Refusal> {
    let mut tally = Tally { service, key: &service.keys[key].name, status: None };
    let outcome = prove(service, key, upload).await;
    tally.status = Some(outcome.as_ref().map_or_else(|refusal| refusal.status, |_| StatusCode::OK));
    drop(tally);
    outcome
}

/// `upload` is left empty if it was read to its end.
async fn prove(
    service: &'static Service,
    index: usize,
    upload: &mut Option<Incoming>,
) -> Result<String, Refusal> {
    let (started, key) = (Instant::now(), &service.keys[index]);
    let incoming = upload.as_mut().ok_or_else(|| wrong_size(key, 0))?;
    if let Some(size) =
        incoming.size_hint().exact().filter(|&size| size != key.witness_bytes as u64)
    {
        return Err(wrong_size(key, size));
    }
    let _accepted = service.accept()?;
    let body = service.queue.start_upload(key.witness_bytes)?;
    let body = tokio::time::timeout(service.timeout, receive(&service.queue, key, incoming, body))
        .await
        .map_err(|_| {
            let limit = service.timeout.as_secs();
            Refusal::new(StatusCode::REQUEST_TIMEOUT, format_args!("the body took over {limit} s"))
        })??;
    *upload = None;
    service.metrics.observe(&key.name, "upload", started.elapsed());
    let json = service.prove(index, body).await?;
    service.metrics.observe(&key.name, "total", started.elapsed());
    Ok(json)
}

/// Reads a body. A chunked one announces no size, so it is measured as it comes.
async fn receive(
    queue: &Queue,
    key: &ServedKey,
    from: &mut Incoming,
    body: Body<'static>,
) -> Result<Body<'static>, Refusal> {
    // Copying a chunk takes as long as reading one, so another thread does it meanwhile.
    let (mut size, mut copying) = (0, spawn_blocking(|| Ok::<_, Refusal>(body)));
    loop {
        let shortages = queue.shortages();
        let frame = match tokio::time::timeout(STALL, from.frame()).await {
            Ok(Some(frame)) => frame,
            Ok(None) => break,
            Err(_) if size == 0 || queue.shortages() == shortages => continue,
            Err(_) => {
                let cause = "the body stalled while other requests needed its memory";
                return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, cause));
            }
        };
        let frame = frame.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
        let chunk = frame.into_data().unwrap_or_default();
        size += chunk.len();
        if size > key.witness_bytes {
            break;
        }
        let mut body = copying.await.map_err(Refusal::internal)??;
        copying = spawn_blocking(move || body.push(&chunk).map(|()| body));
    }
    if size != key.witness_bytes {
        return Err(wrong_size(key, size as u64));
    }
    copying.await.map_err(Refusal::internal)?
}

fn wrong_size(ServedKey { name, witness_bytes, .. }: &ServedKey, size: u64) -> Refusal {
    let too_large = size > *witness_bytes as u64;
    Refusal::new(
        if too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST },
        format_args!(
            "a witness for `{name}` has {witness_bytes} bytes, not {size}\n  \
             hint: send this circuit's .wtns file as it is, as `curl --data-binary @witness.wtns` does"
        ),
    )
}
