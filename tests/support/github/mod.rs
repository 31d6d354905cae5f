//! A fake GitHub that holds state, speaks HTTP, and fails on request.

mod api;
mod git_data;
mod graphql;
mod people;
mod posted_reviews;
mod recorder;
mod reviews;
mod runs;
mod state;

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::json;

pub use people::{Event, Repo};
pub use reviews::{LineComment, Review, Thread};
pub use runs::{Job, WorkflowRun};
pub use state::{Comment, Issue, PullData, Repository, State};

use super::server::{Reply, Request, Server};

pub const REPO: &str = "acme/shop";
pub const MAINTAINER: &str = "maintainer";
pub const TRIAGER: &str = "triager";
pub const STRANGER: &str = "stranger";
pub const BOT: &str = "github-actions[bot]";
/// The job's own token: it is `BOT`'s, and reaches `REPO`.
pub const TOKEN: &str = "ghs_planted_job_token";
pub const APP: &str = "shop-agent[bot]";
/// It is `APP`'s, and reaches `REPO`.
pub const APP_TOKEN: &str = "ghs_planted_app_token";

#[derive(Clone)]
pub enum Fault {
    /// This status, with no wait asked for and no effect.
    Status(u16),
    /// The request takes effect, and the reply is a 502.
    LostReply,
    RateLimit,
    Hang,
    /// The connection closes before the request has any effect.
    Cut,
    /// The request takes effect, and skflow gets this signal (`INT`, `TERM`, `KILL`) before the reply.
    Signal(&'static str),
    /// Exactly this, with no effect.
    Reply(Reply),
    /// Something happens first; then the request is served.
    Before(Arc<dyn Fn() + Send + Sync>),
}

struct Planned {
    applies: Box<dyn FnMut(&Request) -> bool + Send>,
    fault: Fault,
    times: usize,
    /// Whether it is for the git server rather than the API.
    is_for_git: bool,
}

#[derive(Default)]
struct Traffic {
    faults: Vec<Planned>,
    log: Vec<(Request, Instant)>,
    delay: Duration,
    git_bytes: usize,
    git_requests: usize,
    process: Option<u32>,
}

#[derive(Clone)]
pub struct FakeGitHub {
    server: Arc<Server>,
    /// Another origin, for logs.
    storage: Arc<Server>,
    state: Arc<Mutex<State>>,
    traffic: Arc<Mutex<Traffic>>,
}

impl FakeGitHub {
    /// Bare repositories go under `root`. The API answers at `/` and, like GitHub Enterprise Server, at `/api/v3`.
    pub fn start(root: &Path) -> Self {
        let state = Arc::new(Mutex::new(State::new(root)));
        let traffic = Arc::<Mutex<Traffic>>::default();
        let start_server = || {
            let shared = (state.clone(), traffic.clone());
            Arc::new(Server::start(move |request| {
                serve(&shared.0, &shared.1, &request)
            }))
        };
        let server = start_server();
        let storage = start_server();
        state.lock().unwrap().url = server.url.clone();
        state.lock().unwrap().storage_url = storage.url.clone();
        let github = Self {
            server,
            storage,
            state,
            traffic,
        };
        github.add_repo(REPO);
        github.add_token(TOKEN, BOT, &[REPO]);
        github.add_token(APP_TOKEN, APP, &[REPO]);
        github
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A public repository, in which `MAINTAINER` may write and `TRIAGER` may triage.
    pub fn add_repo(&self, name: &str) -> Repo {
        self.state().add_repo(name);
        self.repo(name)
    }

    pub fn repo(&self, name: &str) -> Repo {
        Repo {
            github: self.clone(),
            name: name.into(),
        }
    }

    /// A token that writes to `repos` and reads public ones.
    pub fn add_token(&self, token: &str, login: &str, repos: &[&str]) {
        self.state().tokens.insert(
            token.into(),
            (
                login.into(),
                repos.iter().map(|repo| (*repo).into()).collect(),
            ),
        );
    }

    /// Answers a path that is not the API's, and needs no token.
    pub fn serve(&self, path: &str, reply: Reply) {
        self.state().files.insert(path.into(), reply);
    }

    /// The next `times` requests whose `METHOD /path` matches the regular expression meet this fault.
    pub fn fail(&self, pattern: &str, times: usize, fault: Fault) {
        let pattern = regex::Regex::new(pattern).unwrap();
        self.fail_when(
            move |request| pattern.is_match(&request.line()),
            times,
            fault,
        );
    }

    pub fn fail_when(
        &self,
        applies: impl FnMut(&Request) -> bool + Send + 'static,
        times: usize,
        fault: Fault,
    ) {
        self.traffic.lock().unwrap().faults.push(Planned {
            applies: Box::new(applies),
            fault,
            times,
            is_for_git: false,
        });
    }

    /// As `fail_when`, for requests to the git server.
    pub fn fail_git_when(
        &self,
        applies: impl FnMut(&Request) -> bool + Send + 'static,
        times: usize,
        fault: Fault,
    ) {
        let planned = Planned {
            applies: Box::new(applies),
            fault,
            times,
            is_for_git: true,
        };
        self.traffic.lock().unwrap().faults.push(planned);
    }

    /// How many requests the last run sent to the git server.
    pub fn git_requests(&self) -> usize {
        self.traffic.lock().unwrap().git_requests
    }

    pub fn heal(&self) {
        self.traffic.lock().unwrap().faults.clear();
    }

    /// Every reply takes this long.
    pub fn delay(&self, delay: Duration) {
        self.traffic.lock().unwrap().delay = delay;
    }

    /// Starts the log of requests anew, for a process that `Fault::Signal` may reach.
    pub fn watch(&self, spawn: impl FnOnce() -> std::process::Child) -> std::process::Child {
        let mut traffic = self.traffic.lock().unwrap();
        let child = spawn();
        traffic.log.clear();
        traffic.git_bytes = 0;
        traffic.git_requests = 0;
        traffic.process = Some(child.id());
        child
    }

    pub fn signal(&self, name: &str) {
        signal(&self.traffic, name);
    }

    /// The API requests of the last run.
    pub fn requests(&self) -> Vec<Request> {
        self.traffic
            .lock()
            .unwrap()
            .log
            .iter()
            .map(|(request, _)| request.clone())
            .collect()
    }

    /// The last run's requests that could change something, as `METHOD /path`.
    pub fn writes(&self) -> Vec<String> {
        let mut requests = self.requests();
        requests.retain(|request| match request.json()["query"].as_str() {
            Some(graphql) => graphql.starts_with("mutation"),
            None => request.method != "GET",
        });
        requests.iter().map(Request::line).collect()
    }

    /// How many bytes of git data the last run fetched.
    pub fn git_bytes(&self) -> usize {
        self.traffic.lock().unwrap().git_bytes
    }

    /// The last run's longest chain of API requests, each sent after the reply to the one before. Set a `delay` first.
    pub fn round_trips(&self) -> usize {
        self.round_trips_since(None)
    }

    pub fn round_trips_since(&self, moment: Option<Instant>) -> usize {
        let traffic = self.traffic.lock().unwrap();
        assert!(
            !traffic.delay.is_zero(),
            "without a delay, requests that were sent together do not overlap"
        );
        let mut free_from = moment;
        let mut count = 0;
        for (request, start) in &traffic.log {
            if !api::is_attachment(&request.path) && free_from.is_none_or(|free| *start >= free) {
                free_from = Some(*start + traffic.delay);
                count += 1;
            }
        }
        count
    }
}

fn signal(traffic: &Mutex<Traffic>, name: &str) {
    let process = traffic.lock().unwrap().process.unwrap();
    Command::new("sh")
        .args(["-c", &format!("kill -{name} {process}")])
        .output()
        .unwrap();
}

fn serve(state: &Mutex<State>, traffic: &Mutex<Traffic>, request: &Request) -> Reply {
    let is_git = request.path.contains(".git/") && !request.path.contains("/repos/");
    let (fault, delay) = {
        let mut traffic = traffic.lock().unwrap();
        if is_git {
            traffic.git_requests += 1;
        } else {
            traffic.log.push((request.clone(), Instant::now()));
        }
        let mut due = None;
        for planned in &mut traffic.faults {
            if planned.is_for_git == is_git && planned.times > 0 && (planned.applies)(request) {
                planned.times -= 1;
                due = Some(planned.fault.clone());
                break;
            }
        }
        (due, traffic.delay)
    };
    std::thread::sleep(delay);
    let apply = || {
        if !is_git {
            let reply = api::serve(&mut state.lock().unwrap(), request);
            recorder::record_exchange(request, &reply);
            return reply;
        }
        let (root, tokens) = {
            let state = state.lock().unwrap();
            (
                state.root.clone(),
                state.tokens.keys().cloned().collect::<Vec<_>>(),
            )
        };
        let (reply, size) = git_data::serve_fetch(&root, &tokens, request);
        traffic.lock().unwrap().git_bytes += size;
        reply
    };
    let at_once = |status, message| {
        Reply::json(status, &json!({ "message": message })).header("retry-after", "0")
    };
    match fault {
        None => apply(),
        Some(Fault::Status(403)) => api::refuse(403, "Resource not accessible by integration"),
        Some(Fault::Status(status)) => at_once(status, "Planned fault"),
        Some(Fault::RateLimit) => at_once(403, "You have exceeded a secondary rate limit"),
        Some(Fault::Hang) => Reply::Hang,
        Some(Fault::Cut) => Reply::Cut,
        Some(Fault::Reply(reply)) => reply,
        Some(Fault::LostReply) => {
            apply();
            at_once(502, "Bad gateway")
        }
        Some(Fault::Signal(name)) => {
            let reply = apply();
            signal(traffic, name);
            reply
        }
        Some(Fault::Before(happen)) => {
            happen();
            apply()
        }
    }
}
