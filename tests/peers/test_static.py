"""The static binary in roots that are not the one it was built in."""

import json
import os
import shutil
import socketserver
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.answer import CONTRACT, StartAimock, answering
from support.git import write_files
from support.locations import PEERS
from support.process import LOOPBACK, Finished, clean_environment, run
from support.release import static_build

NEWER_GLIBC = PEERS / "shipping" / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
CONTEXT = {
    "repo": {"owner": "owner", "repo": "app"},
    "number": 1,
    "title": "The total is wrong",
    "body": "",
}


class EveryNameIsLoopback(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        query, socket = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        is_ipv4 = question.endswith(b"\0\1\0\1")
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_ipv4, 0, 0, 0, 0])
        answer = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1]) if is_ipv4 else b""
        socket.sendto(header + question + answer, self.client_address)


@pytest.fixture
def root(tmp_path: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Holds the binary, a context, the random devices, and the address of a name server."""
    root = tmp_path / "root"
    files = {"context.json": json.dumps(CONTEXT), "etc/resolv.conf": f"nameserver {LOOPBACK}\n"}
    write_files(root, files | {"dev/random": "", "dev/urandom": ""})
    shutil.copy(static_build(tmp_path_factory.mktemp("dist")) / "skflow-linux-x64", root / "skflow")
    with socketserver.UDPServer((LOOPBACK, 53), EveryNameIsLoopback) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield root
        server.shutdown()


def inside(root: Path, *command: str, **env: str) -> Finished:
    with_device = (
        'for d in random urandom; do mount --bind /dev/$d dev/$d; done; exec unshare --root=. "$@"'
    )
    enter = ["unshare", "--map-root-user", "--mount", "sh", "-c", with_device, "sh"]
    return run([*enter, *command], cwd=root, env=clean_environment(Path("/"), env))


def take_a_turn(root: Path, aimock: StartAimock) -> None:
    url = answering(aimock).replace(LOOPBACK, "model.test")
    turn = ["/skflow", "--provider=claude", "--state=UNDERSTANDING", "--context=context.json"]

    inside(root, *turn, ANTHROPIC_API_KEY="planted-key", ANTHROPIC_BASE_URL=url).expect(0)

    assert json.loads((root / "ai_result.json").read_text()) == CONTRACT


def test_a_turn_in_a_root_without_a_libc(root: Path, aimock: StartAimock) -> None:
    take_a_turn(root, aimock)


PLAIN_LOOKUP = """\
#include <netdb.h>
int main(void) { struct addrinfo *found; return getaddrinfo("model.test", 0, 0, &found) != 0; }
"""


def test_a_turn_beside_a_newer_glibc_and_its_name_service_modules(
    root: Path, aimock: StartAimock
) -> None:
    compile_c = ["cc", "-static", "-x", "c", "-o", "lookup", "-"]
    run(compile_c, cwd=root, env=clean_environment(root), stdin=PLAIN_LOOKUP).expect(0)
    inside(root, "/lookup").expect(0)
    for folder in ("lib64", "lib/x86_64-linux-gnu"):
        (root / folder).mkdir(parents=True)
        for library in ("ld-linux-x86-64.so.2", "libc.so.6", "libnss_compat.so.2"):
            shutil.copy(NEWER_GLIBC / library, root / folder)
    write_files(root, {"etc/nsswitch.conf": "hosts: files compat dns\n"})

    take_a_turn(root, aimock)

    # The trap needs two versions of glibc. Where this machine has another, show that it was set.
    if os.confstr("CS_GNU_LIBC_VERSION") < "glibc 2.39":
        assert inside(root, "/lookup").code < 0
