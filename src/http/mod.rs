//! The one HTTP client and the one retry policy.

mod address;
mod client;
mod download;
mod retry;

pub use address::{base_url, parse_base_url, segment};
pub use client::{Broken, Incoming, exchange, github_timeout, open};
pub use download::{DownloadError, DownloadLimits, download};
pub use retry::{Patience, Retry, backoff, header, retry_after, time_until, with_retries};
