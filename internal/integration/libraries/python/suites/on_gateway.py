"""A pytest plugin that runs chromadb's own tests on a server that has no reset, with no model to download."""
import zlib
from collections.abc import Iterator, Sequence
from unittest.mock import patch

import numpy as np
import pytest
from chromadb.api.fastapi import FastAPI
from chromadb.api.types import DefaultEmbeddingFunction, Embeddings

DIMENSION = 384

# docs/gateway.md lists these too.
DIFFERENCES = {
    "test_modify": "the gateway cannot rename a collection",
    "test_query_id_filtering_e2e": "it wants a query that names a missing id to fail",
}


def embed(self: object, input: Sequence[str]) -> Embeddings:
    return [np.random.default_rng(zlib.crc32(text.encode())).random(DIMENSION, np.float32) for text in input]


def drop_all(server: FastAPI) -> bool:
    for collection in server.list_collections():
        server.delete_collection(collection.name)
    return True


@pytest.fixture(autouse=True, scope="session")
def stand_ins() -> Iterator[None]:
    with patch.object(FastAPI, "reset", drop_all), patch.object(DefaultEmbeddingFunction, "__call__", embed):
        yield


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """Keeps the tests that use a server, through the synchronous client."""

    def uses_server(test: pytest.Function) -> bool:
        params = test.callspec.params if hasattr(test, "callspec") else {}
        is_local = test.originalname == "test_persist_index_loading_params"  # which asks for a client, and makes its own
        return "integration" in (params.get("system"), params.get("system_http_server")) and not is_local

    items[:] = [test for test in items if uses_server(test) or test.path.name == "test_langchain.py"]
    for test in items:
        if reason := DIFFERENCES.get(test.originalname):
            test.add_marker(pytest.mark.xfail(reason=reason, strict=True))
