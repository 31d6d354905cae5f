"""Fixtures for the tests against real peers. Run them with scripts/peers.sh."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.act import Act
from support.aimock import Aimock, start_aimock
from support.emulator import Emulator, start_emulator
from support.llama import Llama, start_llama
from support.locations import COMPAT, SKFLOW_BIN
from support.machine import Machine, Role, new_machine
from support.rest import Json
from support.site import Site
from support.skflow import Skflow

collect_ignore = [] if COMPAT else ["test_compat.py"]


def pytest_sessionstart() -> None:
    _heading, *routes = Path("/proc/net/route").read_text().splitlines()
    if routes:
        raise pytest.UsageError("these tests need a loopback-only network: use scripts/peers.sh")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if not COMPAT:
        terminalreporter.write_line(
            "The Node kit's suite, test_compat.py, was left out: SKFLOW_COMPAT names no folder."
        )


@pytest.fixture(scope="session")
def skflow_bin() -> Path:
    if not SKFLOW_BIN.is_file():
        pytest.fail(f"{SKFLOW_BIN} does not exist: run `cargo build`, or set SKFLOW_BIN")
    return SKFLOW_BIN


@pytest.fixture
def skflow(skflow_bin: Path, tmp_path: Path, tmp_path_factory: pytest.TempPathFactory) -> Skflow:
    """The binary under test. It runs in `tmp_path` unless given another folder."""
    return Skflow(skflow_bin, cwd=tmp_path, home=tmp_path_factory.mktemp("home"))


@pytest.fixture
def github(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Emulator]:
    with start_emulator(tmp_path_factory.mktemp("github")) as emulator:
        yield emulator


@pytest.fixture
def site(github: Emulator, skflow: Skflow, tmp_path_factory: pytest.TempPathFactory) -> Site:
    return Site(github, skflow, tmp_path_factory.mktemp("site"))


@pytest.fixture
def aimock(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[list[Json]], Aimock]]:
    """Starts a mock provider that answers from the given aimock fixtures."""
    with ExitStack() as running:
        yield lambda fixtures: running.enter_context(
            start_aimock(tmp_path_factory.mktemp("aimock"), fixtures)
        )


@pytest.fixture(scope="session")
def llama(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Llama]:
    with start_llama(tmp_path_factory.mktemp("llama")) as server:
        yield server


@pytest.fixture(params=Role)
def machine(request: pytest.FixtureRequest, skflow_bin: Path) -> Iterator[Machine]:
    """A machine with bubblewrap, once for root and once for an ordinary user."""
    with new_machine(request.param, skflow_bin) as made:
        yield made


@pytest.fixture
def act(tmp_path_factory: pytest.TempPathFactory) -> Act:
    return Act(tmp_path_factory.mktemp("act"))
