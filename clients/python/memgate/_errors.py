from __future__ import annotations

from ._types import Hit, Level, Trust


class Error(Exception):
    """Any error of this package's."""


class Refused(Error):
    """The gateway has refused the request, with an HTTP status from 400 to 499. Nothing has changed."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.status})"


class Unavailable(Error):
    """The gateway or its store has failed. Part of a write may be stored."""


class Incomplete(Error):
    """A search has found these hits, and nearer ones may exist."""

    def __init__(self, hits: list[Hit]) -> None:
        super().__init__(hits)
        self.hits = hits

    def __str__(self) -> str:
        return "the search is incomplete: narrow it, or use the hits that this error has"


class NotTrusted(Error):
    """The conversation has seen something below the level that was required."""

    def __init__(self, required: Level, trust: Trust) -> None:
        super().__init__(required, trust)
        self.required = required
        self.trust = trust

    def __str__(self) -> str:
        causes = [f"{ref.collection}/{ref.id}" for ref in self.trust.because]
        cause = f"it has read {causes}" if causes else "of text that came from elsewhere"
        return f"the conversation is {self.trust.level}, and not {self.required}, because {cause}"
