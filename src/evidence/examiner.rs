//! Running `format`, the checks and the proof on a change, for `judge` to decide on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::intake::take_in;
use super::judge::{self, Next, ProofResult, RunResult, Runs, Verdict};
use super::output;
use super::value::{Proof, Row};
use crate::checks::Check;
use crate::locate::Kind;
use crate::process::in_background;
use crate::repo::{Commit, Origin, Overlay, Patterns, Protection, Sha};
use crate::sandbox::{Changes, End, Found, Ran, Sandbox};
use crate::text::cut;

/// For the pull request, in bytes.
const EXCERPT_ROOM: usize = 1_500;
const PROOF_ROOM: usize = 800;

const MANIFESTS: &str = "package.json pnpm-workspace.yaml Cargo.toml pyproject.toml setup.py \
    setup.cfg Pipfile *requirements*.txt **/requirements/*.txt environment.yml go.mod go.work \
    pom.xml *.gradle *.gradle.kts *.versions.toml Gemfile *.gemspec composer.json *.csproj \
    Directory.Packages.props mix.exs pubspec.yaml Package.swift";

/// The commits that a change is held against.
pub struct Commits {
    /// The default branch, which `setup` runs on.
    pub trusted: Arc<Commit>,
    pub merge_base: Sha,
    /// Where the merge base is fetched from, if a check fails or there is a proof.
    pub origin: Origin,
}

pub struct Examiner {
    commits: Commits,
    /// `None` if it could not be fetched.
    merge_base: OnceCell<Option<Arc<Overlay>>>,
    /// By command. The merge base does not change from one repair to the next.
    runs_on_base: RefCell<BTreeMap<String, Arc<Ran>>>,
}

/// One check on one tree.
pub struct Examined {
    pub row: Row,
    pub first: Ran,
    pub on_base: Option<Arc<Ran>>,
}

/// The answer's `proof`.
#[derive(Deserialize)]
pub struct Claim {
    command: String,
    files: Vec<String>,
}

impl Claim {
    pub fn schema() -> Value {
        json!({
            "type": "object",
            "description": "The tests that you added, if they fail without your fix",
            "properties": {
                "command": { "type": "string", "description": "Runs only those tests" },
                "files": {
                    "type": "array",
                    "items": { "type": "string" },
                    "description": "Their files and fixtures, and none of the fix",
                },
            },
            "required": ["command", "files"],
            "additionalProperties": false,
        })
    }

    /// Empty values are how some models say that they have none.
    pub fn of(answer: &Value) -> Option<Self> {
        let claim = Self::deserialize(&answer["proof"]).ok()?;
        if claim.files.is_empty() || script_fault(&claim.command).is_some() {
            return None;
        }
        Some(claim)
    }
}

/// Why bash could not be given this script.
pub fn script_fault(script: &str) -> Option<&'static str> {
    if script.trim().is_empty() {
        Some("the command is empty")
    } else if script.contains('\0') {
        Some("the command holds a NUL character")
    } else if script.len() > 100_000 {
        Some("the command is longer than 100,000 bytes; write it to a file")
    } else {
        None
    }
}

impl Examiner {
    pub fn new(commits: Commits) -> Self {
        Self {
            commits,
            merge_base: OnceCell::new(),
            runs_on_base: RefCell::default(),
        }
    }

    /// Runs one formatter, and gives `files` with its changes to those that are changed already.
    pub async fn format(
        sandbox: &Sandbox,
        files: Arc<Overlay>,
        protection: Arc<Protection>,
        command: &str,
    ) -> Result<(Row, Arc<Overlay>)> {
        let (ran, mut changes) = run_as_committed(sandbox, &files, command).await?;
        let verdict = match RunResult::from(ran.end) {
            RunResult::Passed => Verdict::Passed,
            RunResult::Failed | RunResult::Stopped => Verdict::Failed,
            RunResult::Skipped => Verdict::NotRun,
        };
        let row = row("Format", command, verdict, &ran);
        // One that mends what it can may still fail, but one that was stopped may have written
        // half a file.
        if !matches!(ran.end, End::Exited(_)) {
            return Ok((row, files));
        }
        changes.paths.retain(|path, found| {
            let is_own = matches!(files.changes().get(path), Some(Some(_)));
            is_own && matches!(found, Found::File { .. })
        });
        let intake = in_background(move || take_in(&files, &protection, &changes)).await?;
        for reason in &intake.refused {
            tracing::warn!("not formatted: {reason}");
        }
        Ok((row, Arc::new(intake.overlay)))
    }

    /// What a check writes is dropped, since each run starts from the tree that it is given.
    pub async fn check(
        &self,
        sandbox: &Sandbox,
        files: &Arc<Overlay>,
        check: &Check,
    ) -> Result<Examined> {
        let (first, _) = run_as_committed(sandbox, files, &check.command).await?;
        let mut on_base = None;
        let mut runs = Runs {
            first: first.end.into(),
            second: None,
            on_base: None,
        };
        let dependencies_differ = !first.end.is_success() && self.dependencies_differ(files);
        let verdict = loop {
            match runs.next(dependencies_differ) {
                Next::Done(verdict) => break verdict,
                Next::RunAgain => {
                    let (second, _) = run_as_committed(sandbox, files, &check.command).await?;
                    runs.second = Some(second.end.into());
                }
                Next::RunOnBase => {
                    on_base = self.run_on_base(sandbox, files, &check.command).await?;
                    runs.on_base = Some(match &on_base {
                        Some(ran) => ran.end.into(),
                        None => RunResult::Skipped,
                    });
                }
            }
        };
        Ok(Examined {
            row: row(&check.name, &check.command, verdict, &first),
            first,
            on_base,
        })
    }

    fn dependencies_differ(&self, files: &Overlay) -> bool {
        static NAMES: LazyLock<Patterns> = LazyLock::new(|| {
            Patterns::new(MANIFESTS.split_whitespace()).expect("the patterns are valid")
        });
        let installed_for = Overlay::new(self.commits.trusted.clone());
        let differences = files.differences(&installed_for);
        let is_manifest = |path| NAMES.matches(path) || Patterns::lock_files().matches(path);
        differences.into_iter().any(is_manifest)
    }

    async fn run_on_base(
        &self,
        sandbox: &Sandbox,
        files: &Overlay,
        command: &str,
    ) -> Result<Option<Arc<Ran>>> {
        if let Some(ran) = self.runs_on_base.borrow().get(command) {
            return Ok(Some(ran.clone()));
        }
        let Some(base) = self.merge_base(files).await else {
            return Ok(None);
        };
        let ran = Arc::new(run_as_committed(sandbox, base, command).await?.0);
        let mut runs = self.runs_on_base.borrow_mut();
        runs.insert(command.to_owned(), ran.clone());
        Ok(Some(ran))
    }

    async fn merge_base(&self, files: &Overlay) -> Option<&Arc<Overlay>> {
        let open = async || {
            let id = self.commits.merge_base.clone();
            let at_hand = [&files.base, &self.commits.trusted];
            let commit = match at_hand.into_iter().find(|commit| commit.id == id) {
                Some(commit) => Ok(commit.clone()),
                None => {
                    let origin = self.commits.origin.clone();
                    in_background(move || origin.commit(&id).map(Arc::new)).await
                }
            };
            match commit {
                Ok(commit) => Some(Arc::new(Overlay::new(commit))),
                Err(error) => {
                    tracing::warn!("nothing can be run on the merge base: {error:#}");
                    None
                }
            }
        };
        self.merge_base.get_or_init(open).await.as_ref()
    }

    /// Runs the model's test on the merge base plus the test's files, and on the whole change. If
    /// that cannot be done, the checks' results still stand.
    pub async fn prove(&self, sandbox: &Sandbox, files: &Arc<Overlay>, claim: Claim) -> Proof {
        let mut proof = Proof {
            command: claim.command,
            files: claim.files,
            result: ProofResult::NotRun,
            before: String::new(),
            after: String::new(),
        };
        if let Err(error) = self.run_proof(sandbox, files, &mut proof).await {
            proof.after = format!("[Not run: {}]", cut(&format!("{error:#}"), PROOF_ROOM));
        }
        tracing::info!("the model's test {}", proof.result.in_words());
        proof
    }

    async fn run_proof(
        &self,
        sandbox: &Sandbox,
        files: &Arc<Overlay>,
        proof: &mut Proof,
    ) -> Result<()> {
        let base = self.merge_base(files).await;
        let separating = {
            let base = base.context("the merge base cannot be fetched")?.clone();
            let files = files.clone();
            let named = proof.files.clone();
            in_background(move || with_tests(&base, &files, &named))
        };
        let mut before = None;
        if let Some(tests_only) = separating.await? {
            let (ran, _) = run_as_committed(sandbox, &Arc::new(tests_only), &proof.command).await?;
            proof.before = output::with_ending(&ran, PROOF_ROOM);
            before = Some(ran.end.into());
        }
        let (after, _) = run_as_committed(sandbox, files, &proof.command).await?;
        proof.after = output::with_ending(&after, PROOF_ROOM);
        let has_only_tests = proof.files.iter().all(|path| is_for_tests(path));
        proof.result = judge::proof_result(before, after.end.into(), has_only_tests);
        Ok(())
    }
}

/// A check may ask git for the files, or whether a generator has changed any.
async fn run_as_committed(
    sandbox: &Sandbox,
    files: &Arc<Overlay>,
    command: &str,
) -> Result<(Ran, Changes)> {
    sandbox.check_out(files).await?;
    sandbox.run(files, command).await
}

/// `base` with the `named` files as the change has them. Absent if that is the whole change.
fn with_tests(base: &Overlay, files: &Overlay, named: &[String]) -> Result<Option<Overlay>> {
    let mut rest = files.differences(base);
    let mut tests_only = base.clone();
    for name in named {
        let path = files.base.resolve(name)?;
        let file = files.file(&path)?;
        if rest.contains(&path.as_str()) {
            let bytes = files.bytes(&file, Overlay::LOCK_FILE_LIMIT as u64 + 1)?;
            tests_only.write_bytes(&path, file.mode, &bytes)?;
            rest.retain(|other| *other != path);
        }
    }
    if rest.is_empty() {
        return Ok(None);
    }
    Ok(Some(tests_only))
}

/// Whether its name shows a test or a test's data, so that the fix cannot be in it.
fn is_for_tests(path: &str) -> bool {
    const DATA_FOLDERS: [&str; 5] = ["test", "tests", "testdata", "fixtures", "__snapshots__"];
    Kind::of(path) == Kind::Test || path.split('/').any(|name| DATA_FOLDERS.contains(&name))
}

fn row(name: &str, command: &str, verdict: Verdict, ran: &Ran) -> Row {
    tracing::info!("{name}: {}", verdict.in_words());
    let excerpt = match verdict {
        Verdict::Passed | Verdict::NotRun => String::new(),
        _ => output::with_ending(ran, EXCERPT_ROOM),
    };
    Row {
        name: name.to_owned(),
        command: command.to_owned(),
        verdict,
        took: ran.took,
        excerpt,
    }
}

#[cfg(test)]
mod tests {
    use super::is_for_tests;

    #[test]
    fn source_is_not_taken_for_a_test_by_a_part_of_its_name() {
        for (path, expected) in [
            ("tests/cart.rs", true),
            ("web/cart.spec.ts", true),
            ("test_cart.py", true),
            ("pkg/testdata/order.json", true),
            ("src/latest.rs", false),
            ("data/rates.json", false),
            ("src/inspector.rs", false),
        ] {
            assert_eq!(is_for_tests(path), expected, "{path}");
        }
    }
}
