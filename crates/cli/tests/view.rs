//! The server of `shadelane view`. `browser.py` tests its page.

#[allow(dead_code)]
mod common;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use common::Folder;

const FLAT: &str = "uniform half4 color; half4 main(float2 xy) { return color; }";

struct View {
    server: Child,
    host: String,
    _folder: Folder,
}

impl View {
    fn start() -> Self {
        let folder = Folder::with(&[("flat.sksl", FLAT), ("secret.txt", "secret")]);
        let mut server = Command::new(env!("CARGO_BIN_EXE_shadelane"))
            .args(["view", "flat.sksl", "--size", "2x1"])
            .current_dir(&folder.0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next();
        let host = url
            .unwrap()
            .unwrap()
            .replace("http://", "")
            .replace('/', "");
        Self {
            server,
            host,
            _folder: folder,
        }
    }

    /// The status and the whole answer. `HOST` in the headers stands for the server's own.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, Vec<u8>) {
        let (headers, length) = (headers.replace("HOST", &self.host), body.len());
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let text = format!(
            "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\
             Content-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(text.as_bytes()).unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        (
            str::from_utf8(&answer[9..12]).unwrap().parse().unwrap(),
            answer,
        )
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

#[test]
fn it_answers_only_its_own_host_and_origin() {
    let view = View::start();
    assert!(view.host.starts_with("127.0.0.1:"));
    let status = |headers| view.send("POST /state", headers, "{}").0;
    assert_eq!(status("Host: HOST\r\nOrigin: http://HOST"), 200);
    assert_eq!(status("Host: elsewhere.example"), 403);
    assert_eq!(status("Host: localhost:1"), 403);
    assert_eq!(status("Accept: */*"), 403);
    assert_eq!(
        status("Host: HOST\r\nOrigin: http://elsewhere.example"),
        403
    );
    assert_eq!(status("Host: HOST\r\nOrigin: null"), 403);
    assert_eq!(status("Host: HOST\r\nSec-Fetch-Site: cross-site"), 403);
}

#[test]
fn it_serves_no_files() {
    let view = View::start();
    assert_eq!(view.send("GET /", "Host: HOST", "").0, 200);
    for path in ["/secret.txt", "/flat.sksl", "/../secret.txt", "/state"] {
        assert_eq!(view.send(&format!("GET {path}"), "Host: HOST", "").0, 404);
    }
}

#[test]
fn it_outlives_bad_requests_and_draws_straight_alpha() {
    let view = View::start();
    let post = |path: &str, body| view.send(&format!("POST {path}"), "Host: HOST", body);
    assert_eq!(post("/frame", "[").0, 422);
    assert_eq!(post("/frame", r#"{"uniforms": {"color": [1]}}"#).0, 422);
    assert_eq!(post("/step", r#"{"command": "into"}"#).0, 422);
    assert_eq!(post("/trace", r#"{"pixel": [2, 0]}"#).0, 422);
    let outdated = r#"{"pixel": [0, 0], "version": "0-0"}"#;
    assert_eq!(post("/trace", outdated).0, 409);
    let (_, frame) = post("/frame", r#"{"uniforms": {"color": [0.5, 0.1, 0, 0.5]}}"#);
    assert!(frame.ends_with(&[255, 51, 0, 128].repeat(2)));
}

#[test]
fn a_missing_file_ends_it_at_once() {
    let [_, message] = Folder::with(&[]).run("view missing.sksl", 1);
    assert!(message.contains("cannot read missing.sksl"));
}
