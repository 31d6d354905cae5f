"""Getting bubblewrap, with stand-ins for `sudo` and `apt-get`. Without it, nothing runs."""

import pytest

from support.machine import BWRAP, Machine, Sleeper, bare_path
from support.process import wait_until

HOSTED = {"RUNNER_ENVIRONMENT": "github-hosted"}
SUDO = 'shift; exec "$@"'
REFUSAL = "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1"
# It claims success, and runs the command as it is.
UNISOLATED = """
while [[ $1 != -- ]]; do [[ $1 != --json-status-fd ]] || status=$2; shift; done; shift
"$@"; echo '{"exit-code": 0}' >&$status"""


@pytest.fixture
def bare(machine: Machine) -> Machine:
    machine.project({}, setup=["echo set up"])
    machine.variables["PATH"] = bare_path(machine)
    (machine.programs / "bwrap").unlink()
    return machine


def assert_nothing_runs(machine: Machine, reason: str) -> None:
    failed = machine.sandbox("echo ran").expect(1)
    assert "there is no sandbox, so nothing was run" in failed.stderr
    assert reason in failed.stderr
    assert failed.stdout == ""


@pytest.mark.parametrize(
    ("bwrap", "reason"),
    [
        (None, "bwrap is not on PATH"),
        ("echo 'bwrap: Unknown option --disable-userns' >&2; exit 1", "too old"),
        (REFUSAL, "refuses unprivileged user namespaces"),
        ("exit 0", "started no sandbox"),
        (UNISOLATED, "does not isolate"),
    ],
    ids=["missing", "old", "refused", "idle", "fake"],
)
def test_off_a_hosted_runner_nothing_is_installed(
    bare: Machine, bwrap: str | None, reason: str
) -> None:
    bare.variables["RUNNER_ENVIRONMENT"] = "self-hosted"
    if bwrap:
        bare.stand_in("bwrap", bwrap)
    assert_nothing_runs(bare, reason)
    assert bare.calls("sudo") == []


@pytest.mark.parametrize("has_lists", [True, False])
def test_a_hosted_runner_installs_it_and_updates_only_after_a_miss(
    bare: Machine, has_lists: bool
) -> None:
    lists = bare.folder / "lists"
    if has_lists:
        lists.touch()
    bare.stand_in("sudo", SUDO)
    bare.stand_in(
        "apt-get",
        f"""[[ -z $OPENAI_API_KEY ]] || exit 1
        if [[ $* == *update ]]; then touch {lists}; exit; fi
        [[ -f {lists} ]] && ln -s {BWRAP} {bare.programs}""",
    )

    ran = bare.sandbox("echo ran", env=HOSTED | {"OPENAI_API_KEY": "dummy-key"}).expect(0)

    assert ran.stdout == "set up\nran\n"
    expected = ["bubblewrap"] if has_lists else ["bubblewrap", "update", "bubblewrap"]
    assert [call.split()[-1] for call in bare.calls("apt-get")] == expected
    assert all(call.startswith("sudo -n ") for call in bare.calls("sudo"))


def test_apparmors_refusal_gets_a_profile_for_that_one_path(bare: Machine) -> None:
    profile = bare.folder / "profile"
    bare.stand_in("sudo", SUDO)
    bare.stand_in("apparmor_parser", f"cat >{profile}")
    bare.stand_in("bwrap", f'[[ -f {profile} ]] && exec {BWRAP} "$@"; {REFUSAL}')

    assert bare.sandbox("echo ran", env=HOSTED).expect(0).stdout == "set up\nran\n"

    assert f'"{bare.programs}/bwrap" flags=(unconfined) {{\n  userns,\n}}' in profile.read_text()
    assert bare.calls("sudo") == ["sudo -n apparmor_parser --replace"]


@pytest.mark.parametrize(
    ("sudo", "reason"),
    [
        (None, "sudo: command not found"),
        ("echo 'sudo: a password is required' >&2; exit 1", "a password is required"),
        (SUDO, "E: Unable to fetch some archives"),
    ],
    ids=["no sudo", "a password", "apt fails"],
)
def test_a_failed_installation_says_why(bare: Machine, sudo: str | None, reason: str) -> None:
    bare.variables |= HOSTED
    bare.stand_in("apt-get", "echo 'E: Unable to fetch some archives' >&2; exit 100")
    (bare.programs / "sudo").unlink()
    if sudo:
        bare.stand_in("sudo", sudo)
    assert_nothing_runs(bare, reason)


def test_a_stalled_apt_is_ended(machine: Machine) -> None:
    sleeper = Sleeper()
    machine.project({}, timeout_minutes=0.05)
    machine.variables |= HOSTED
    machine.stand_in("bwrap", "echo 'bwrap: Unknown option' >&2; exit 1")
    machine.stand_in("sudo", SUDO)
    machine.stand_in("apt-get", f"{sleeper.start}; wait")

    assert_nothing_runs(machine, "was not installed and working within 3 s")

    assert len(machine.calls("apt-get")) == 1
    wait_until(lambda: not sleeper.is_alive(), "apt to end", timeout=20)
