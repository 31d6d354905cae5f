"""Tiny real projects, each with a test that talks to a server on the sandbox's loopback."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.git import Files
from support.locations import PEERS
from support.machine import CARGO_HOME, RUSTUP_HOME, Machine

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")


def plugin(name: str) -> str:
    """In the version that this system has."""
    jars = (MAVEN_REPOSITORY / "org/apache/maven/plugins" / name).glob("*/*.jar")
    version = max(jar.parent.name for jar in jars)
    return f"<plugin><artifactId>{name}</artifactId><version>{version}</version></plugin>"


POM = f"""<project>
<modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties>
  <forkCount>0</forkCount>
  <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
</properties>
<repositories><repository>
  <id>central</id><url>{MAVEN_REPOSITORY.as_uri()}</url>
</repository></repositories>
<pluginRepositories><pluginRepository>
  <id>central</id><url>{MAVEN_REPOSITORY.as_uri()}</url>
</pluginRepository></pluginRepositories>
<dependencies><dependency>
  <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies>
<build><plugins>
  {"".join(plugin(f"maven-{name}-plugin") for name in ("resources", "compiler", "surefire"))}
</plugins></build>
</project>"""


@dataclass(frozen=True)
class Project:
    files: Files
    test: str
    success: str
    setup: list[str] = field(default_factory=list)


PROJECTS = {
    "pytest": Project(
        {
            "test_shop.py": """import socket
def test_loopback():
    with socket.create_server(("localhost", 0)) as server:
        socket.create_connection(server.getsockname()).close()
"""
        },
        test="pytest",
        success="1 passed",
    ),
    "npm": Project(
        {
            "package.json": """{"dependencies": {"answer": "file:answer"},
                "scripts": {"test": "node --test"}}""",
            "answer/package.json": '{"name": "answer", "version": "1.0.0"}',
            "answer/index.js": "module.exports = '42';",
            "shop.test.js": """require("node:test")("loopback", async (t) => {
  const server = require("node:http").createServer((_, reply) => reply.end(require("answer")));
  const reply = await fetch(`http://localhost:${server.listen(0).address().port}`);
  t.assert.equal(await reply.text(), "42");
  server.close();
});""",
        },
        setup=["npm install --no-audit --no-fund --no-update-notifier"],
        test="npm test",
        success="pass 1",
    ),
    "cargo": Project(
        {
            "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n[lib]\ndoctest = false\n',
            "src/lib.rs": """#[test]
fn loopback() {
    let server = std::net::TcpListener::bind("localhost:0").unwrap();
    std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
}
""",
        },
        setup=["cargo fetch"],
        test="cargo fmt --check && cargo test",
        success="1 passed",
    ),
    "go": Project(
        {
            "go.mod": "module shop\n\ngo 1.21\n",
            "shop_test.go": """package shop

import (
	"net"
	"testing"
)

func TestLoopback(t *testing.T) {
	server, _ := net.Listen("tcp", "localhost:0")
	if _, err := net.Dial("tcp", server.Addr().String()); err != nil {
		t.Fatal(err)
	}
}
""",
        },
        # The standard library is compiled anew, and sooner without optimising.
        test="CGO_ENABLED=0 go test -v -vet=off -gcflags='all=-N -l -dwarf=false' ./...",
        success="--- PASS: TestLoopback",
    ),
    "maven": Project(
        {
            "pom.xml": POM,
            ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "src/test/java/ShopTest.java": """public class ShopTest {
  @org.junit.Test public void loopback() throws Exception {
    new java.net.Socket("localhost", new java.net.ServerSocket(0).getLocalPort()).close();
  }
}""",
        },
        setup=["mvn -B -q test"],
        test="test -d ~/.m2/repository/junit && mvn -B --offline test",
        success="Tests run: 1, Failures: 0, Errors: 0",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_it_passes_offline_and_its_leavings_are_no_changes(machine: Machine, name: str) -> None:
    project = PROJECTS[name]
    machine.project(project.files, setup=project.setup, checks=[f"Tests: {project.test}"])
    folders = [machine.programs, CARGO_HOME / "bin", PEERS / "bin", PEERS / "sandbox/bin"]
    machine.variables = {
        "PATH": ":".join([*map(str, folders), "/usr/bin", "/bin"]),
        "CARGO_HOME": CARGO_HOME,
        "RUSTUP_HOME": RUSTUP_HOME,
    }

    ran = machine.sandbox().expect(0)

    assert project.success in ran.stdout
    assert "changed in the sandbox" not in ran.stderr
