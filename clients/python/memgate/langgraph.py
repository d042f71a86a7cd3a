"""LangGraph's long-term memory on the gateway. It needs the extra: pip install 'memgate[langgraph]'."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from itertools import islice
from typing import Any
from urllib.parse import quote

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
    get_text_at_path,
)

from ._client import Memory
from ._types import Hit, Record

# The metadata keys of an item's record.
_ITEM = "langgraph_item"  # its namespace, key and value, as JSON
_NAME = "langgraph_name"  # a hash of its namespace and key
_UNDER = "langgraph_under"  # every prefix of its namespace
_INDEXED = "langgraph_indexed"

_MAX_PAGE = 1000

_NO_RUN = (
    "this call is part of no run, so it would have no conversation: in a node, start threads with asyncio.to_thread or "
    "LangChain's ContextThreadPoolExecutor, and elsewhere use GatewayStore(memory, outside=memory)"
)


class GatewayStore(BaseStore):
    """A BaseStore in which each thread is a conversation.

    `narrow` is given the memory and a run's config, and returns the view for that run's user.
    `outside` is the view for calls that are part of no run. Without it they are errors.
    With `index`, this process embeds. Without it, a query goes to the gateway as text.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        narrow: Callable[[Memory, RunnableConfig], Memory] | None = None,
        outside: Memory | None = None,
        index: IndexConfig | None = None,
    ) -> None:
        if not isinstance(memory, Memory):
            raise TypeError("give GatewayStore a memgate.Memory, which serves asynchronous graphs too")
        self._outside = outside
        self._memory = memory
        self._narrow = narrow
        self._embeddings = ensure_embeddings(index["embed"]) if index else None
        self._fields = (index.get("fields") if index else None) or ["$"]

    def view(self) -> Memory:
        """Return the memory as the current run has it, for `require` and `observe`."""
        try:
            config = get_config()
        except RuntimeError:
            if self._outside is None:
                raise RuntimeError(_NO_RUN) from None
            return self._outside
        thread = config.get("configurable", {}).get("thread_id")
        if thread is None:
            raise ValueError("the run has no thread, so its reads would not reach its writes: give configurable.thread_id")
        memory = self._narrow(self._memory, config) if self._narrow else self._memory
        return memory.conversation(str(thread))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answer the reads, and then make the writes, of which the last for each item counts."""
        memory = self.view()
        results: list[Result] = []
        puts: dict[str, PutOp] = {}
        for op in ops:
            if isinstance(op, GetOp):
                results.append(_get(memory, op))
            elif isinstance(op, SearchOp):
                results.append(self._search(memory, op))
            elif isinstance(op, ListNamespacesOp):
                results.append(_namespaces(memory, op))
            else:
                puts[_id(memory, op)] = op
                results.append(None)
        self._write(memory, puts)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run batch in a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _write(self, memory: Memory, puts: dict[str, PutOp]) -> None:
        stored = {id: op for id, op in puts.items() if op.value is not None}
        indexed = [self._indexed_text(op) for op in stored.values()]
        texts = [text or _json(op.value) for text, op in zip(indexed, stored.values())]
        vectors = self._embeddings.embed_documents(texts) if self._embeddings and texts else None
        records = [
            Record(texts[i], id, _metadata(op, bool(indexed[i])), vectors[i] if vectors else None, expires=_expiry(op))
            for i, (id, op) in enumerate(stored.items())
        ]
        if records:
            memory.put_all(records)
        if gone := [id for id in puts if id not in stored]:
            memory.delete(gone)

    def _indexed_text(self, op: PutOp) -> str:
        paths = [] if op.index is False else self._fields if op.index is None else op.index
        return "\n".join(text for path in paths for text in get_text_at_path(op.value, path))

    def _search(self, memory: Memory, op: SearchOp) -> list[SearchItem]:
        tests = [{_UNDER: {"$contains": _json(op.namespace_prefix)}}, *_tests((), op.filter or {})]
        wanted = op.offset + op.limit
        found: list[tuple[Hit, float | None]] = []
        if op.query and op.limit > 0:
            vector = self._embeddings.embed_query(op.query) if self._embeddings else None
            hits = memory.search(op.query, vector=vector, limit=wanted, where={"$and": [*tests, {_INDEXED: True}]})
            found = [(hit, hit.score) for hit in hits]
            tests.append({_INDEXED: False})  # those fill what is left
        if len(found) < wanted and op.limit > 0:
            rest = wanted - len(found)
            found += [(hit, None) for hit in islice(_pages(memory, {"$and": tests}, rest), rest)]
        items = [(_item(hit), score) for hit, score in found[op.offset :]]
        return [SearchItem(i.namespace, i.key, i.value, i.created_at, i.updated_at, score) for i, score in items]


def _json(v: object) -> str:
    return json.dumps(v, sort_keys=True, ensure_ascii=False, allow_nan=False)


def _hash(*parts: object) -> str:
    return hashlib.sha256(_json(parts).encode()).hexdigest()[:32]


def _id(memory: Memory, op: GetOp | PutOp) -> str:
    return _hash(dict(memory.scope), op.namespace, op.key)  # all scopes share the ids


def _expiry(op: PutOp) -> datetime | None:
    return None if op.ttl is None else datetime.now(timezone.utc) + timedelta(minutes=op.ttl)


def _field(path: tuple[str, ...], as_json: bool) -> str:
    """Returns the metadata key for a part of a value. A dot would make it a path of the gateway's."""
    return ("json_" if as_json else "value_") + "/".join(quote(part, safe="") for part in path).replace(".", "%2E")


def _fields(path: tuple[str, ...], v: object) -> Iterator[tuple[str, object]]:
    """Yields the parts of a value that a filter can test."""
    if isinstance(v, Mapping):
        for key, inner in v.items():
            yield from _fields((*path, str(key)), inner)
    if isinstance(v, (str, int, float)):
        yield _field(path, False), v
    elif v is not None and path:
        yield _field(path, True), _hash(v)


def _metadata(op: PutOp, indexed: bool) -> dict[str, Any]:
    return {
        _ITEM: json.dumps([op.namespace, op.key, op.value], ensure_ascii=False),
        _NAME: _hash(op.namespace, op.key),
        _UNDER: [_json(op.namespace[:n]) for n in range(len(op.namespace) + 1)],
        _INDEXED: indexed,
        **dict(_fields((), op.value)),
    }


def _tests(path: tuple[str, ...], wanted: object) -> Iterator[dict[str, Any]]:
    """Yields LangGraph's filter as the gateway's."""
    if not isinstance(wanted, Mapping):
        yield _test(path, "$eq", wanted)
        return
    for key, inner in wanted.items():
        if path and key.startswith("$"):
            yield _test(path, key, inner)
        else:
            yield from _tests((*path, key), inner)


def _test(path: tuple[str, ...], operator: str, operand: object) -> dict[str, Any]:
    if operator not in ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte"):
        raise ValueError(f"a filter cannot have {operator}: use $eq, $ne, $gt, $gte, $lt or $lte")
    if operand is None:
        raise ValueError(f"a filter cannot compare {'.'.join(path)} with None: store a value that stands for it")
    if isinstance(operand, (str, int, float)):
        return {_field(path, False): {operator: operand}}
    return {_field(path, True): {operator: _hash(operand)}}


def _pages(memory: Memory, where: Mapping[str, Any], size: int = _MAX_PAGE) -> Iterator[Hit]:
    cursor = None
    while True:
        page = memory.page(where=where, limit=min(size, _MAX_PAGE), cursor=cursor)
        yield from page.hits
        if (cursor := page.next) is None:
            return


def _item(hit: Hit) -> Item:
    namespace, key, value = json.loads(hit.metadata[_ITEM])
    time = hit.provenance.time or datetime.fromtimestamp(0, timezone.utc)
    return Item(value=value, key=key, namespace=tuple(namespace), created_at=time, updated_at=time)


def _get(memory: Memory, op: GetOp) -> Item | None:
    """Returns the scope's own item, or else one that is shared with it."""
    hits = memory.get([_id(memory, op)]) or memory.page(where={_NAME: _hash(op.namespace, op.key)}, limit=1, newest_first=True).hits
    return _item(hits[0]) if hits else None


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    n = len(condition.path)
    part = namespace[:n] if condition.match_type == "prefix" else namespace[len(namespace) - n :]
    return len(namespace) >= n and all(wanted in ("*", label) for wanted, label in zip(condition.path, part))


def _namespaces(memory: Memory, op: ListNamespacesOp) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    prefix = next((tuple(c.path) for c in conditions if c.match_type == "prefix"), ())
    prefix = prefix[: prefix.index("*")] if "*" in prefix else prefix
    found = {_item(hit).namespace for hit in _pages(memory, {_UNDER: {"$contains": _json(prefix)}})}
    matching = {namespace[: op.max_depth] for namespace in found if all(_matches(namespace, c) for c in conditions)}
    return sorted(matching)[op.offset : op.offset + op.limit]
