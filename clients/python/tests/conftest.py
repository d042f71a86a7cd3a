"""Runs a real gateway, from the binary that MEMGATE_BINARY names or else from PATH."""

import json
import os
import subprocess
import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest

import memgate


class Gateway:
    def __init__(self, folder: Path) -> None:
        self.binary = os.environ.get("MEMGATE_BINARY", "memgate")
        self.env = {name: v for name, v in os.environ.items() if not name.startswith("MEMGATE_")}
        self.env |= {"MEMGATE_STORE": f"sqlite:{folder / 'memory.db'}", "MEMGATE_KEYS": str(folder / "keys.json")}
        self.url = ""
        self.token = self.run("key", "add", "app", "--users", "--min-trust", "untrusted", "--max-trust", "trusted").strip()
        for author in ("key:app", "key:app/alice", "key:app/zoë"):
            self.run("identity", "set", author, "trusted")

    def run(self, *args: str) -> str:
        return subprocess.run([self.binary, *args], env=self.env, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@pytest.fixture(scope="session")
def gateway(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gateway]:
    folder = tmp_path_factory.mktemp("gateway")
    g = Gateway(folder)
    log = folder / "log"
    with log.open("w") as out, log.open() as lines:
        server = subprocess.Popen([g.binary, "serve", "--listen", "127.0.0.1:0"], env=g.env, stderr=out)
        try:
            while not g.url:
                assert server.poll() is None, log.read_text()
                g.url = json.loads(lines.readline() or "{}").get("url", "")
            yield g
        finally:
            server.terminate()
            server.wait()


@pytest.fixture
def collection() -> str:
    return f"c{uuid.uuid4().hex}"


@pytest.fixture
def memory(gateway: Gateway, collection: str) -> Iterator[memgate.Memory]:
    with memgate.Memory(gateway.url, gateway.token, collection) as m:
        yield m
