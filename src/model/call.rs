//! One request to a model: retried, kept within the budget, and metered however it ends.

use bytes::Bytes;
use http::Method;
use serde_json::Value;

use super::json::Size;
use super::receive::{self, Received, lasting, not_a_reply};
use super::rejection::Rejection;
use super::wire::{Reply, Request};
use super::{Meter, Provider, Usage};
use crate::http::Patience;

/// No model reads or writes as many tokens in one request.
const ABSURD_TOKENS: u64 = 10_000_000;
const BYTES_PER_TOKEN: usize = 4;

pub(super) struct Call<'a> {
    pub provider: &'a Provider,
    pub meter: &'a Meter,
    pub request: &'a Request<'a>,
    pub body: Bytes,
    /// The size of `body` as text, from which its tokens can be estimated.
    pub text_bytes: usize,
    /// How much of that the provider has seen before. An estimate counts that as cached.
    pub repeated_bytes: usize,
}

impl Call<'_> {
    pub async fn make(&self, patience: Patience) -> Result<Reply, Rejection> {
        self.meter.check()?;
        let tries = patience.retry(async || self.try_once().await);
        self.meter.in_time(tries).await?
    }

    async fn try_once(&self) -> Received<Reply> {
        // Streams that broke off may have used up the rest.
        self.meter.check().map_err(lasting)?;
        let provider = self.provider;
        let target = provider.wire.target(self.request);
        let mut incoming =
            receive::send(provider, Method::POST, &target, self.body.clone()).await?;
        let body = if receive::is_stream(&incoming) {
            let mut partial = Partial {
                call: self,
                body: Value::Null,
            };
            receive::stream(provider, &mut incoming, self.request.cap, &mut partial.body).await?;
            partial.body.take()
        } else {
            receive::whole(provider, &mut incoming).await?
        };
        let misfit = |_| not_a_reply(provider, "something other than its API's JSON");
        let mut reply = provider
            .wire
            .reply(body, self.request.features)
            .map_err(misfit)?;
        let mut written = 0;
        if !reply.is_empty() {
            written = reply.items.iter().map(|item| Size::of(item).bytes).sum();
        }
        reply.usage = self.record(reply.usage, written);
        Ok(reply)
    }

    /// Meters what the server has `reported`. What is missing or absurd in it is estimated, the
    /// output from the bytes that were `written`.
    fn record(&self, reported: Usage, written: usize) -> Usage {
        let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut usage = reported;
        if !(1..ABSURD_TOKENS).contains(&usage.input) {
            usage.input = tokens(self.text_bytes);
            usage.cached = tokens(self.repeated_bytes);
            usage.cache_write = 0;
            usage.is_estimated = true;
        }
        if usage.output >= ABSURD_TOKENS || (usage.output == 0 && written > 0) {
            usage.output = tokens(written);
            usage.is_estimated = true;
        }
        usage.cached = usage.cached.min(usage.input);
        usage.cache_write = usage.cache_write.min(usage.input - usage.cached);
        usage.micro_usd = self.provider.tariff.map(|tariff| tariff.micro_usd(usage));
        self.meter.add(&self.provider.model, usage);
        usage
    }
}

/// A reply while it streams. One that breaks off, or is given up when the run is cancelled or out
/// of time, is billed all the same, so dropping it meters it.
struct Partial<'a> {
    call: &'a Call<'a>,
    /// Null before the first event, and after a complete reply was taken out.
    body: Value,
}

impl Drop for Partial<'_> {
    fn drop(&mut self) {
        if self.body.is_null() {
            return;
        }
        let mut reported = self.call.provider.wire.usage(&self.body);
        // A count from the middle of a stream lags behind what was written.
        reported.output = 0;
        self.call.record(reported, Size::of(&self.body).bytes);
    }
}
