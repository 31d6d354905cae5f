//! What a turn may spend, in tokens, money and time, and what it has spent.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::{Charge, Failure, FailureKind, Spend, Usage};

/// A limit is near once this share of it is gone.
const NEAR: f64 = 0.8;

/// Counts while a turn runs, so that one that fails or is cancelled is still accounted for.
pub struct Meter {
    spend: RefCell<Spend>,
    allowance: Charge,
    started: Instant,
    /// From `started`.
    time: Duration,
}

impl Meter {
    pub fn new(allowance: Charge, started: Instant, time: Duration) -> Self {
        Self {
            spend: RefCell::default(),
            allowance,
            started,
            time,
        }
    }

    pub fn spend(&self) -> Spend {
        self.spend.borrow().clone()
    }

    pub fn used(&self) -> Usage {
        self.spend.borrow().total()
    }

    /// When the time is over.
    pub fn deadline(&self) -> Instant {
        self.started + self.time
    }

    pub(super) fn add(&self, model: &str, usage: Usage) {
        self.spend.borrow_mut().add(model, usage);
    }

    /// Fails if no further request may be made.
    pub(super) fn check(&self) -> Result<(), Failure> {
        let used = self.used().charge();
        if used.tokens >= self.allowance.tokens {
            let message = "the token budget (budget.max_tokens_per_issue) is spent";
            return Err(Failure::new(FailureKind::BudgetSpent, message));
        }
        if used.micro_usd >= self.allowance.micro_usd {
            let message = "the money budget (budget.max_cost_per_issue) is spent";
            return Err(Failure::new(FailureKind::BudgetSpent, message));
        }
        if self.started.elapsed() >= self.time {
            return Err(out_of_time());
        }
        Ok(())
    }

    /// Gives `work` up when the time is over.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let left = self.time.saturating_sub(self.started.elapsed());
        tokio::time::timeout(left, work)
            .await
            .map_err(|_| out_of_time())
    }

    /// What is nearly used up, in words for the model.
    pub(super) fn near_limit(&self) -> Option<&'static str> {
        let used = self.used().charge();
        if used.tokens as f64 >= self.allowance.tokens as f64 * NEAR {
            Some("tokens")
        } else if used.micro_usd as f64 >= self.allowance.micro_usd as f64 * NEAR {
            Some("money")
        } else if self.started.elapsed() >= self.time.mul_f64(NEAR) {
            Some("time")
        } else {
            None
        }
    }
}

fn out_of_time() -> Failure {
    let message = "the time for one run (budget.max_minutes) is over";
    Failure::new(FailureKind::OutOfTime, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_near_its_limit_before_it_is_over() {
        let allowance = Charge {
            tokens: 1,
            micro_usd: 1,
        };
        let started = Instant::now() - Duration::from_secs(50);
        let meter = |seconds| Meter::new(allowance, started, Duration::from_secs(seconds));
        assert_eq!(meter(3_000).near_limit(), None);
        assert!(meter(3_000).check().is_ok());
        assert_eq!(meter(62).near_limit(), Some("time"));
        assert_eq!(meter(50).check().unwrap_err().kind, FailureKind::OutOfTime);
    }
}
