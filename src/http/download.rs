//! Downloading a file from GitHub's storage, within limits and without a credential.

use std::io::{self, Write};
use std::time::Duration;

use http::Method;
use reqwest::Url;

use super::client::{Broken, Incoming, REDIRECT_LIMIT, github_timeout};
use super::retry::{Retry, header, retry_after, with_retries};

/// The most that one download may take, with all its redirects and tries.
#[derive(Clone, Copy)]
pub struct DownloadLimits {
    pub bytes: usize,
    pub time: Duration,
}

/// Why a file could not be had. It never holds the address, which may be signed.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("the server answered {0}")]
    Refused(u16),
    #[error("it is larger than {} MB", .0 >> 20)]
    TooLarge(usize),
    #[error("it did not arrive within {} s", .0.as_secs())]
    TooSlow(Duration),
    #[error("its address leads to a place that skflow does not download from")]
    Elsewhere,
    #[error(transparent)]
    Broken(#[from] Broken),
    #[error("it cannot be stored: {0}")]
    Unstored(#[from] io::Error),
}

/// Writes a file from GitHub's storage into `sink`, and sends no credential. `is_allowed` is asked
/// about `url`, and about each redirect to another origin.
pub async fn download(
    url: &Url,
    limits: DownloadLimits,
    is_allowed: impl Fn(&Url) -> bool,
    sink: &mut impl Write,
) -> Result<(), DownloadError> {
    let transfer = async {
        let mut file =
            with_retries(limits.time, async || find_file(url, &is_allowed).await).await?;
        let announced = file.reply.content_length().unwrap_or(0);
        if announced > limits.bytes as u64 {
            return Err(DownloadError::TooLarge(limits.bytes));
        }
        let mut size = 0;
        while let Some(chunk) = file.chunk().await? {
            size += chunk.len();
            if size > limits.bytes {
                return Err(DownloadError::TooLarge(limits.bytes));
            }
            sink.write_all(&chunk)?;
        }
        Ok(())
    };
    match tokio::time::timeout(limits.time, transfer).await {
        Ok(result) => result,
        Err(_) => Err(DownloadError::TooSlow(limits.time)),
    }
}

/// Follows redirects up to the reply that has the file.
async fn find_file(
    url: &Url,
    is_allowed: &impl Fn(&Url) -> bool,
) -> Result<Incoming, Retry<DownloadError>> {
    let silence = github_timeout()
        .map_err(|error| Retry::Never(Broken::lasting(error.to_string()).into()))?;
    let mut url = url.clone();
    for _ in 0..=REDIRECT_LIMIT {
        if !is_allowed(&url) {
            break;
        }
        let request = reqwest::Request::new(Method::GET, url);
        let incoming = match Incoming::of(request, silence).await {
            Ok(incoming) => incoming,
            Err(broken) if broken.transient => return Err(Retry::Later(broken.into(), None)),
            Err(broken) => return Err(Retry::Never(broken.into())),
        };
        let status = incoming.status();
        if status.is_success() {
            return Ok(incoming);
        }
        let refused = DownloadError::Refused(status.as_u16());
        let asked_wait = retry_after(incoming.headers());
        if status.is_server_error() || asked_wait.is_some() {
            return Err(Retry::Later(refused, asked_wait));
        }
        let location = header(incoming.headers(), "location");
        match location.map(|location| incoming.reply.url().join(location)) {
            Some(Ok(next)) if status.is_redirection() => url = next,
            _ => return Err(Retry::Never(refused)),
        }
    }
    Err(Retry::Never(DownloadError::Elsewhere))
}
