//! Two copies behind a real nginx, configured as the manual says. `cargo xtask test --all` names it in `GROTH16_NGINX`.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ark_bn254::Bn254;

use super::client::{Client, wait_until};
use super::process::{Running, Service, slower_key};
use crate::support::Folder;

const MANUAL: &str = include_str!("../../../../../docs/prover-service.md");

/// Runs the manual's configuration in one process, with free ports in place of its own.
fn start_nginx(folder: &Folder, copies: [&Service; 2]) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let site = MANUAL.split_once("```nginx\n").unwrap().1.split_once("```").unwrap().0;
    let site = (site.replace("127.0.0.1:8016", &address))
        .replace("127.0.0.1:8017", &copies[0].address)
        .replace("127.0.0.1:8018", &copies[1].address);
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let folders = folders.map(|kind| format!("{kind}_temp_path {kind};")).concat();
    folder.write(
        "nginx.conf",
        format!(
            "daemon off; master_process off; pid nginx.pid; error_log nginx.log warn; events {{}}\n\
             http {{ access_log off; {folders}\n{site}}}\n"
        ),
    );
    let mut nginx =
        Command::new(std::env::var_os("GROTH16_NGINX").expect("GROTH16_NGINX names nginx"));
    nginx.arg("-p").arg(folder.path("")).args(["-c", "nginx.conf", "-e", "nginx.log"]);
    let mut nginx = Running(nginx.spawn().unwrap());
    wait_until(|| {
        assert!(nginx.0.try_wait().unwrap().is_none(), "{}", folder.read("nginx.log"));
        TcpStream::connect(&address).is_ok()
    });
    (nginx, address)
}

/// Stops the clients, also when an assertion fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs nginx: cargo xtask test --all"]
fn full_a_copy_behind_nginx_stops_under_load_and_no_request_is_lost() {
    let (folder, witness, key) = slower_key();
    let arguments = "k=insecure.zkey --backend cpu";
    let [first, second] = [(); 2].map(|()| Service::start(&folder, arguments));
    let (_nginx, address) = start_nginx(&folder, [&first, &second]);
    let proved = |copy: &Service| copy.metric(&["requests_total", "\"200\""]);

    let (answered, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let _survivor = std::thread::scope(|scope| {
        let _finish = Finish(&done);
        for _ in 0..6 {
            scope.spawn(|| {
                let mut client = Client::connect(&address);
                while !done.load(Ordering::Relaxed) {
                    client.post("/prove/k", &witness).verifies::<Bn254>(&key);
                    answered.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        let let_through = |more: usize| {
            let goal = answered.load(Ordering::Relaxed) + more;
            wait_until(|| answered.load(Ordering::Relaxed) >= goal);
        };
        wait_until(|| proved(&first) >= 3.0 && first.metric(&["queue_length"]) > 1.0);
        let again = format!("{arguments} --listen {}", first.address);
        first.terminate();
        first.ends_with(0);
        let_through(8);

        // It comes back, and the other copy is killed with proofs unfinished.
        let first = Service::start(&folder, &again);
        // nginx tries each copy once, so the requests that have met the stopped one must end first.
        let goal = proved(&second) + 6.0;
        wait_until(|| proved(&second) >= goal && second.metric(&["queue_length"]) > 1.0);
        drop(second);
        let_through(8);
        first
    });
    Client::connect(&address).post("/prove/k", &vec![0; 8 << 20]).is(413, &["a witness for `k`"]);
    let log = folder.read("nginx.log");
    assert!(log.contains("Connection refused"), "nginx met the stopped copy:\n{log}");
    assert!(!log.contains("temporary file"), "no witness went to disk:\n{log}");
}
