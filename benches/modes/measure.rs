//! Running one case through each interface.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::case::{Case, binary, released};
use crate::support::server::Request;
use crate::support::{Skflow, assert_has};

const MOST_RUNS: usize = 21;
const LEAST_RUNS: usize = 3;
/// Slow cases are run less often.
const PATIENCE: Duration = Duration::from_secs(1);

/// Times are in milliseconds, and sizes in bytes.
#[derive(Default)]
pub struct Figures {
    pub cli: f64,
    pub action: f64,
    pub yardstick: f64,
    /// Of skflow and its children, to 10 ms.
    pub cpu: f64,
    pub peak: f64,
    pub round_trips: usize,
    pub requests: usize,
    pub git_requests: usize,
    pub fetched: usize,
    pub model_requests: usize,
    pub first_prompt: usize,
    pub all_prompts: usize,
    /// How much of `all_prompts` a cache of prefixes can serve.
    pub cacheable: usize,
}

impl Figures {
    pub fn of(case: &Case) -> Self {
        let mut figures = count(case);
        figures.cli = median_time(|| on_the_command_line(case).command());
        if let Some(inputs) = &case.inputs {
            figures.action = median_time(|| through_the_action(case, inputs).command());
        }
        if let [program, arguments @ ..] = case.yardstick {
            figures.yardstick = median_time(|| {
                let mut command = Command::new(program);
                command.args(arguments).current_dir(&case.world.workspace);
                command
            });
        }
        if figures.requests > 0 {
            // A request that nothing waits for would seem to be one in the chain if skflow's own
            // work outlasted its reply.
            at_a_distance(case, (1.5 * figures.cli).clamp(100.0, 700.0));
            figures.round_trips = case.world.github.round_trips();
        }
        figures
    }
}

/// Everything that one run under GNU time tells.
fn count(case: &Case) -> Figures {
    let mut skflow = on_the_command_line(case);
    let before = ["--format=%M %U %S", skflow.program.to_str().unwrap()].map(String::from);
    skflow.arguments.splice(..0, before);
    skflow.program = "time".into();

    let run = skflow.run().done_or_skipped();

    let asked = case.world.model.requests();
    if !case.asks.is_empty() {
        let last = asked.last().expect("the model is asked");
        assert_has(&last.text(), &[case.asks]);
        assert_eq!(run.output("status"), "done", "{}", run.stderr);
    }
    let used = run.stderr.lines().last().unwrap().split(' ');
    let used: Vec<f64> = used.map(|it| it.parse().unwrap()).collect();
    let github = &case.world.github;
    Figures {
        peak: used[0] * 1024.0,
        cpu: (used[1] * 1000.0 + used[2] * 1000.0).round(),
        requests: github.requests().len(),
        git_requests: github.git_requests(),
        fetched: github.git_bytes(),
        model_requests: asked.len(),
        first_prompt: asked.first().map_or(0, |request| request.body.len()),
        all_prompts: asked.iter().map(|request| request.body.len()).sum(),
        cacheable: repeated_bytes(&asked),
        ..Figures::default()
    }
}

/// The time of one run in which GitHub's API and git server take `delay` for each reply.
pub fn at_a_distance(case: &Case, delay: f64) -> f64 {
    let skflow = on_the_command_line(case);
    let github = &case.world.github;
    github.delay(Duration::from_secs_f64(delay / 1000.0));
    let started = Instant::now();
    skflow.run().done_or_skipped();
    started.elapsed().as_secs_f64() * 1000.0
}

fn on_the_command_line(case: &Case) -> Skflow {
    case.world.github.delay(Duration::ZERO);
    let skflow = (case.prepare)(&case.world);
    case.world.model.forget();
    released(skflow)
}

fn through_the_action(case: &Case, inputs: &[(&str, String)]) -> Skflow {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut step = on_the_command_line(case)
        .env("GITHUB_ACTION_PATH", root)
        .env("SKFLOW_INPUT_BINARY", binary());
    step.program = "bash".into();
    step.arguments = vec![format!("{root}/action/launch.sh")];
    for (name, value) in inputs {
        step = step.env(&format!("SKFLOW_INPUT_{}", name.to_uppercase()), value);
    }
    step
}

/// `prepare` is not timed.
fn median_time(prepare: impl Fn() -> Command) -> f64 {
    median(|| time(prepare()))
}

pub fn median(measure: impl Fn() -> f64) -> f64 {
    let started = Instant::now();
    let mut times = Vec::new();
    while times.len() < LEAST_RUNS || (times.len() < MOST_RUNS && started.elapsed() < PATIENCE) {
        times.push(measure());
    }
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output().unwrap();
    let took = started.elapsed().as_secs_f64() * 1000.0;
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}\n{errors}");
    took
}

/// How many bytes at the start of each request are those of the request before it.
fn repeated_bytes(requests: &[Request]) -> usize {
    let mut repeated = 0;
    for pair in requests.windows(2) {
        let bytes = pair[0].body.iter().zip(&pair[1].body);
        repeated += bytes
            .take_while(|(earlier, later)| earlier == later)
            .count();
    }
    repeated
}
