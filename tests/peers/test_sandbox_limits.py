"""Commands that do not end, or take too much. Each stops by itself well short of doing harm."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from support.machine import PYTHON, Machine, Sleeper
from support.process import spawn, wait_until


@contextmanager
def started(machine: Machine, script: str) -> Iterator[subprocess.Popen[bytes]]:
    """skflow, once `script` has run. The command then waits."""
    command = machine.command(machine.skflow, "sandbox", f"{script}; echo ready; sleep 60")
    pipe = subprocess.PIPE
    with machine.handed_over(), spawn(command, stdout=pipe, stderr=pipe) as skflow:
        assert skflow.stdout
        assert skflow.stdout.readline() == b"ready\n", skflow.communicate()
        yield skflow


@pytest.mark.parametrize("ending", ["true", "sleep 60"])
def test_a_commands_end_or_its_time_out_ends_all_that_it_started(
    machine: Machine, ending: str
) -> None:
    sleeper = Sleeper()
    machine.project({}, timeout_minutes=0.05)
    ran = machine.sandbox(f"trap '' TERM; {sleeper.start}; {ending}")
    assert ("timed out after 3 s" in ran.stderr) == (ending != "true"), ran.stderr
    assert not sleeper.is_alive()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_so_does_a_cancel_or_skflows_death(machine: Machine, how: signal.Signals) -> None:
    sleeper = Sleeper()
    machine.project({})
    with started(machine, sleeper.start) as skflow:
        wait_until(sleeper.is_alive, "the sleeper to start")
        skflow.send_signal(how)
        skflow.wait(20)
        wait_until(lambda: not sleeper.is_alive(), "the sleeper to end", timeout=20)
    if how == signal.SIGTERM:
        wait_until(lambda: not machine.leftovers(), "the sandbox to be deleted")


def test_forks(machine: Machine) -> None:
    threads = """
import _thread, time
_thread.stack_size(1 << 16)
try:
    for _ in range(5_000):
        _thread.start_new_thread(time.sleep, (20,))
finally:
    time.sleep(20)
"""
    machine.project({"threads.py": threads})
    failed = machine.sandbox(f"{PYTHON} threads.py").expect(1)
    assert "was stopped because it started more than 4,000 processes" in failed.stderr


def test_memory(machine: Machine) -> None:
    """skflow is shown a small machine, so that no real memory has to run out."""
    figures = machine.folder / "meminfo"
    figures.write_text("MemTotal: 400000 kB\nMemAvailable: 300000 kB\n")
    (machine.folder / "proc").mkdir()
    # The kernel mounts a new /proc only while some other one has nothing mounted over it.
    machine.mounts = f"""
        mount --rbind /proc {machine.folder}/proc
        mount --bind {figures} /proc/meminfo"""
    machine.project({})

    allocate = f"{PYTHON} -c 'import mmap; mmap.mmap(-1, %d << 20, mmap.MAP_PRIVATE)'"
    machine.sandbox(allocate % 100).expect(0)
    assert "Cannot allocate memory" in machine.sandbox(allocate % 400).expect(1).stdout

    with started(machine, "true") as skflow:
        figures.write_text("MemTotal: 400000 kB\nMemAvailable: 100000 kB\n")
        assert b"was stopped because memory was running out" in skflow.communicate(timeout=30)[1]


def test_disk(machine: Machine) -> None:
    machine.mounts = f"mount -t tmpfs -o size=48m,mode=1777 small {machine.temp}"
    fill = "head -c 100M /dev/zero >/tmp/filler || sleep 20"
    machine.project({}, checks=[f"Fill: {fill}", "Clean: rm /tmp/filler; echo cleaned"])
    failed = machine.sandbox().expect(1)
    assert "Fill was stopped because the disk was filling up" in failed.stderr
    assert failed.stdout.endswith("cleaned\n"), failed.output


def test_output_cannot_command_the_runner(machine: Machine) -> None:
    machine.project({})
    script = r"printf '::error::a\r::add-mask::b\n##[group]c\n'; touch $'\n::error::d'"
    ran = machine.sandbox(script, env={"GITHUB_ACTIONS": "true"}).expect(0)
    assert ran.stdout == "| ::error::a\n| ::add-mask::b\n## [group]c\n"
    assert not [line for line in ran.stderr.splitlines() if line.strip().startswith("::")]
