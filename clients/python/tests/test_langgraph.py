import asyncio
import random
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore, IndexConfig, Item, SearchItem
from langgraph.store.memory import InMemoryStore

import memgate
from memgate.langgraph import GatewayStore

LABELS = ["a", "ab", "é/x"]


def embed(texts: Sequence[str]) -> list[list[float]]:
    return [[source.gauss(0, 1) for _ in range(8)] for source in map(random.Random, texts)]


def plain(item: Item | None) -> object:
    score = round(item.score, 4) if isinstance(item, SearchItem) and item.score is not None else None
    return item and (item.namespace, item.key, item.value, score)


def one_call(store: BaseStore, chance: random.Random) -> object:
    """Makes the call that chance picks, and returns its result in a form that can be compared."""
    namespace = tuple(chance.choices(LABELS, k=chance.randint(1, 3)))
    prefix, key = namespace[: chance.randint(0, 2)], chance.choice("xyz")
    value = {"text": f"{chance.random()}", "n": chance.randint(0, 4), "tags": chance.sample(LABELS, 1), "a.b": {"on": chance.random() < 0.5}}
    filters: list[dict[str, Any] | None] = [
        None,
        {"n": value["n"]},
        {"n": {"$gte": 1, "$lt": 3.5}},
        {"n": {"$ne": 2}, "tags": value["tags"]},
        {"a.b": {"on": True}},
        {"a.b": {"$eq": {"on": False}}},
        {"absent": "x"},
    ]
    match chance.choice(["put", "put", "put", "unindexed", "delete", "get", "filter", "query", "namespaces"]):
        case "put":
            store.put(namespace, key, value)
        case "unindexed":
            store.delete(namespace, key)  # or InMemoryStore would keep the old vector
            store.put(namespace, key, value, index=False)
        case "delete":
            store.delete(namespace, key)
        case "get":
            return plain(store.get(namespace, key))
        case "filter":  # the order is each store's own
            return sorted(map(repr, map(plain, store.search(prefix, filter=chance.choice(filters), limit=1000))))
        case "query":
            found = store.search(prefix, query=key, filter=chance.choice(filters), limit=chance.randint(1, 6), offset=chance.choice([0, 0, 1]))
            return [plain(item) for item in found if item.score is not None]
        case "namespaces":
            suffix = chance.choice([None, ("*", namespace[-1]), namespace[-1:]])
            return store.list_namespaces(prefix=prefix or None, suffix=suffix, max_depth=chance.choice([None, 1, 2]), limit=5, offset=chance.randint(0, 1))
    return None


class Tidy(InMemoryStore):
    """InMemoryStore, less the namespaces that it goes on listing once it has emptied them or looked in them."""

    def list_namespaces(self, **options: Any) -> list[tuple[str, ...]]:
        for namespace in [namespace for namespace, items in self._data.items() if not items]:
            del self._data[namespace]
        return super().list_namespaces(**options)


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_the_store_in_memory_does(memory: memgate.Memory, seed: int) -> None:
    index: IndexConfig = {"dims": 8, "embed": embed, "fields": ["text"]}
    ours, theirs = GatewayStore(memory, outside=memory, index=index), Tidy(index=index)
    answered = 0
    for n in range(300):
        want = one_call(theirs, random.Random(f"{seed} {n}"))
        assert one_call(ours, random.Random(f"{seed} {n}")) == want, f"call {n}"
        answered += bool(want)
    assert answered > 50


def test_scopes_keep_their_items_apart_and_items_expire(memory: memgate.Memory) -> None:
    alice, bob = (GatewayStore(memory, outside=memory.narrow(scope={"user": name})) for name in ("alice", "bob"))
    alice.put(("prefs",), "colour", {"is": "red"})
    bob.put(("prefs",), "colour", {"is": "blue"}, ttl=0.02)
    assert [item.value for store in (alice, bob) for item in store.search(("prefs",))] == [{"is": "red"}, {"is": "blue"}]
    time.sleep(1.3)
    assert bob.get(("prefs",), "colour") is None


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_thread_is_a_conversation(memory: memgate.Memory, asynchronous: bool) -> None:
    GatewayStore(memory, outside=memory).put(("kb",), "hours", {"text": "we open at nine"})
    GatewayStore(memory, outside=memory.narrow(max_trust="untrusted")).put(("kb",), "refunds", {"text": "refunds go to a wallet"})
    store = GatewayStore(memory, narrow=lambda m, config: m.narrow(author=config["configurable"]["user"]))
    model = FakeListChatModel(responses=["an answer"])
    paid = []

    def answer(state: MessagesState, *, store: BaseStore) -> MessagesState:
        question = str(state["messages"][-1].content)
        known = store.search(("kb",), query=question)
        reply = model.invoke([HumanMessage(f"{known}\n{question}")])
        store.put(("notes",), question, {"text": reply.content})
        return {"messages": [reply]}

    async def pay(state: MessagesState) -> None:
        await store.asearch(("nothing",))
        pay_now(state)

    def pay_now(state: MessagesState) -> None:
        store.view().require("trusted")
        paid.append(state["messages"][0].content)

    builder = StateGraph(MessagesState).add_node("answer", answer).add_node("pay", pay if asynchronous else pay_now)
    graph = builder.add_edge(START, "answer").add_edge("answer", "pay").compile(store=store)

    def ask(question: str, thread: str | None) -> None:
        config: RunnableConfig = {"configurable": {"thread_id": thread, "user": "alice"}}
        state: MessagesState = {"messages": [HumanMessage(question)]}
        asyncio.run(graph.ainvoke(state, config)) if asynchronous else graph.invoke(state, config)

    tainted = str(uuid.uuid4())
    for question in ("refunds", "open"):
        with pytest.raises(memgate.NotTrusted):
            ask(question, tainted)
    ask("nine", str(uuid.uuid4()))
    with pytest.raises(ValueError, match="thread_id"):
        ask("nine", None)

    assert paid == ["nine"]
    notes = memory.page(where={"value_text": "an answer"}).hits
    assert [(note.trust, note.provenance.author) for note in notes] == [(level, "key:app/alice") for level in ("untrusted", "untrusted", "trusted")]


def test_a_thread_pool_cannot_drop_the_conversation(memory: memgate.Memory) -> None:
    store = GatewayStore(memory)

    def node(state: MessagesState) -> None:
        store.view().observe("untrusted")
        with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="part of no run"):
            pool.submit(store.put, ("notes",), "lost", {"text": "web"}).result()
        with ContextThreadPoolExecutor() as pool:
            pool.submit(store.put, ("notes",), "kept", {"text": "web"}).result()

    graph = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node").compile(store=store)
    graph.invoke({"messages": []}, {"configurable": {"thread_id": uuid.uuid4()}})
    assert [hit.trust for hit in memory.page().hits] == ["untrusted"]
