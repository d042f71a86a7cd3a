from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Generic, TypedDict, TypeVar
from urllib.parse import quote

import httpx

from . import _wire
from ._errors import Unavailable
from ._types import Hit, Level, Metadata, Page, Record, Trust

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")
Client = TypeVar("Client", httpx.Client, httpx.AsyncClient)

# A little longer than the gateway's own limit on a request.
_TIMEOUT = httpx.Timeout(65, connect=5)

_HEADERS = {
    "author": "Memgate-Author",
    "min_trust": "Memgate-Min-Trust",
    "max_trust": "Memgate-Max-Trust",
    "scope": "Memgate-Scope",
}


class Narrowing(TypedDict, total=False):
    author: str
    min_trust: Level
    max_trust: Level
    scope: Mapping[str, str]


class _View(Generic[Client]):
    _http: Client

    def __init__(self, url: str, token: str, collection: str, http: Client, owns_http: bool) -> None:
        self._url = f"{url.rstrip('/')}/v1/collections/{quote(collection, safe='')}/"
        self._headers = [("Authorization", f"Bearer {token.strip()}".encode())]
        self._http = http
        self._owns_http = owns_http
        self.scope: Mapping[str, str] = {}

    def narrow(self, **narrowing: Unpack[Narrowing]) -> Self:
        """Return a view for one end user, scope, floor or cap. It makes no request.

        Take the values from your own authentication, never from a model. What is set once cannot be changed.
        """
        view = self
        for name, given in narrowing.items():
            if name not in _HEADERS:
                raise TypeError(f"{name} is not one of {list(_HEADERS)}")
            if name == "scope" and isinstance(given, Mapping):
                for key, v in given.items():
                    view = view._with(_HEADERS[name], f"{_text(name, key)}={_text(name, v)}")
                    view.scope = {**view.scope, key: v}
            else:
                view = view._with(_HEADERS[name], _text(name, given))
        return view._copy()

    def conversation(self, name: str, **narrowing: Unpack[Narrowing]) -> Self:
        """Return a view in which all that is read is a source of all that is then written.

        The gateway keeps it under this name, so it outlasts any `with` block and this process.
        """
        return self.narrow(**narrowing)._with("Memgate-Conversation", _text("a conversation's name", name))

    def _copy(self) -> Self:
        view = copy.copy(self)
        view._owns_http = False
        return view

    def _with(self, header: str, text: str) -> Self:
        view = self._copy()
        if (header, text.encode()) in self._headers:
            return view
        if header != _HEADERS["scope"] and header in dict(self._headers):
            raise ValueError(f"this view has another {header} already: start from the Memory that it was made from")
        view._headers = [*self._headers, (header, text.encode())]
        return view

    def _request(self, call: _wire.Call[T]) -> httpx.Request:
        method = "GET" if call.body is None else "POST"
        headers = [(name.encode(), v) for name, v in self._headers]
        return self._http.build_request(method, self._url + call.name, json=call.body, params=call.parameters, headers=headers)

    def _unreachable(self, cause: httpx.TransportError) -> Unavailable:
        return Unavailable(f"the gateway did not answer at {self._url}: {type(cause).__name__}")


def _text(what: str, given: object) -> str:
    """Refuses what HTTP would trim or break. A None must never become a wider view."""
    if not isinstance(given, str) or not given or given != given.strip() or any(c < " " for c in given):
        raise ValueError(f"{what} must be a str that is not empty, with no control character and no space at its ends: {given!r}")
    return given


class Memory(_View[httpx.Client]):
    """One collection of a gateway. It is safe to share between threads. Give `http` for your own TLS or timeouts."""

    def __init__(self, url: str, token: str, collection: str = "memories", *, http: httpx.Client | None = None) -> None:
        super().__init__(url, token, collection, http or httpx.Client(timeout=_TIMEOUT), http is None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections that this object has made. On a view it does nothing."""
        if self._owns_http:
            self._http.close()

    def _send(self, call: _wire.Call[T]) -> T:
        try:
            return call.answer(self._http.send(self._request(call)))
        except httpx.TransportError as cause:
            raise self._unreachable(cause) from cause

    def put(self, text: str, **options: Unpack[_wire.RecordOptions]) -> str:
        """Store one record, and return its id."""
        return self.put_all([Record(text, **options)])[0]

    def search(
        self, text: str | None = None, *, vector: Sequence[float] | None = None, **options: Unpack[_wire.SearchOptions]
    ) -> list[Hit]:
        """Return the nearest records, nearest first. Raises Incomplete if it cannot be sure of them."""
        return self._send(_wire.search(text, vector, options))

    def get(self, ids: Sequence[str], **options: Unpack[_wire.GetOptions]) -> list[Hit]:
        """Return the records with these ids, less those that are missing or hidden."""
        return self._send(_wire.get(ids, options))

    def page(self, **options: Unpack[_wire.PageOptions]) -> Page:
        """Return some records, in the order in which they were last written."""
        return self._send(_wire.page(options))

    def count(self, **options: Unpack[_wire.Selection]) -> int:
        """Return how many records all the pages would have."""
        return self._send(_wire.count(options))

    def put_all(self, records: Sequence[Record]) -> list[str]:
        """Store records, or none if one is refused, and return their ids."""
        return self._send(_wire.put(records))

    def update(self, id: str, metadata: Metadata) -> None:
        """Set keys of a record's metadata, and remove those that are None."""
        self._send(_wire.update(id, metadata))

    def delete(
        self, ids: Sequence[str] | None = None, *, where: Metadata | None = None, contains: str | None = None
    ) -> int:
        """Delete the records that match all that is given, and return how many."""
        return self._send(_wire.delete(ids, where, contains))

    def observe(self, level: Level) -> None:
        """Tell the conversation of text that came from elsewhere, such as a web page."""
        self._send(_wire.observe(level))

    def trust(self) -> Trust:
        """Return how far the conversation can be trusted, and why."""
        return self._send(_wire.trust())

    def require(self, level: Level) -> None:
        """Raise NotTrusted unless the conversation is at this level or above. Call it before a risky tool."""
        self._send(_wire.require(level))


class AsyncMemory(_View[httpx.AsyncClient]):
    """Memory for asyncio."""

    def __init__(self, url: str, token: str, collection: str = "memories", *, http: httpx.AsyncClient | None = None) -> None:
        super().__init__(url, token, collection, http or httpx.AsyncClient(timeout=_TIMEOUT), http is None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections that this object has made. On a view it does nothing."""
        if self._owns_http:
            await self._http.aclose()

    async def _send(self, call: _wire.Call[T]) -> T:
        try:
            return call.answer(await self._http.send(self._request(call)))
        except httpx.TransportError as cause:
            raise self._unreachable(cause) from cause

    async def put(self, text: str, **options: Unpack[_wire.RecordOptions]) -> str:
        """Store one record, and return its id."""
        return (await self.put_all([Record(text, **options)]))[0]

    async def search(
        self, text: str | None = None, *, vector: Sequence[float] | None = None, **options: Unpack[_wire.SearchOptions]
    ) -> list[Hit]:
        """Return the nearest records, nearest first. Raises Incomplete if it cannot be sure of them."""
        return await self._send(_wire.search(text, vector, options))

    async def get(self, ids: Sequence[str], **options: Unpack[_wire.GetOptions]) -> list[Hit]:
        """Return the records with these ids, less those that are missing or hidden."""
        return await self._send(_wire.get(ids, options))

    async def page(self, **options: Unpack[_wire.PageOptions]) -> Page:
        """Return some records, in the order in which they were last written."""
        return await self._send(_wire.page(options))

    async def count(self, **options: Unpack[_wire.Selection]) -> int:
        """Return how many records all the pages would have."""
        return await self._send(_wire.count(options))

    async def put_all(self, records: Sequence[Record]) -> list[str]:
        """Store records, or none if one is refused, and return their ids."""
        return await self._send(_wire.put(records))

    async def update(self, id: str, metadata: Metadata) -> None:
        """Set keys of a record's metadata, and remove those that are None."""
        await self._send(_wire.update(id, metadata))

    async def delete(
        self, ids: Sequence[str] | None = None, *, where: Metadata | None = None, contains: str | None = None
    ) -> int:
        """Delete the records that match all that is given, and return how many."""
        return await self._send(_wire.delete(ids, where, contains))

    async def observe(self, level: Level) -> None:
        """Tell the conversation of text that came from elsewhere, such as a web page."""
        await self._send(_wire.observe(level))

    async def trust(self) -> Trust:
        """Return how far the conversation can be trusted, and why."""
        return await self._send(_wire.trust())

    async def require(self, level: Level) -> None:
        """Raise NotTrusted unless the conversation is at this level or above. Call it before a risky tool."""
        await self._send(_wire.require(level))
