//! AWS Signature Version 4, for a request whose body is at hand.
//!
//! `tests/peers/test_clouds.py` has moto judge it.

use bytes::Bytes;
use chrono::{DateTime, Datelike, Timelike, Utc};
use hmac::{Hmac, Mac};
use http::{HeaderValue, Request, Uri};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::http::segment;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub struct AwsKeys {
    pub id: String,
    pub secret: SecretString,
    /// Temporary keys have one.
    pub session: Option<SecretString>,
}

/// Where a signature is good.
#[derive(Clone, Debug)]
pub struct Scope {
    pub region: String,
    pub service: &'static str,
}

impl Scope {
    /// Covers every header that `request` has so far.
    pub fn sign(
        &self,
        request: &mut Request<Bytes>,
        keys: &AwsKeys,
        now: DateTime<Utc>,
    ) -> Result<(), http::Error> {
        let day = format!("{}{:02}{:02}", now.year(), now.month(), now.day());
        let (hour, minute, second) = (now.hour(), now.minute(), now.second());
        let moment = format!("{day}T{hour:02}{minute:02}{second:02}Z");
        let headers = request.headers_mut();
        headers.insert("x-amz-date", moment.parse()?);
        if let Some(session) = &keys.session {
            headers.insert("x-amz-security-token", sensitive(session.expose_secret())?);
        }

        let (canonical, names) = canonical_request(request);
        let scope = [day.as_str(), &self.region, self.service, "aws4_request"];
        let mut key = format!("AWS4{}", keys.secret.expose_secret()).into_bytes();
        for part in scope {
            key = mac(&key, part).to_vec();
        }
        let scope = scope.join("/");
        let digest = Sha256::digest(canonical);
        let signature = mac(&key, &format!("{ALGORITHM}\n{moment}\n{scope}\n{digest:x}"));
        let authorization = sensitive(&format!(
            "{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={signature:x}",
            keys.id
        ))?;
        request.headers_mut().insert("authorization", authorization);
        Ok(())
    }
}

/// The request as it is signed, and the names of the headers in that.
fn canonical_request(request: &Request<Bytes>) -> (String, String) {
    let uri = request.uri();
    let mut headers = vec![("host", host(uri))];
    for (name, value) in request.headers() {
        let value = String::from_utf8_lossy(value.as_bytes());
        let words: Vec<&str> = value.split_whitespace().collect();
        headers.push((name.as_str(), words.join(" ")));
    }
    headers.sort();
    let names: Vec<&str> = headers.iter().map(|(name, _)| *name).collect();
    let names = names.join(";");

    // The path is escaped a second time.
    let path: Vec<String> = uri.path().split('/').map(segment).collect();
    let path = path.join("/").replace("%7E", "~");
    let mut lines = vec![request.method().to_string(), path, canonical_query(uri)];
    for (name, value) in &headers {
        lines.push(format!("{name}:{value}"));
    }
    let body = format!("{:x}", Sha256::digest(request.body()));
    (format!("{}\n\n{names}\n{body}", lines.join("\n")), names)
}

fn host(uri: &Uri) -> String {
    let name = uri.host().unwrap_or_default();
    match uri.port() {
        Some(port) => format!("{name}:{port}"),
        None => name.to_owned(),
    }
}

fn canonical_query(uri: &Uri) -> String {
    let mut pairs = Vec::new();
    for pair in uri.query().unwrap_or_default().split_terminator('&') {
        pairs.push(pair.split_once('=').unwrap_or((pair, "")));
    }
    pairs.sort();
    let pairs: Vec<String> = pairs
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    pairs.join("&")
}

fn mac(key: &[u8], text: &str) -> sha2::digest::Output<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes()
}

fn sensitive(text: &str) -> Result<HeaderValue, http::Error> {
    let mut value = HeaderValue::try_from(text)?;
    value.set_sensitive(true);
    Ok(value)
}
