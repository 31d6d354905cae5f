"""A turn behind a proxy that signs every host's certificate with a private authority."""

import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.aimock import Aimock
from support.answer import StartAimock
from support.emulator import WRITER
from support.locations import CHECKOUT, PEERS
from support.process import Finished, clean_environment, run
from support.relay import Relay, forward_to, git_server, start_relay
from support.script import answer, calls, in_order
from support.site import Site

# These names resolve nowhere, so only the proxy can reach them.
HOSTS = API, GIT, MODEL = "api.github.test", "github.test", "model.test"


@dataclass(frozen=True)
class Company:
    proxy: Relay
    authority: Path

    def env(self, *, trusting: bool) -> dict[str, str]:
        return Aimock(f"https://{MODEL}").env() | {
            "HTTPS_PROXY": self.proxy.url,
            "SSL_CERT_FILE": str(self.authority.with_name("ours.pem" if trusting else "other.pem")),
            "GITHUB_API_URL": f"https://{API}",
            "GITHUB_GRAPHQL_URL": f"https://{API}/graphql",
            "GITHUB_SERVER_URL": f"https://{GIT}",
        }


def certify(folder: Path, name: str, *options: str) -> None:
    command = [
        *(PEERS / "conda/bin/openssl", "req", "-x509", "-noenc", "-subj", f"/CN={name}"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-keyout", f"{name}.key", "-out", f"{name}.pem", *options),
    ]
    run(command, cwd=folder, env=clean_environment(folder)).expect(0)


@pytest.fixture
def company(site: Site, aimock: StartAimock, tmp_path: Path) -> Iterator[Company]:
    certify(tmp_path, "ours")
    certify(tmp_path, "other")
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    extensions = ("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")
    certify(tmp_path, "hosts", "-CA", "ours.pem", "-CAkey", "ours.key", *extensions)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "hosts.pem", tmp_path / "hosts.key")

    reading = calls(("read_file", {"path": "src/cart.py"}))
    mock = aimock(in_order(reading, answer("It rounds twice.", "PLANNING")))
    peers = {
        API: forward_to(site.github.url),
        GIT: git_server(site.folder),
        MODEL: forward_to(mock.url),
    }
    with start_relay(lambda request: peers[request.headers["Host"]](request), tls) as proxy:
        yield Company(proxy, tmp_path / "ours.pem")


def ask(site: Site, env: dict[str, str]) -> Finished:
    repo = site.github.repo(by=WRITER)
    site.start({"src/cart.py": "total = round(price)\n"})
    number = repo.open_issue("Totals are off", "By a cent.", ["agent:on"])
    return site.job("issue_comment", repo.comment(number, "/agent"), "agent", env=env)


def test_the_model_the_api_and_git_are_reached_through_it(site: Site, company: Company) -> None:
    ask(site, company.env(trusting=True)).expect(0)

    assert "It rounds twice." in site.thread(1)["body"]
    assert {request.headers["Host"] for request in company.proxy.requests} == set(HOSTS)
    *_, last = (request for request in company.proxy.requests if request.headers["Host"] == MODEL)
    assert b"total = round(price)" in last.body


@pytest.mark.parametrize("host", HOSTS)
def test_without_the_authority_nothing_is_sent_and_the_cause_is_named(
    site: Site, company: Company, host: str
) -> None:
    env = company.env(trusting=False)
    if host == API:
        env["GITHUB_SERVER_URL"] = site.env()["GITHUB_SERVER_URL"]

    if host == MODEL:
        finished = site.skflow("--context", CHECKOUT / "examples/context.json", env=env)
    else:
        finished = ask(site, env)

    print(finished.stderr)
    cause = finished.expect(1).stderr
    assert host in cause
    assert "certificate" in cause
    assert company.proxy.requests == []
