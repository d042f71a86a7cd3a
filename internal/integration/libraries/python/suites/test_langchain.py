"""LangChain's standard tests of a vector store, on the server that chromadb's variables name."""
import os
from collections.abc import Generator

import pytest
from langchain_chroma import Chroma
from langchain_core.vectorstores import VectorStore
from langchain_tests.integration_tests import VectorStoreIntegrationTests


class TestChroma(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self) -> Generator[VectorStore, None, None]:
        store = Chroma("standard", self.get_embeddings(), host=os.environ["CHROMA_SERVER_HOST"], port=int(os.environ["CHROMA_SERVER_HTTP_PORT"]))
        yield store
        store.delete_collection()
