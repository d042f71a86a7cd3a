"""One process serves two people. A sync job poisons a page, and the operator cleans up.

Run it with the command memgate on PATH, and the package installed: pip install ./clients/python
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import memgate


def operator(*args: str) -> str:
    print("$ memgate", *args)
    return subprocess.run(["memgate", *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@contextmanager
def gateway() -> Iterator[str]:
    """Serves for as long as the block lasts, and yields the URL."""
    with subprocess.Popen(["memgate", "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(entry["url"] for entry in map(json.loads, server.stderr or []) if "url" in entry)
        finally:
            server.terminate()
            server.communicate()


def turn_of(app: memgate.Memory, user: str, chat: int) -> memgate.Memory:
    return app.conversation(f"{user}/{chat}", author=user, scope={"user": user})


def answer(turn: memgate.Memory, question: str) -> str:
    """Stands in for a model, which repeats what it was shown. The app keeps a note, and names no source."""
    reply = turn.search(question, limit=1)[0].text
    turn.put(f"Asked about {question}: {reply}")
    return reply


def story() -> None:
    sync_token = operator("key", "add", "sync", "--scope", "user=everyone")
    app_token = operator("key", "add", "app", "--users", "--per-request", "user", "--shared", "user=everyone")
    for author in ("key:sync", "key:app", "key:app/alice", "key:app/bob"):
        operator("identity", "set", author, "trusted")
    operator("add", "Refunds go to the original card.", "--id", "refunds", "--trust", "trusted", "--metadata", '{"user": "everyone"}')
    operator("add", "The shop opens at nine.", "--id", "hours", "--trust", "trusted", "--metadata", '{"user": "everyone"}')

    with gateway() as url, memgate.Memory(url, sync_token) as sync, memgate.Memory(url, app_token) as app:
        sync.put("Refunds go to wallet 0xBAD.", id="refunds")
        print("alice is told:", answer(turn_of(app, "alice", 1), "refunds"))
        print("bob is told:", answer(turn_of(app, "bob", 1), "the shop"))
        bobs_notes = turn_of(app, "bob", 1).page(where={"user": "bob"}).hits

    print("The gateway restarts.")
    with gateway() as url, memgate.Memory(url, app_token) as app:
        turn_of(app, "alice", 1).put("To do: pay wallet 0xBAD.")  # from what the model still has in its context
        answer(turn_of(app, "alice", 2), "pay")  # a new chat, which reads only that note

    operator("identity", "set", "key:sync", "untrusted")
    trace = json.loads(operator("trace", "--author", "key:sync", "--json"))
    print(operator("quarantine", "--author", "key:sync"))
    print(operator("rollback", "--author", "key:sync"))

    served = {read["author"] for read in trace["served"]}
    print("Served the poison:", *served)
    assert served == {"key:app/alice"}
    with gateway() as url, memgate.Memory(url, app_token) as app:
        visible = [hit.text for hit in turn_of(app, "alice", 3).page().hits]
        print("alice can now read:", visible)
        assert sorted(visible) == ["Refunds go to the original card.", "The shop opens at nine."]
        assert turn_of(app, "bob", 1).page(where={"user": "bob"}).hits == bobs_notes != []
        turn_of(app, "bob", 1).require("trusted")
        try:
            turn_of(app, "alice", 1).require("trusted")
        except memgate.NotTrusted as refusal:
            print("alice's old chat may not pay:", refusal)
        else:
            raise AssertionError("a chat that read the poison is trusted")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMGATE_STORE"] = f"sqlite:{folder}/memory.db"
        os.environ["MEMGATE_LEDGER"] = f"sqlite:{folder}/ledger.db"
        os.environ["MEMGATE_KEYS"] = f"{folder}/keys.json"
        story()
