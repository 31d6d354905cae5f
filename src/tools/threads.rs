//! The threads of a search or a ranking, which read many files and must end in time.

use std::num::NonZero;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

const WORKER_LIMIT: usize = 8;

/// The result of `work`, or `None` if that takes longer than `limit`. A thread cannot be
/// interrupted, so late work goes on in the background until it stops by itself.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(limit).ok()
}

/// Gives each core a share of `items` to `work` on, and returns the results in the items' order.
/// Only the last share is smaller than `smallest_share`.
pub fn on_every_core<I: Sync, T: Send>(
    items: &[I],
    smallest_share: usize,
    work: impl Fn(&[I]) -> T + Sync,
) -> Vec<T> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let share = items.len().div_ceil(cores.min(WORKER_LIMIT));
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for items in items.chunks(share.max(smallest_share)) {
            workers.push(scope.spawn(|| work(items)));
        }
        let mut results = Vec::new();
        for worker in workers {
            results.push(worker.join().expect("a worker does not panic"));
        }
        results
    })
}
