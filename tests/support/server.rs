//! A small HTTP server on loopback that can also misbehave.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As it was sent, without the query.
    pub path: String,
    pub query: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.query
            .split('&')
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
            .map(decode)
    }

    /// `METHOD /path`.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[derive(Clone, Debug)]
pub enum Reply {
    Http {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// A 200 whose body is sent piece by piece.
    Stream {
        headers: Vec<(String, String)>,
        pieces: Vec<String>,
        then: Then,
    },
    /// Closes the connection without a word.
    Cut,
    /// Says nothing until the client gives up.
    Hang,
}

/// What follows the pieces of a stream.
#[derive(Clone, Debug)]
pub enum Then {
    End,
    Cut,
    Hang,
    /// Sends this again and again, with a pause between, until the client gives up.
    Repeat(String, Duration),
}

impl Reply {
    /// Server-sent events.
    pub fn events(pieces: Vec<String>, then: Then) -> Self {
        let headers = Vec::new();
        Self::Stream {
            headers,
            pieces,
            then,
        }
        .header("content-type", "text/event-stream")
    }

    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Http {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::bytes(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Http { headers, .. } | Self::Stream { headers, .. } = &mut self {
            headers.push((name.into(), value.into()));
        }
        self
    }
}

pub struct Server {
    pub url: String,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handle: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            stopped: Arc::default(),
        };
        let (handle, stopped) = (Arc::new(handle), server.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(Ordering::Relaxed))
            {
                let handle = handle.clone();
                std::thread::spawn(move || converse(&stream, &*handle));
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(&self.url["http://".len()..]);
    }
}

fn converse(mut stream: &TcpStream, handle: &dyn Fn(Request) -> Reply) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        match handle(read_request(&mut reader)?) {
            Reply::Cut => return None,
            Reply::Hang => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
            Reply::Http {
                status,
                headers,
                body,
            } => {
                let head = head(status, &format!("content-length: {}", body.len()), &headers);
                stream.write_all(&[head.as_bytes(), &body].concat()).ok()?;
            }
            Reply::Stream {
                headers,
                pieces,
                then,
            } => {
                let mut text = head(200, "transfer-encoding: chunked", &headers);
                text.extend(pieces.iter().map(|piece| chunk(piece)));
                if matches!(then, Then::End) {
                    text += &chunk("");
                }
                stream.write_all(text.as_bytes()).ok()?;
                match then {
                    Then::End => {}
                    Then::Cut => return None,
                    Then::Hang => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
                    Then::Repeat(piece, pause) => loop {
                        std::thread::sleep(pause);
                        stream.write_all(chunk(&piece).as_bytes()).ok()?;
                    },
                }
            }
        }
    }
}

fn head(status: u16, framing: &str, headers: &[(String, String)]) -> String {
    let mut head = format!("HTTP/1.1 {status} \r\n{framing}\r\n");
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    head + "\r\n"
}

fn chunk(piece: &str) -> String {
    format!("{:x}\r\n{piece}\r\n", piece.len())
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        reader
            .read_until(b'\n', &mut head)
            .ok()
            .filter(|count| *count > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 40];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let header = |header: &httparse::Header<'_>| {
        (
            header.name.to_lowercase(),
            String::from_utf8_lossy(header.value).into_owned(),
        )
    };
    let headers: BTreeMap<String, String> = parsed.headers.iter().map(header).collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    reader.read_exact(&mut body).ok()?;
    let (path, query) = parsed.path?.split_once('?').unwrap_or((parsed.path?, ""));
    Some(Request {
        method: parsed.method?.into(),
        path: path.into(),
        query: query.into(),
        headers,
        body,
    })
}
