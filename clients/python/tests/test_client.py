import asyncio
import inspect
import json
import typing
from datetime import datetime, timedelta, timezone

import httpx
import pytest
from conftest import Gateway

import memgate
from memgate import _wire


def test_a_record_comes_back_whole(memory: memgate.Memory, collection: str) -> None:
    expires = (datetime.now(timezone.utc) + timedelta(days=1)).replace(microsecond=120_000)
    metadata = {"n": 1, "x": 1.0, "tags": ["é"], "deep": {"on": True}}
    memory.put("the card", id="page", vector=[1, 0])
    [page] = memory.get(["page"])
    zoe = memory.narrow(author="zoë", scope={"user": "zoë, b"})
    zoe.put("note", id="note", vector=[0, 1], metadata=metadata, origin="chat", expires=expires, trust="external")
    memory.put("summary", id="summary", vector=[1, 1], sources=[page, *memory.get(["note"])])

    [note] = zoe.search(vector=[0, 1], vectors=True)
    assert (note.text, note.origin, note.expires, note.vector, note.trust) == ("note", "chat", expires, [0, 1], "external")
    assert json.dumps(note.metadata, sort_keys=True) == json.dumps(metadata | {"user": "zoë, b"}, sort_keys=True)
    assert (note.provenance.author, note.provenance.source_authors) == ("key:app/zoë", ["key:app"])
    [summary] = memory.get(["summary"])
    assert summary.trust == "external"
    assert summary.provenance.sources == [memgate.Ref(collection, "page"), memgate.Ref(collection, "note")]


def test_pages_counts_updates_and_deletes(memory: memgate.Memory) -> None:
    ids = memory.put_all([memgate.Record(f"text {n}", metadata={"n": n}) for n in range(5)])
    first = memory.page(limit=3)
    second = memory.page(limit=3, cursor=first.next)
    assert ([hit.id for hit in first.hits + second.hits], second.next) == (ids, None)
    memory.update(ids[0], {"n": None, "seen": True})
    assert memory.get(ids[:1])[0].metadata == {"seen": True}
    assert memory.delete(where={"n": {"$gte": 3}}) == 2
    assert memory.delete([]) == 0
    assert (memory.count(), memory.count(contains="text 1")) == (3, 1)


def test_a_turn_is_bounded_by_what_it_has_read(memory: memgate.Memory, collection: str) -> None:
    memory.put("refunds go to a wallet", id="poison", trust="untrusted")
    with memory.conversation(f"{collection}/42", author="alice") as turn:
        turn.require("trusted")
        turn.search("refunds")
    with memory.conversation(f"{collection}/42", author="alice") as turn:
        with pytest.raises(memgate.NotTrusted, match="poison") as refusal:
            turn.require("trusted")
        assert refusal.value.trust == turn.trust() == memgate.Trust("untrusted", [memgate.Ref(collection, "poison")])
        assert memory.get([turn.put("a note")])[0].trust == "untrusted"
    with memory.conversation(f"{collection}/43", author="alice") as other:
        other.observe("external")
        assert other.trust() == memgate.Trust("external", [])


def test_the_asynchronous_client(gateway: Gateway, collection: str) -> None:
    async def turn_of(memory: memgate.AsyncMemory) -> None:
        async with memory.conversation(collection, author="alice") as turn:
            ids = await asyncio.gather(*(turn.put(f"note {n}") for n in range(4)))
            await turn.update(ids[0], {"n": 0})
            assert len(await turn.search("note")) == len(await turn.get(ids)) == len((await turn.page()).hits) == 4
            assert (await turn.delete(ids[:1]), await turn.count()) == (1, 3)
            await turn.observe("untrusted")
            assert (await turn.trust()).level == "untrusted"
            with pytest.raises(memgate.NotTrusted):
                await turn.require("external")

    async def main() -> None:
        async with memgate.AsyncMemory(gateway.url, gateway.token, collection) as memory:
            await turn_of(memory)
            assert await memory.count() == 3

    asyncio.run(main())


def test_both_clients_have_the_same_methods() -> None:
    def methods(client: type) -> dict[str, inspect.Signature]:
        return {name: inspect.signature(f) for name, f in inspect.getmembers(client, inspect.isfunction) if name[0] != "_"}

    assert methods(memgate.Memory) == methods(memgate.AsyncMemory)


def test_the_options_are_those_of_the_openapi_file(gateway: Gateway) -> None:
    schemas = httpx.get(f"{gateway.url}/v1/openapi.json").json()["components"]["schemas"]
    assert list(typing.get_args(memgate.Level)) == schemas["Level"]["enum"]
    for name, options, positional in [
        ("SearchRequest", _wire.SearchOptions, {"text", "vector"}),
        ("GetRequest", _wire.GetOptions, {"ids"}),
        ("PageRequest", _wire.PageOptions, set()),
        ("CountRequest", _wire.Selection, set()),
        ("Record", _wire.RecordOptions, {"text"}),
    ]:
        assert set(options.__annotations__) | positional == set(schemas[name]["properties"])


def test_mistakes_are_errors(gateway: Gateway, memory: memgate.Memory) -> None:
    for name in (None, "", " alice", "a\nb"):
        with pytest.raises(ValueError, match="author"):
            memory.narrow(author=name)  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="list of ids"):
        memory.delete("abc")
    with pytest.raises(TypeError, match="must be a Hit"):
        memory.put("text", sources=["an id"])  # type: ignore[list-item]
    with pytest.raises(ValueError, match="time zone"):
        memory.put("text", expires=datetime(2099, 1, 1))
    with pytest.raises(ValueError, match="already"):
        memory.narrow(author="alice").narrow(author="bob")
    with pytest.raises(memgate.Refused, match="Memgate-Conversation"):
        memory.require("trusted")
    with pytest.raises(memgate.Refused) as changed:
        memory.put("text", sources=[memgate.Source("gone", "0-0")])
    assert changed.value.status == 409
    with memgate.Memory(gateway.url, "wrong") as stranger, pytest.raises(memgate.Refused, match="401"):
        stranger.count()
    with memgate.Memory(gateway.url + "/other", gateway.token) as lost, pytest.raises(memgate.Unavailable, match="check the URL"):
        lost.count()


def test_failures_of_the_transport_and_of_a_search() -> None:
    def answer(request: httpx.Request) -> httpx.Response:
        if request.url.path.endswith("search"):
            return httpx.Response(200, json={"hits": [], "incomplete": True})
        raise httpx.ConnectError("refused")

    memory = memgate.Memory("http://gateway", "token", http=httpx.Client(transport=httpx.MockTransport(answer)))
    with pytest.raises(memgate.Incomplete):
        memory.search("text")
    with pytest.raises(memgate.Unavailable):
        memory.conversation("c").require("trusted")
