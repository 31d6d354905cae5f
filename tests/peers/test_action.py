"""The action around the binary: its download, its build from source, and its release."""

import os
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from support.act import Act
from support.answer import TEXT, StartAimock, answering
from support.emulator import OWNER, WRITER, Emulator
from support.git import commit_files, git, write_files
from support.locations import CHECKOUT
from support.process import Environment, Finished, clean_environment, run
from support.release import Release, copy_checkout, serve_release, static_build
from support.rest import Json
from support.skflow import Skflow

VERSION = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["package"]["version"]
ARCHIVE = "skflow-linux-x64.zst"
PLATFORMS = ("linux-x64", "linux-arm64", "macos-arm64", "windows-x64.exe")


def script(path: Path, body: str) -> Path:
    write_files(path.parent, {path.name: f"#!/usr/bin/env bash\nset -eu\n{body}\n"})
    path.chmod(0o755)
    return path


def archives(folder: Path, says: str, platforms: tuple[str, ...] = PLATFORMS[:1]) -> Path:
    """A release whose binaries are scripts, since the launcher does not look inside."""
    for platform in platforms:
        binary = script(folder / f"skflow-{platform}", f'echo "{says} $*"')
        for packer in ("zstd", "gzip"):
            run([packer, "-k", binary], cwd=folder, env=clean_environment(folder)).expect(0)
    return folder


@pytest.fixture
def release(tmp_path: Path) -> Iterator[Release]:
    with serve_release(archives(tmp_path / "dist", "released"), tmp_path) as served:
        yield served


def launch(action: Path, extra: Environment | None = None) -> Finished:
    """One step of a job whose temporary folder is beside the action."""
    job = action.parent
    env = {"GITHUB_ACTION_PATH": action, "RUNNER_TEMP": job / "temp", **(extra or {})}
    return run(["bash", action / "action/launch.sh"], cwd=job, env=clean_environment(job, env))


def path_without(folder: Path, *hidden: str) -> Path:
    """A folder for PATH with the system's programs, except these."""
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in hidden:
            (folder / program.name).symlink_to(program)
    return folder


def test_a_job_downloads_once(release: Release) -> None:
    for _step in range(2):
        assert launch(release.action).expect(0).stdout == "released action\n"
    assert release.requests == [f"/download/v{VERSION}/{ARCHIVE}"]


def test_a_mirror_serves_gzip_to_a_runner_without_zstd(release: Release, tmp_path: Path) -> None:
    env = {
        "SKFLOW_INPUT_MIRROR": f"{release.url}/mirror/",
        "PATH": path_without(tmp_path / "bin", "zstd"),
    }
    assert launch(release.action, env).expect(0).stdout == "released action\n"
    assert release.requests == [f"/mirror/v{VERSION}/skflow-linux-x64.gz"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("replaced", "not the pinned"),
        ("short", "not the pinned"),
        ("cut", "curl: (18)"),
        ("missing", "404"),
    ],
)
def test_a_bad_download_is_named_and_never_runs(
    release: Release, tmp_path: Path, fault: str, cause: str
) -> None:
    good = release.files.pop(ARCHIVE)
    other = (archives(tmp_path / "other", "unverified") / ARCHIVE).read_bytes()
    bodies = {"replaced": other, "short": good[:20], "cut": good}
    release.files |= {ARCHIVE: bodies[fault]} if fault in bodies else {}
    release.cut_after = 20 if fault == "cut" else None

    for _step in range(2):
        failed = launch(release.action, {"GITHUB_OUTPUT": tmp_path / "outputs"}).expect(1)
        (line,) = failed.output.splitlines()
        assert line.startswith("::error title=skflow::")
        assert cause in line
    assert "status=failed\n" in (tmp_path / "outputs").read_text()

    release.files[ARCHIVE], release.cut_after = good, None
    assert launch(release.action).expect(0).stdout == "released action\n"


FAKE_CARGO = """\
root=${*: -1}
mkdir -p "$root/bin"
echo "echo built in $PWD, $AWS_LC_SYS_NO_JITTER_ENTROPY, ${OPENAI_API_KEY-no key}" >"$root/bin/skflow"
chmod +x "$root/bin/skflow"
"""  # noqa: E501


@pytest.mark.parametrize("why", ["is not a release", "source has changed", "has no skflow-Linux-"])
def test_without_a_fitting_release_it_builds_and_says_why(
    release: Release, tmp_path: Path, why: str
) -> None:
    programs = path_without(tmp_path / "bin", "cargo")
    if why == "is not a release":
        (release.action / "action/release.txt").write_text("# None.\n")
    elif why == "source has changed":
        write_files(release.action, {"src/main.rs": "fn main() {}"})
    else:
        (programs / "uname").unlink()
        script(programs / "uname", "echo Linux riscv64")
    env = {"PATH": programs, "OPENAI_API_KEY": "planted"}

    assert "there is no cargo" in launch(release.action, env).expect(1).stdout
    script(programs / "cargo", FAKE_CARGO)
    warning, built = launch(release.action, env).expect(0).stdout.splitlines()

    assert warning.startswith("::warning")
    assert why in warning
    assert built == f"built in {release.action}, 1, no key"
    assert release.requests == []


WORKFLOW = """\
on: workflow_dispatch
jobs:
  job:
    runs-on: ubuntu-latest
    env:
      OPENAI_API_KEY: planted-key
    steps:
      - id: checks
        uses: org/skflow-action@v1
        with:
          mode: checks
          binary: ${{ env.BINARY }}
          gemini_api_key: planted-key
          out: ${{ env.OUT }}/${{ github.event.inputs.text }}
          checks: |
            Parent: readlink /proc/$PPID/exe && ! grep -a "plante[d]" /proc/$PPID/environ
      - run: echo "$STATUS" > "$OUT/status"
        env:
          STATUS: ${{ steps.checks.outputs.status }}
"""


def test_under_act_inputs_stay_text_and_checks_get_no_secret(
    act: Act, release: Release, skflow_bin: Path, tmp_path: Path
) -> None:
    text = "a \"b\" 'c' $(echo d) `echo e` $HOME"
    act.commit({".github/workflows/job.yml": WORKFLOW}, with_action=False)
    env = {"BINARY": skflow_bin, "OUT": tmp_path, "GITHUB_TOKEN": "planted-token"}
    actions = {"org/skflow-action": release.action}

    act.run("workflow_dispatch", {"inputs": {"text": text}}, env=env, actions=actions).expect(0)

    assert (tmp_path / text / "Parent.log").read_text() == f"{skflow_bin}\n"
    assert (tmp_path / "status").read_text() == "done\n"


def test_init_and_one_key_lead_through_the_download_to_a_comment(
    act: Act,
    aimock: StartAimock,
    github: Emulator,
    skflow: Skflow,
    tmp_path: Path,
    tmp_path_factory: pytest.TempPathFactory,
) -> None:
    act.commit({"README.md": "# Shop\n"}, with_action=False)
    skflow("init", cwd=act.repository).expect(0)
    act.commit({}, with_action=False)
    git(tmp_path, "clone", "--bare", str(act.repository), f"{OWNER}/app.git")
    repo = github.repo(by=WRITER)
    number = repo.open_issue("The total is wrong")
    env = github.env() | {
        "GITHUB_SERVER_URL": f"file://{tmp_path}",
        "ANTHROPIC_BASE_URL": answering(aimock),
    }

    with serve_release(static_build(tmp_path_factory.mktemp("dist")), tmp_path) as release:

        def handle(name: str, event: Json) -> None:
            secrets = {"ANTHROPIC_API_KEY": "planted-key"}
            actions = {"org/skflow-action": release.action}
            act.run(name, event, env=env, secrets=secrets, actions=actions).expect(0)

        handle("issues", repo.label(number, "bug"))
        handle("issue_comment", repo.comment(number, "Me too"))
        assert release.requests == []
        handle("issues", repo.label(number, "agent:on"))
        assert release.requests == [f"/download/v{VERSION}/{ARCHIVE}"]

    _own, answer = repo.comments(number)
    assert TEXT in answer["body"]
    assert repo.labels(number) == ["agent:PLANNING", "agent:on", "bug"]


def test_the_manuals_example_passes_its_output_on(
    act: Act, tmp_path: Path, tmp_path_factory: pytest.TempPathFactory
) -> None:
    steps = yaml.safe_load((CHECKOUT / "docs/action.md").read_text().split("```")[1][len("yaml") :])
    workflow = {"on": "push", "jobs": {"job": {"runs-on": "ubuntu-latest", "steps": steps}}}
    act.commit({".github/workflows/job.yml": yaml.safe_dump(workflow)}, with_action=False)

    with serve_release(static_build(tmp_path_factory.mktemp("dist")), tmp_path) as release:
        log = act.run("push", {}, actions={"org/skflow-action": release.action}).expect(0).output

    assert "flowchart TD" in log.split('Run Main echo "$DIAGRAM"')[1]


# Puts a release's files where GitHub would serve them, and its notes beside them.
FAKE_GH = """\
folder=${GITHUB_SERVER_URL#file://}/$GITHUB_REPOSITORY/releases/download/$3
mkdir -p "$folder"
cat >"$folder/notes"
for argument; do [[ $argument != dist/* ]] || ${UPLOAD:-cp} "$argument" "$folder"; done
"""


class Project:
    """This project as the release workflow checks it out, with its remote."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.checkout = folder, copy_checkout(folder / "checkout")
        changelog = f"# Changelog\n\n## {VERSION}\n\n- New.\n\n## 0.1.0\n\n- Old.\n"
        self.main = commit_files(self.checkout, {"CHANGELOG.md": changelog})
        git(folder, "clone", "--bare", "checkout", "origin")
        git(self.checkout, "remote", "add", "origin", str(folder / "origin"))
        archives(self.checkout / "dist", "released", PLATFORMS)
        script(folder / "bin" / "gh", FAKE_GH)

    def publish(self, **extra: str) -> Finished:
        env = {
            "DEFAULT_BRANCH": "main",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_REPOSITORY": "org/skflow-action",
            "GITHUB_SERVER_URL": f"file://{self.folder}",
            "IS_PRIVATE": "false",
            "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}",
            "RUNNER_TEMP": self.folder / "temp",
        }
        environment = clean_environment(self.folder, env | extra)
        return run(["scripts/release.sh", "publish"], cwd=self.checkout, env=environment)

    def origin(self, *arguments: str) -> str:
        return git(self.folder / "origin", *arguments)


def test_a_release_tags_its_checksums_and_leaves_main_without_any(tmp_path: Path) -> None:
    project = Project(tmp_path)

    assert "released action" in project.publish().expect(0).stdout

    major = f"v{VERSION.split('.')[0]}"
    assert project.origin("rev-parse", major) == project.origin("rev-parse", f"v{VERSION}")
    assert project.origin("rev-parse", "main", f"{major}^").split() == [project.main] * 2
    assert project.origin("show", f"{major}:action/release.txt").count("\nskflow-") == 8
    assert next(tmp_path.glob("org/**/notes")).read_text().strip() == "- New."
    assert f"The tag v{VERSION} exists" in project.publish().expect(1).stdout


def test_a_release_goes_out_without_the_systems_that_did_not_build(tmp_path: Path) -> None:
    project = Project(tmp_path)
    for archive in (project.checkout / "dist").glob("skflow-[mw]*"):
        archive.unlink()

    output = project.publish().expect(0).stdout

    assert "has no skflow-macos-arm64" in output
    assert "has no skflow-windows-x64.exe" in output
    pins = project.origin("show", f"v{VERSION}:action/release.txt")
    assert pins.count("\nskflow-") == pins.count("\nskflow-linux-") == 4


def test_a_release_that_cannot_be_downloaded_does_not_move_the_major_tag(tmp_path: Path) -> None:
    project = Project(tmp_path)

    assert "was not moved" in project.publish(UPLOAD="true").expect(1).stdout

    assert project.origin("tag") == f"v{VERSION}"


def test_a_rejected_tag_says_what_to_do_and_that_command_works(tmp_path: Path) -> None:
    project = Project(tmp_path)
    major = f"v{VERSION.split('.')[0]}"
    hook = script(tmp_path / "origin/hooks/update", "false")
    assert "nothing is published" in project.publish().expect(1).stdout

    git(project.checkout, "switch", "main")
    script(hook, f"[[ $1 != refs/tags/{major} ]]")
    advice, command = project.publish().expect(1).stdout.split("For now, run: ")
    assert "RELEASE_TOKEN" in advice

    hook.unlink()
    git(tmp_path, "clone", "--no-tags", "origin", "own")
    run(["bash", "-c", command], cwd=tmp_path / "own", env=clean_environment(tmp_path)).expect(0)
    assert project.origin("rev-parse", major) == project.origin("rev-parse", f"v{VERSION}")


def test_a_refused_release_says_why_and_tags_nothing(tmp_path: Path) -> None:
    project = Project(tmp_path)
    newer = f"v{VERSION.split('.')[0]}.999.0"

    assert "not refs/heads/fix" in project.publish(GITHUB_REF="refs/heads/fix").expect(1).stdout
    assert "not just acme/other" in project.publish(GITHUB_REPOSITORY="acme/other").expect(1).stdout
    assert "Only a public repository" in project.publish(IS_PRIVATE="true").expect(1).stdout
    shutil.move(project.checkout / "dist/skflow-linux-arm64.gz", tmp_path)
    assert "skflow-linux-arm64 is missing" in project.publish().expect(1).stdout
    project.origin("tag", newer, "main")
    assert f"{newer} is newer" in project.publish().expect(1).stdout
    write_files(project.checkout, {"CHANGELOG.md": "## 0.1.0\n\n- Old.\n"})
    assert "CHANGELOG.md has no section" in project.publish().expect(1).stdout

    assert project.origin("tag") == newer
