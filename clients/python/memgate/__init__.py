"""A client of memgate's gateway. The gateway makes every decision about trust."""

from ._client import AsyncMemory, Memory
from ._errors import Error, Incomplete, NotTrusted, Refused, Unavailable
from ._types import Hit, Level, Page, Provenance, Record, Ref, Source, Trust

__all__ = [
    "AsyncMemory",
    "Error",
    "Hit",
    "Incomplete",
    "Level",
    "Memory",
    "NotTrusted",
    "Page",
    "Provenance",
    "Record",
    "Ref",
    "Refused",
    "Source",
    "Trust",
    "Unavailable",
]
