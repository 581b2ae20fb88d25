//! HTTP, on the loopback address only. It serves the page's own files, which are in the binary.

use std::io::{Cursor, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use shadelane::Error;
use tiny_http::{Header, Method, Request};

use super::session::{Answer, Session};

const MOST_BODY_BYTES: usize = 1 << 20;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("page/index.html"),
    ),
    (
        "/style.css",
        "text/css; charset=utf-8",
        include_str!("page/style.css"),
    ),
    ("/common.js", SCRIPT, include_str!("page/common.js")),
    ("/controls.js", SCRIPT, include_str!("page/controls.js")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/picture.js", SCRIPT, include_str!("page/picture.js")),
    ("/lines.js", SCRIPT, include_str!("page/lines.js")),
    ("/pointer.js", SCRIPT, include_str!("page/pointer.js")),
    ("/problems.js", SCRIPT, include_str!("page/problems.js")),
    ("/source.js", SCRIPT, include_str!("page/source.js")),
    ("/stepper.js", SCRIPT, include_str!("page/stepper.js")),
];

const SAFEGUARDS: [(&str, &str); 4] = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src data:; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

pub struct Server {
    http: tiny_http::Server,
    port: u16,
}

impl Server {
    pub fn listen(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        // Connections inherit this. Without it, the end of each frame waits 40 ms to be sent.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        Ok(Self {
            port: listener.local_addr()?.port(),
            http: tiny_http::Server::from_listener(listener, None).map_err(|e| anyhow!(e))?,
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.port)
    }

    /// Answers each request on a thread of its own, until the process is stopped.
    pub fn serve(&self, session: &Session) -> Result<()> {
        thread::scope(|scope| {
            loop {
                let mut request = self.http.recv()?;
                // A page that was closed takes no answer, and one that cannot have a thread is dropped.
                let work = move || {
                    let response = self.answer(&mut request, session);
                    _ = request.respond(response);
                };
                _ = thread::Builder::new()
                    .stack_size(super::STACK_BYTES)
                    .spawn_scoped(scope, work);
            }
        })
    }

    /// The host rules out a name that another site points here, and the rest that site's own page.
    fn is_own(&self, request: &Request) -> bool {
        let value = |name| {
            let found = request.headers().iter().find(|h| h.field.equiv(name));
            found.map(|header| header.value.as_str())
        };
        let host = value("Host").unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        matches!(name, "127.0.0.1" | "localhost")
            && port.parse() == Ok(self.port)
            && value("Origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
            && (value("Sec-Fetch-Site").is_none_or(|site| matches!(site, "same-origin" | "none"))
                || request.url() == "/" && value("Sec-Fetch-Dest") == Some("document"))
    }

    fn answer(&self, request: &mut Request, session: &Session) -> Response {
        if !self.is_own(request) {
            return respond(403, TEXT, format!("this page is at {}", self.url()));
        }
        let path = request.url().to_owned();
        let answer = match request.method() {
            Method::Post => read_json(request).and_then(|body| session.answer(&path, &body)),
            Method::Get | Method::Head => match FILES.iter().find(|file| file.0 == path) {
                Some(&(_, kind, text)) => return respond(200, kind, text),
                None => Ok(Answer::Unknown),
            },
            _ => Ok(Answer::Unknown),
        };
        match answer {
            Ok(Answer::Json(value)) => respond(200, "application/json", value.to_string()),
            Ok(Answer::Frame(frame, time)) => {
                let facts = json!({"size": frame.size, "nanCount": frame.nan_count, "time": time});
                respond(200, "application/octet-stream", frame.rgba)
                    .with_header(header("Frame", &facts.to_string()))
            }
            Ok(Answer::Unknown) => respond(404, TEXT, "there is nothing here"),
            Err(error) if matches!(error.downcast_ref(), Some(Error::Cancelled)) => {
                respond(409, TEXT, "it was stopped")
            }
            Err(error) => respond(422, TEXT, format!("{error:#}")),
        }
    }
}

fn read_json(request: &mut Request) -> Result<Value> {
    let mut body = Vec::new();
    let mut limited = request.as_reader().take(MOST_BODY_BYTES as u64);
    limited.read_to_end(&mut body)?;
    serde_json::from_slice(&body).context("the request must be JSON of at most 1 MiB")
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}

fn respond(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Response {
    let response = Response::from_data(body)
        .with_status_code(status)
        .with_chunked_threshold(usize::MAX);
    let headers = SAFEGUARDS.into_iter().chain([("Content-Type", kind)]);
    headers.fold(response, |response, (name, value)| {
        response.with_header(header(name, value))
    })
}
