//! A record of what the fake is asked and answers, for `tests/peers/test_github_schemas.py` to hold
//! against GitHub's own descriptions. It is kept only if `SKFLOW_TEST_TRAFFIC` names a file.

use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};

use crate::support::server::{Reply, Request};

static FILE: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
    let path = std::env::var_os("SKFLOW_TEST_TRAFFIC")?;
    let file = File::options().create(true).append(true).open(path);
    Some(Mutex::new(file.unwrap()))
});

fn record(entry: impl FnOnce() -> Value) {
    if let Some(file) = &*FILE {
        let line = format!("{}\n", entry());
        file.lock().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

pub fn record_exchange(request: &Request, reply: &Reply) {
    let Reply::Http { status, body, .. } = reply else {
        return;
    };
    record(|| {
        let target = format!("{}?{}", request.path, request.query);
        json!({
            "method": request.method, "target": target.trim_end_matches('?'),
            "body": request.json(), "status": status,
            "reply": serde_json::from_slice::<Value>(body).unwrap_or_default(),
        })
    });
}

pub fn record_event(name: &str, payload: &Value) {
    record(|| json!({ "event": name, "payload": payload }));
}
