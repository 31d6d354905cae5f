//! The one retry policy, and the waits that servers ask for.

use std::fmt;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use chrono::{DateTime, Utc};
use http::HeaderMap;

/// A failed attempt, and whether to make another.
pub enum Retry<E> {
    Never(E),
    /// With the wait that the server asked for, if it did.
    Later(E, Option<Duration>),
}

/// How long to go on after the first failure. No wait is begun that was asked to outlast it.
#[derive(Clone, Copy)]
pub enum Patience {
    FiveTriesWithin(Duration),
    /// For when giving up would waste work that is paid for.
    AllOf(Duration),
}

impl Patience {
    /// The wait after the failure with this number, from 1, or `None` to give up.
    fn wait(self, failure: usize, elapsed: Duration, asked: Option<Duration>) -> Option<Duration> {
        let (Self::FiveTriesWithin(limit) | Self::AllOf(limit)) = self;
        let left = limit.checked_sub(elapsed)?;
        let wait = match (backoff().build().nth(failure - 1), self) {
            (Some(delay), Self::FiveTriesWithin(_)) => asked.unwrap_or(delay),
            (Some(delay), Self::AllOf(_)) => asked.unwrap_or(delay.min(left)),
            (None, Self::FiveTriesWithin(_)) => return None,
            // From the fifth failure on: 1, 2, 4 and up to 30 seconds, even if the server asks for
            // less, so that it gets no flood of requests.
            (None, Self::AllOf(_)) => {
                let seconds = (1 << (failure - 5).min(5)).min(30);
                let delay = Duration::from_secs(seconds).min(left);
                delay.max(asked.unwrap_or_default())
            }
        };
        if wait <= left { Some(wait) } else { None }
    }

    /// Repeats `attempt` after failures that may pass.
    pub async fn retry<T, E: fmt::Display>(
        self,
        mut attempt: impl AsyncFnMut() -> Result<T, Retry<E>>,
    ) -> Result<T, E> {
        let mut first_failure = None;
        let mut failures = 0;
        loop {
            let (error, asked) = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Retry::Never(error)) => return Err(error),
                Err(Retry::Later(error, asked)) => (error, asked),
            };
            failures += 1;
            let elapsed = first_failure.get_or_insert_with(Instant::now).elapsed();
            let Some(wait) = self.wait(failures, elapsed, asked) else {
                return Err(error);
            };
            tracing::warn!("{error}; trying again in {:.1} s", wait.as_secs_f64());
            tokio::time::sleep(wait).await;
        }
    }
}

/// Repeats `attempt` after failures that may pass: five tries at most, within `patience`.
pub async fn with_retries<T, E: fmt::Display>(
    patience: Duration,
    attempt: impl AsyncFnMut() -> Result<T, Retry<E>>,
) -> Result<T, E> {
    Patience::FiveTriesWithin(patience).retry(attempt).await
}

/// About 0.1, 0.5, 2.5 and 12.5 seconds: a blip costs little, and an overload gets time to pass.
pub fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_factor(5.0)
        .with_max_times(4)
        .with_jitter()
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// The wait that a reply asks for, in milliseconds, in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(millis) = header(headers, "retry-after-ms")
        && let Ok(millis) = millis.parse::<f64>()
    {
        return Duration::try_from_secs_f64(millis / 1000.0).ok();
    }
    let asked = header(headers, "retry-after")?;
    if let Ok(seconds) = asked.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let moment = DateTime::parse_from_rfc2822(asked).ok()?;
    Some(time_until(headers, moment.to_utc()))
}

/// How far off a server's `moment` is, by that server's own clock.
pub fn time_until(headers: &HeaderMap, moment: DateTime<Utc>) -> Duration {
    let now = match header(headers, "date").map(DateTime::parse_from_rfc2822) {
        Some(Ok(server_time)) => server_time.to_utc(),
        _ => Utc::now(),
    };
    (moment - now).to_std().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries a server that always fails gets, and when the last one is made.
    fn tries(patience: Patience, asked: Option<Duration>) -> (usize, Duration) {
        let mut elapsed = Duration::ZERO;
        let mut tries = 1;
        // Each try takes a moment.
        while let Some(wait) = patience.wait(tries, elapsed, asked) {
            elapsed += wait + Duration::from_millis(1);
            tries += 1;
        }
        (tries, elapsed)
    }

    #[test]
    fn full_patience_lasts_its_whole_time_with_few_requests() {
        let minutes = Duration::from_secs(300);
        for asked in [None, Some(Duration::ZERO), Some(Duration::from_secs(1))] {
            let (count, last) = tries(Patience::AllOf(minutes), asked);
            assert_eq!(last.as_secs(), 300);
            assert!(count < 25, "{count}");
            assert_eq!(tries(Patience::FiveTriesWithin(minutes), asked).0, 5);
        }
        let an_hour = Some(Duration::from_secs(3_600));
        assert_eq!(tries(Patience::AllOf(minutes), an_hour).0, 1);
    }

    #[test]
    fn every_spelling_of_a_requested_wait_is_read() {
        let wait = |pairs: &[(&'static str, &str)]| {
            let mut headers = HeaderMap::new();
            for (name, value) in pairs {
                headers.insert(*name, value.parse().unwrap());
            }
            retry_after(&headers)
        };
        assert_eq!(wait(&[("retry-after", "3")]), Some(Duration::from_secs(3)));
        assert_eq!(
            wait(&[("retry-after", "3"), ("retry-after-ms", "250")]),
            Some(Duration::from_millis(250))
        );
        let dated = [
            ("retry-after", "Sat, 02 Jan 2027 10:00:09 GMT"),
            ("date", "Sat, 02 Jan 2027 10:00:00 GMT"),
        ];
        assert_eq!(wait(&dated), Some(Duration::from_secs(9)));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }
}
