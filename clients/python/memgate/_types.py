from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Level = Literal[
    "system",
    "repo-trusted",
    "owner",
    "self",
    "peer-trusted",
    "internal-authored",
    "trusted",
    "external",
    "unclassified",
    "untrusted",
]

Metadata = Mapping[str, Any]


@dataclass(frozen=True)
class Ref:
    """A record, in any collection."""

    collection: str
    id: str


@dataclass(frozen=True)
class Provenance:
    """What a record's stamp says, and why it ranks as it does."""

    collection: str
    version: str
    label: str
    author: str
    author_tier: Level | None
    time: datetime | None
    sources: list[Ref]
    source_authors: list[str]
    quarantined_by: list[str]
    reason: str


@dataclass(frozen=True)
class Hit:
    """A record that was read."""

    id: str
    text: str
    metadata: dict[str, Any]
    score: float
    trust: Level
    origin: str
    expires: datetime | None
    vector: list[float] | None
    provenance: Provenance


@dataclass(frozen=True)
class Source:
    """A version that a record was made from, for when its Hit is not at hand."""

    id: str
    version: str
    collection: str | None = None


@dataclass(frozen=True)
class Record:
    """What to write. It replaces the whole of any record with its id."""

    text: str
    id: str | None = None
    metadata: Metadata | None = None
    vector: Sequence[float] | None = None
    trust: Level | None = None
    origin: str | None = None
    expires: datetime | None = None
    sources: Sequence[Hit | Source] = ()


@dataclass(frozen=True)
class Page:
    """Some hits, and the cursor of the next page, if there is one."""

    hits: list[Hit]
    next: str | None


@dataclass(frozen=True)
class Trust:
    """How far a conversation can be trusted, and the records that set that."""

    level: Level
    because: list[Ref]
