//! Good requests and bad ones, on the CPU backend.

use std::process::Command;

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;

use super::client::{Client, wait_until};
use super::process::{Service, slower_key};
use crate::support::{BLS12_381, BN254, Folder, assert_holds, patched, program, section};

const ONE_KEY: &str = "bn=circuit.zkey --backend cpu";

fn unsatisfied() -> Vec<u8> {
    patched(BN254.wtns, BN254.wtns.len() - 32, &[1, 2, 3])
}

fn serves_both_curves(backend: &str) {
    let folder = Folder::with(&BN254);
    folder.write("a=b.zkey", BLS12_381.zkey);
    let service = Service::start(&folder, &format!("bn=circuit.zkey bls=a=b.zkey {backend}"));
    let mut client = service.client();
    client.get("/health").is(200, &["ok"]);
    assert_eq!(client.get("/keys/bls").body, BLS12_381.key);
    client.post("/prove/bls", BLS12_381.wtns).verifies::<Bls12_381>(BLS12_381.key);
    let [first, second] = [(); 2].map(|()| client.post("/prove/bn", BN254.wtns));
    second.verifies::<Bn254>(BN254.key);
    assert_ne!(first.body, second.body, "each proof is blinded anew");
    folder.write("answer.json", first.body);
    folder.groth16("verify verification_key.json answer.json answer.json");
    client.get("/metrics").is(
        200,
        &[
            "content-type: text/plain; version=0.0.4",
            "# TYPE groth16_requests_total counter",
            "\ngroth16_requests_total{key=\"bn\",status=\"200\"} 2\n",
            "\ngroth16_phase_seconds_count{key=\"bls\",phase=\"verify\"} 1\n",
            "\ngroth16_queue_length 0\n",
        ],
    );
    assert_eq!(service.metric(&["key_loads_total"]), service.metric(&["key_resident"]));
}

#[test]
fn keys_of_both_curves_are_served() {
    serves_both_curves("--backend cpu");
}

#[test]
#[ignore = "needs a GPU: cargo xtask gpu-bundle"]
fn gpu_serves_keys_of_both_curves() {
    serves_both_curves("--backend gpu");
}

#[test]
fn a_bad_request_fails_alone() {
    let folder = Folder::with(&BN254);
    let service = Service::start(&folder, ONE_KEY);
    let (mut client, values) = (service.client(), section(BN254.wtns, 2));
    for (body, status, cause) in [
        (unsatisfied(), 422, "does not satisfy"),
        (BLS12_381.wtns.to_vec(), 400, "wrong curve"),
        (patched(BN254.wtns, values + 64, &[0xff; 32]), 400, "value 2 is out of range"),
        (vec![7; BN254.wtns.len()], 400, "not a .wtns file"),
        (Vec::new(), 400, "bytes, not 0"),
    ] {
        client.post("/prove/bn", &body).is(status, &["{\"error\":", cause]);
    }
    client.get("/prove/bn").is(405, &["allow: post"]);
    client.get("/keys/other").is(404, &["there are `bn`"]);
    client.get("/").is(404, &["/prove/NAME"]);
    service.client().post("/prove/other", BN254.wtns).is(404, &["no such key"]);
    service.client().post("/health", BN254.wtns).is(405, &["allow: get"]);
    service.client().send("not HTTP\r\n\r\n").answer().is(400, &[]);
    client.post("/prove/bn", BN254.wtns).verifies::<Bn254>(BN254.key);
}

#[test]
fn a_body_of_the_wrong_size_is_refused_before_it_is_read() {
    let folder = Folder::with(&BN254);
    let (service, size) = (Service::start(&folder, ONE_KEY), BN254.wtns.len());
    let cause = format!("has {size} bytes");
    for (announced, status) in [(size - 1, 400), (size + 1, 413), (1 << 50, 413)] {
        service.client().offer("/prove/bn", announced).is(status, &[&cause, "connection: close"]);
    }
    // Most clients send everything before they read.
    service.client().post("/prove/bn", &vec![0; 32 << 20]).is(413, &[&cause]);

    let chunked = |body: &[u8], end: &str| {
        let mut client = service.client();
        client.head("POST /prove/bn", &["Transfer-Encoding: chunked"]);
        for chunk in body.chunks(100) {
            client.send(format!("{:x}\r\n", chunk.len())).send(chunk).send("\r\n");
        }
        client.send(end).answer()
    };
    chunked(BN254.wtns, "0\r\n\r\n").verifies::<Bn254>(BN254.key);
    chunked(&BN254.wtns[1..], "0\r\n\r\n").is(400, &[&cause]);
    chunked(&vec![0; size + 1], "").is(413, &[&cause]);
}

/// Clients that have sent all of `witness` but its last byte.
fn nearly_sent(service: &Service, clients: usize, witness: &[u8]) -> Vec<Client> {
    let start = |_| {
        let mut client = service.client();
        client.offer("/prove/k", witness.len()).is(100, &[]);
        client.send(&witness[..witness.len() - 1]);
        client
    };
    (0..clients).map(start).collect()
}

#[test]
fn beyond_the_queue_the_answer_is_503() {
    let (folder, witness, key) = slower_key();
    let service = Service::start(&folder, "k=insecure.zkey --backend cpu --queue 2");
    // A round sees no refusal only if a proof ends between two of these writes.
    wait_until(|| {
        let mut clients = nearly_sent(&service, 4, &witness);
        clients.iter_mut().for_each(|client| _ = client.send(&witness[witness.len() - 1..]));
        let answers = clients.iter_mut().map(Client::answer);
        let (proved, refused): (Vec<_>, Vec<_>) = answers.partition(|answer| answer.status == 200);
        assert!(proved.len() >= 2, "{refused:?}");
        proved.iter().for_each(|answer| answer.verifies::<Bn254>(&key));
        refused.iter().for_each(|answer| answer.is(503, &["retry-after: 1", "queue is full"]));
        refused.len() == 2
    });
    service.client().post("/prove/k", &witness).verifies::<Bn254>(&key);
}

#[test]
fn slow_clients_keep_nobody_out_and_are_dropped() {
    let folder = Folder::with(&BN254);
    let stalled = |service: &Service| {
        let mut client = service.client();
        client.offer("/prove/bn", BN254.wtns.len()).is(100, &[]);
        client
    };
    let service = Service::start(&folder, &format!("{ONE_KEY} --queue 1 --timeout 600"));
    let _waiting: Vec<_> = (0..20).map(|_| stalled(&service)).collect();
    service.client().post("/prove/bn", BN254.wtns).verifies::<Bn254>(BN254.key);

    // These take all the memory for bodies, until another request has found none.
    let mut nearly = Vec::new();
    wait_until(|| {
        nearly = vec![stalled(&service), stalled(&service)];
        nearly.iter_mut().for_each(|client| _ = client.send(&BN254.wtns[..BN254.wtns.len() - 1]));
        service.client().post("/prove/bn", BN254.wtns).status == 503
    });
    wait_until(|| service.client().post("/prove/bn", BN254.wtns).status == 200);

    let service = Service::start(&folder, &format!("{ONE_KEY} --timeout 2"));
    let (mut silent, mut in_headers) = (service.client(), service.client());
    in_headers.send("POST /prove/bn HTTP/1.1\r\n");
    stalled(&service).send(&BN254.wtns[..9]).answer().is(408, &["over 2 s"]);
    silent.expect_end();
    in_headers.expect_end();
}

#[test]
fn clients_that_vanish_give_up_their_places() {
    let (folder, witness, key) = slower_key();
    let service = Service::start(&folder, "k=insecure.zkey --backend cpu --queue 8");
    let mut clients = nearly_sent(&service, 8, &witness);
    // Two leave during their upload, and the others while they wait.
    clients[2..].iter_mut().for_each(|client| _ = client.send(&witness[witness.len() - 1..]));
    drop(clients);
    wait_until(|| service.metric(&["requests_total"]) == 8.0);
    wait_until(|| service.metric(&["queue_length"]) == 0.0);
    assert!(service.metric(&["requests_total", "499"]) > 0.0);
    service.client().post("/prove/k", &witness).verifies::<Bn254>(&key);
}

#[test]
fn sigterm_finishes_the_accepted_proofs() {
    let (folder, witness, key) = slower_key();
    let service = Service::start(&folder, "k=insecure.zkey --backend cpu");
    let (mut clients, _idle) = (nearly_sent(&service, 4, &witness), service.client());
    let last_byte = &witness[witness.len() - 1..];
    clients[1..].iter_mut().for_each(|client| _ = client.send(last_byte));
    service.terminate();
    wait_until(|| service.client().get("/health").status == 503);
    service.client().post("/prove/k", &witness).is(503, &["retry-after", "stopping"]);
    clients[0].send(last_byte);
    clients.iter_mut().for_each(|client| client.answer().verifies::<Bn254>(&key));
    service.ends_with(0);
}

#[test]
fn a_second_signal_does_not_wait() {
    let folder = Folder::with(&BN254);
    let service = Service::start(&folder, "k=circuit.zkey --backend cpu --timeout 600");
    let _uploading = nearly_sent(&service, 1, BN254.wtns);
    service.terminate();
    wait_until(|| service.client().get("/health").status == 503);
    service.terminate();
    assert_holds(&service.ends_with(1), &["a second signal"]);
}

#[test]
fn a_token_guards_all_but_health() {
    let folder = Folder::with(&BN254);
    let service = Service::start_with(&folder, ONE_KEY, &[("GROTH16_TOKEN", "open-sesame\r\n")]);
    service.client().get("/health").is(200, &[]);
    for path in ["/metrics", "/keys/bn", "/keys/other"] {
        service.client().get(path).is(401, &["www-authenticate: bearer"]);
    }
    service.client().offer("/prove/bn", BN254.wtns.len()).is(401, &[]);
    let post = |credentials: &str| {
        let length = format!("Content-Length: {}", BN254.wtns.len());
        let headers = [&*length, &format!("Authorization: {credentials}")];
        service.client().head("POST /prove/bn", &headers).send(BN254.wtns).answer()
    };
    for wrong in ["Bearer open", "Bearer open-sesame2", "Bearer ", "Basic open-sesame"] {
        post(wrong).is(401, &[]);
    }
    post("Bearer open-sesame").verifies::<Bn254>(BN254.key);
    post("bearer  open-sesame").is(200, &[]);
}

#[test]
fn witnesses_reach_neither_the_log_nor_the_disk() {
    let folder = Folder::with(&BN254);
    let before = folder.names(".");
    let service = Service::start_with(&folder, ONE_KEY, &[("TMPDIR", "absent")]);
    service.client().post("/prove/bn", BN254.wtns).is(200, &[]);
    service.client().post("/prove/bn", &unsatisfied()).is(422, &[]);
    let limits = service.proc_file("limits");
    let core = limits.lines().find_map(|line| line.strip_prefix("Max core file size")).unwrap();
    assert_eq!(core.split_whitespace().collect::<Vec<_>>(), ["0", "0", "bytes"]);
    service.terminate();
    assert_eq!(service.ends_with(0), "stopping: once the accepted proofs are finished\n");
    assert_eq!(folder.names("."), before);
}

#[test]
fn bad_arguments_are_refused_at_the_start() {
    let folder = Folder::with(&BN254);
    let running = Service::start(&folder, ONE_KEY);
    let taken = format!("{ONE_KEY} --listen {}", running.address);
    for (arguments, code, cause) in [
        // The key is absent so that nothing ever listens there.
        ("a=absent.zkey --listen 0.0.0.0:0", 1, "set GROTH16_TOKEN"),
        (&taken, 1, "cannot listen on"),
        ("a=circuit.zkey a=circuit.zkey --listen 0", 1, "two keys are named `a`"),
        ("a=witness.wtns --listen 0", 1, "`witness.wtns`: this is not a .zkey file"),
        ("a=circuit.zkey --listen 0 --backend emulator --gpu-memory 1KiB", 1, "cannot load `a`"),
        ("circuit.zkey", 2, "give the key a name"),
        ("a/b=circuit.zkey", 2, "a name is made of"),
    ] {
        let mut command = Command::new(program());
        command.env_remove("GROTH16_TOKEN").arg("serve");
        assert_holds(&folder.run(&mut command, arguments, code).1, &[cause]);
    }
    let mut command = Command::new(program());
    let (_, stderr) = folder.run(command.env("GROTH16_TOKEN", ""), "serve a=absent.zkey", 1);
    assert_holds(&stderr, &["GROTH16_TOKEN", "not empty"]);
}
