//! Running one case through each interface.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::server::Request;
use crate::support::{Skflow, World};

/// Slow cases are run less often.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Case {
    pub world: World,
    /// Makes a fresh run ready, untimed.
    pub prepare: Box<dyn Fn(&World) -> Skflow>,
    /// The same run as the action's inputs. Absent if the action has no such mode.
    pub inputs: Option<Vec<(&'static str, String)>>,
    /// Another program that does the same work.
    pub yardstick: &'static [&'static str],
}

#[derive(Default)]
pub struct Figures {
    pub cli: f64,
    action: f64,
    pub distant: f64,
    pub round_trips: usize,
    pub requests: usize,
    pub peak: f64,
    pub prompt_bytes: usize,
    /// The percentage of `prompt_bytes` that a cache of prefixes can serve.
    pub cacheable: f64,
    pub fetched: usize,
    pub yardstick: f64,
}

pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output().unwrap();
    let took = started.elapsed().as_secs_f64() * 1000.0;
    assert!(
        output.status.success(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    took
}

pub fn median_time(most: usize, mut run: impl FnMut() -> f64) -> f64 {
    let started = Instant::now();
    let mut times: Vec<f64> = (0..most)
        .take_while(|done| *done < 3 || started.elapsed() < PATIENCE)
        .map(|_| run())
        .collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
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

impl Figures {
    pub fn of(case: &Case) -> Self {
        let binary =
            std::env::var("SKFLOW_BIN").expect("scripts/bench.sh names the binary in SKFLOW_BIN");
        let (world, github) = (&case.world, &case.world.github);
        let through = |program: &str, arguments: &dyn Fn(Vec<String>) -> Vec<String>| {
            let mut skflow = (case.prepare)(world);
            (skflow.program, skflow.arguments) = (program.into(), arguments(skflow.arguments));
            skflow
        };
        let cli = || through(&binary, &|arguments| arguments);
        let action = || {
            let root = env!("CARGO_MANIFEST_DIR");
            let step = through("bash", &|_| vec![format!("{root}/action/launch.sh")])
                .env("GITHUB_ACTION_PATH", root)
                .env("SKFLOW_INPUT_BINARY", &binary);
            case.inputs
                .iter()
                .flatten()
                .fold(step, |step, (name, value)| {
                    step.env(&format!("SKFLOW_INPUT_{}", name.to_uppercase()), value)
                })
        };

        let measured = through("time", &|arguments| {
            [vec!["--format=%M".into(), binary.clone()], arguments].concat()
        });
        let earlier_calls = world.model.calls();
        let run = measured.run().done_or_skipped();
        let asked = world.model.requests().split_off(earlier_calls);
        let prompt_bytes: usize = asked.iter().map(|request| request.body.len()).sum();
        let mut figures = Self {
            peak: run.stderr.lines().last().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6,
            requests: github.requests().len(),
            fetched: github.git_bytes(),
            prompt_bytes,
            cacheable: 100.0 * repeated_bytes(&asked) as f64 / prompt_bytes.max(1) as f64,
            cli: median_time(21, || time(&mut cli().command())),
            ..Self::default()
        };
        if case.inputs.is_some() {
            figures.action = median_time(21, || time(&mut action().command()));
        }
        if let [program, arguments @ ..] = case.yardstick {
            figures.yardstick = median_time(21, || {
                time(
                    Command::new(program)
                        .args(arguments)
                        .current_dir(&world.workspace),
                )
            });
        }
        if figures.requests > 0 || github.git_requests() > 0 {
            github.delay(Duration::from_millis(100));
            figures.distant = median_time(3, || {
                let (skflow, started) = (cli(), Instant::now());
                skflow.run().done_or_skipped();
                started.elapsed().as_secs_f64() * 1000.0
            });
            figures.round_trips = github.round_trips();
        }
        figures
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |value: f64, places: usize| {
            if value == 0.0 {
                String::new()
            } else {
                format!("{value:.places$}")
            }
        };
        let cells = [
            cell(self.cli, usize::from(self.cli < 100.0)),
            cell(self.action, 0),
            cell(self.distant, 0),
            cell(self.round_trips as f64, 0),
            cell(self.requests as f64, 0),
            cell(self.peak, 1),
            cell(self.prompt_bytes as f64 / 1000.0, 1),
            cell(self.cacheable, 0),
        ];
        formatter.write_str(&cells.join(" | "))
    }
}
