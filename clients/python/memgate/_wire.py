"""Turns calls into JSON and replies into values, for both clients."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypedDict, TypeVar

import httpx

from ._errors import Incomplete, NotTrusted, Refused, Unavailable
from ._types import Hit, Level, Metadata, Page, Provenance, Record, Ref, Source, Trust

T = TypeVar("T")
Json = dict[str, Any]


@dataclass(frozen=True)
class Call(Generic[T]):
    name: str
    body: Json | None
    read: Callable[[Json], T]
    parameters: dict[str, str] | None = None

    def answer(self, response: httpx.Response) -> T:
        kind = response.headers.get("content-type")
        if response.status_code == 200 and kind == "application/json":
            return self.read(response.json())
        if kind != "application/problem+json":
            raise Unavailable(f"{response.url} answered {response.status_code}, and not as the gateway does: check the URL")
        if response.is_client_error:
            raise Refused(response.status_code, response.json()["detail"])
        raise Unavailable(response.json()["detail"])


class Selection(TypedDict, total=False):
    min_trust: Level
    where: Metadata
    contains: str


class GetOptions(Selection, total=False):
    vectors: bool


class PageOptions(GetOptions, total=False):
    limit: int
    cursor: str | None
    newest_first: bool


class SearchOptions(GetOptions, total=False):
    limit: int
    per_author: int
    weighted: bool
    hybrid: bool
    min_score: float
    diversity: float


class RecordOptions(TypedDict, total=False):
    id: str
    metadata: Metadata
    vector: Sequence[float]
    trust: Level
    origin: str
    expires: datetime
    sources: Sequence[Hit | Source]


def _given(fields: Mapping[str, object]) -> Json:
    return {name: dict(v) if isinstance(v, Mapping) else v for name, v in fields.items() if v is not None}


def _floats(vector: Sequence[float] | None) -> list[float] | None:
    return None if vector is None else [float(x) for x in vector]  # numpy's are no JSON


def _ids(ids: Sequence[str]) -> list[str]:
    if isinstance(ids, str):
        raise TypeError(f"give a list of ids, such as [{ids!r}]")
    return list(ids)


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    # Python 3.10 reads neither a Z, nor a fraction that is not 3 or 6 digits long.
    whole = re.sub(r"\.(\d+)", lambda found: "." + found[1].ljust(6, "0"), text)
    return datetime.fromisoformat(whole.replace("Z", "+00:00"))


def _refs(refs: list[Json]) -> list[Ref]:
    return [Ref(ref["collection"], ref["id"]) for ref in refs]


def _hits(reply: Json) -> list[Hit]:
    return [_hit(h, h["provenance"]) for h in reply["hits"]]


def _hit(h: Json, p: Json) -> Hit:
    provenance = Provenance(
        collection=p["collection"],
        version=p["version"],
        label=p["label"],
        author=p["author"],
        author_tier=p.get("author_tier"),
        time=_time(p.get("time")),
        sources=_refs(p["sources"]),
        source_authors=p["source_authors"],
        quarantined_by=p["quarantined_by"],
        reason=p["reason"],
    )
    return Hit(
        id=h["id"],
        text=h["text"],
        metadata=h["metadata"],
        score=float(h["score"]),
        trust=h["trust"],
        origin=h["origin"],
        expires=_time(h.get("expires")),
        vector=_floats(h.get("vector")),
        provenance=provenance,
    )


def _source(s: Hit | Source) -> Json:
    if isinstance(s, Hit):
        s = Source(s.id, s.provenance.version, s.provenance.collection)
    if not isinstance(s, Source):
        raise TypeError("a source must be a Hit that was read, or a Source with its id and version")
    return _given(vars(s))


def _record(r: Record) -> Json:
    if r.expires is not None and not (isinstance(r.expires, datetime) and r.expires.tzinfo):
        raise ValueError("expires must be a datetime with a time zone, such as datetime.now(timezone.utc) + timedelta(days=1)")
    converted = {
        "vector": _floats(r.vector),
        "expires": r.expires and r.expires.isoformat(),
        "sources": [_source(s) for s in r.sources],
    }
    return _given(vars(r) | converted)


def put(records: Sequence[Record]) -> Call[list[str]]:
    return Call("put", {"records": [_record(r) for r in records]}, lambda reply: list(reply["ids"]))


def search(text: str | None, vector: Sequence[float] | None, options: SearchOptions) -> Call[list[Hit]]:
    def read(reply: Json) -> list[Hit]:
        if reply["incomplete"]:
            raise Incomplete(_hits(reply))
        return _hits(reply)

    return Call("search", _given({"text": text, "vector": _floats(vector), **options}), read)


def get(ids: Sequence[str], options: GetOptions) -> Call[list[Hit]]:
    return Call("get", _given({"ids": _ids(ids), **options}), _hits)


def page(options: PageOptions) -> Call[Page]:
    return Call("page", _given(options), lambda reply: Page(_hits(reply), reply.get("next")))


def count(options: Selection) -> Call[int]:
    return Call("count", _given(options), lambda reply: int(reply["count"]))


def update(id: str, metadata: Metadata) -> Call[None]:
    return Call("update", {"id": id, "metadata": dict(metadata)}, lambda _: None)


def delete(ids: Sequence[str] | None, where: Metadata | None, contains: str | None) -> Call[int]:
    body = _given({"ids": None if ids is None else _ids(ids), "where": where, "contains": contains})
    return Call("delete", body, lambda reply: int(reply["deleted"]))


def observe(level: Level) -> Call[None]:
    return Call("observe", {"trust": level}, lambda _: None)


def trust() -> Call[Trust]:
    return Call("trust", None, lambda reply: Trust(reply["trust"], _refs(reply["because"])))


def require(level: Level) -> Call[None]:
    def read(reply: Json) -> None:
        if reply["enough"] is not True:
            raise NotTrusted(level, trust().read(reply))

    return Call("trust", None, read, {"at_least": level})
