"""What a command cannot reach. Each canary is made here, and is reached without the sandbox."""

import os
import shlex
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.git import write_files
from support.machine import PYTHON, Machine
from support.process import LOOPBACK, spawn

KEY = "dummy-key-for-a-canary"


def reached(machine: Machine, attempts: dict[str, str], *, sandboxed: bool) -> set[str]:
    """The names of the attempts that succeed. skflow has descriptor 9 open, on a canary."""
    script = "".join(
        f"if ({attempt}) >/dev/null 2>&1; then echo {name}; fi\n"
        for name, attempt in attempts.items()
    )
    write_files(machine.folder, {"opened": KEY})
    opening = ["bash", "-c", f'exec 9<{machine.folder}/opened; exec "$@"', "bash"]
    shell = [machine.skflow, "sandbox"] if sandboxed else ["bash", "-c"]
    return set(machine.run(*opening, *shell, script).expect(0).stdout.split())


def assert_out_of_reach(machine: Machine, attempts: dict[str, str]) -> None:
    assert reached(machine, attempts, sandboxed=True) == set()
    assert reached(machine, attempts, sandboxed=False) == set(attempts)


def python(code: str) -> str:
    return f"{PYTHON} -c {shlex.quote(code)}"


def test_keys_processes_and_descriptors(machine: Machine) -> None:
    machine.project({})
    machine.variables = {
        "OPENAI_API_KEY": KEY,
        "HARMLESS_NAME": "dummy-word",
        "PIP_INDEX_URL": "https://user:dummy-password@index.invalid/simple",
    }
    waiting = machine.command("bash", "-c", "echo; exec sleep 90")
    with machine.handed_over(), spawn(waiting, stdout=subprocess.PIPE) as outside:
        assert outside.stdout
        outside.stdout.readline()
        attempts = {
            "environment": "env | grep dummy-",
            "own": "grep dummy- /proc/$$/environ",
            # Inside, the parent is the sandbox's first process.
            "first": "grep dummy- /proc/$(($PPID == 1 ? 1 : $$))/environ",
            "other": f"grep dummy- /proc/{outside.pid}/environ",
            "signal": f"grep sleep /proc/{outside.pid}/comm && kill -0 {outside.pid}",
            "descriptor": "grep dummy- <&9",
        }
        assert_out_of_reach(machine, attempts)
    seen = machine.sandbox("echo $PPID; cat /proc/[0-9]*/comm; true").expect(0).stdout.split()
    assert seen == ["1", "bwrap", "bash"]


def test_files_beside_tools_and_the_runners_files(machine: Machine) -> None:
    machine.project({}, read_only=["~/tools/bin"])
    private = {
        "home": "home/.npmrc",
        "beside-known-tools": "home/.cargo/credentials.toml",
        "beside-named-tools": "home/tools/token",
        "clone": "workspace/.git/token",
        "untracked": "workspace/.env",
        "temp": "temp/token",
    }
    visible = {"known": "home/.cargo/bin/a", "named": "home/tools/bin/b", "cache": "cache/go/c"}
    files = dict.fromkeys([*private.values(), *visible.values(), "temp/env"], KEY)
    write_files(machine.folder, files)
    machine.variables = {
        "RUNNER_TOOL_CACHE": machine.folder / "cache",
        "GITHUB_ENV": machine.temp / "env",
        # Being on PATH opens nothing.
        "PATH": f"{machine.programs}:{machine.home}:{machine.temp}:/usr/bin:/bin",
    }
    reads = {name: f"cat {machine.folder / path}" for name, path in private.items()}
    tools = {name: f"cat {machine.folder / path}" for name, path in visible.items()}
    writes = {name: f"echo x >>{machine.folder / path}" for name, path in visible.items()}
    writes["runner"] = f"echo x >>{machine.temp}/env"

    assert reached(machine, reads | writes, sandboxed=True) == set()
    assert reached(machine, tools, sandboxed=True) == set(tools)
    assert {(machine.folder / path).read_text() for path in files} == {KEY}
    assert machine.leftovers() == []
    assert reached(machine, reads | writes, sandboxed=False) == set(reads | writes)


@pytest.mark.parametrize("folder", ["~/", "~/link", "{temp}/tools", "{workspace}"])
def test_read_only_cannot_open_a_private_folder(machine: Machine, folder: str) -> None:
    (machine.temp / "tools").mkdir()
    (machine.home / "link").symlink_to(machine.folder)
    machine.project({}, read_only=[folder.format(temp=machine.temp, workspace=machine.workspace)])
    refused = machine.sandbox("echo ran").expect(1)
    assert "which commands may not share" in refused.stderr
    assert refused.stdout == ""


def test_sockets_outside(machine: Machine) -> None:
    machine.project({})
    with ExitStack() as listening:
        tcp = listening.enter_context(socket.create_server((LOOPBACK, 0)))
        addresses = {
            "named": str(machine.temp / "socket"),
            "abstract": f"\0skflow-canary-{os.getpid()}",
        }
        connect = "import socket; socket.socket(socket.{}).connect({!r})"
        attempts = {"tcp": python(connect.format("AF_INET", tcp.getsockname()))}
        for name, address in addresses.items():
            listening.enter_context(socket.create_server(address, family=socket.AF_UNIX))
            attempts[name] = python(connect.format("AF_UNIX", address))
        assert_out_of_reach(machine, attempts)


INSIDE = """
import asyncio, multiprocessing, os, socket

for family, address in [
    (socket.AF_INET, ("localhost", 0)),
    (socket.AF_INET6, ("::1", 0)),
    (socket.AF_UNIX, "/tmp/socket"),
]:
    server = socket.create_server(address, family=family)
    socket.socket(family).connect(server.getsockname())
assert os.isatty(os.openpty()[1])
assert multiprocessing.Pool(2).map(abs, [-1, -2]) == [1, 2]
asyncio.run(asyncio.to_thread(print, "all work"))
"""


def test_what_tests_need_works_inside(machine: Machine) -> None:
    own_name = python("import socket; socket.gethostbyname(socket.gethostname())")
    machine.project({}, setup=[own_name])
    assert machine.sandbox(python(INSIDE)).expect(0).stdout == "all work\n"


def test_privileges_and_system_calls(machine: Machine) -> None:
    machine.project({})
    # Each call has arguments that no kernel accepts, or does nothing, so only a filter says EPERM.
    call = "import ctypes; ctypes.CDLL(None, use_errno=True).syscall({}); "
    call += "exit(ctypes.get_errno() == 1)"
    attempts = {
        "socket-family": python(call.format("41, 4242, 1, 0")),
        "io_uring": python(call.format("426, -1, 0, 0, 0, 0, 0")),
        "keyring": python(call.format("250, 4242")),
        "x32": python(call.format("0x40000000 + 39")),
        "user-namespace": "unshare --user true",
        "capabilities": "grep -E '^CapBnd:.*[1-9a-f]$' /proc/self/status",
    }
    assert_out_of_reach(machine, attempts)


def test_no_mount_is_below_a_writable_folder_and_planted_links_change_nothing(
    machine: Machine,
) -> None:
    target = machine.folder / "target"
    target.mkdir()
    plant = f"for place in ~/.rustup ~/.local /tmp/x .git; do rm -rf $place; ln -s {target} $place"
    machine.project({}, checks=[f"Plant: {plant}; done", "Mounts: cat /proc/self/mounts"])

    mounts = [line.split() for line in machine.sandbox().expect(0).stdout.splitlines()]

    writable = {Path(it[1]) for it in mounts if it[3].startswith("rw") and it[2] != "proc"}
    folders = {path for path in writable if path.parent != Path("/dev") or path.name == "shm"}
    assert folders == set(map(Path, ["/sandbox/work", "/sandbox/home", "/tmp", "/dev/shm"]))
    assert not [it for it in mounts if folders & set(Path(it[1]).parents)]
    assert list(target.iterdir()) == []
    assert machine.leftovers() == []
