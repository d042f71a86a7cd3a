"""Uses chromadb's two clients, of whichever version is first on the path, through each gateway that the arguments name as PORT:COLLECTION."""
import asyncio
import inspect
import sys
from typing import Any

import chromadb

HEADERS = {"Authorization": "Bearer bot"}


class ByLength(chromadb.EmbeddingFunction[chromadb.Documents]):
    def __init__(self, scale: float) -> None:
        self.scale = scale

    def __call__(self, input: chromadb.Documents) -> Any:
        return [[1.0, self.scale * len(text)] for text in input]

    @staticmethod
    def name() -> str:
        return "by-length"

    def get_config(self) -> dict[str, Any]:
        return {"scale": self.scale}

    @staticmethod
    def build_from_config(config: dict[str, Any]) -> "ByLength":
        return ByLength(config["scale"])


async def done(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def use(client: Any, name: str) -> None:
    configuration = {"hnsw": {"space": "l2"}, "embedding_function": ByLength(2)}
    await done(client.create_collection(name, metadata={"team": "support"}, configuration=configuration, embedding_function=None))
    notes = await done(client.get_collection(name))  # which has to learn the function from the gateway
    assert notes.metadata == {"team": "support"}, notes.metadata
    function = notes.configuration["embedding_function"]
    await done(notes.add(["long", "short"], function(["four", "a"]), documents=["four", "a"]))
    found = await done(notes.query(function(["to"]), where_document={"$not_contains": "x"}))
    assert (found["ids"], [round(d) for d in found["distances"][0]]) == ([["short", "long"]], [4, 16]), found
    await done(notes.modify(metadata={"team": "sales"}))
    if chromadb.__version__ != "1.0.0":
        await done(notes.modify(configuration={"hnsw": {"ef_search": 20}}))
        assert (await done(client.get_collection(name))).configuration["hnsw"]["ef_search"] == 20
    listed = {each.name: each.metadata for each in await done(client.list_collections())}
    assert listed[name] == {"team": "sales"}, listed
    assert (await done(notes.count()), (await done(notes.peek()))["ids"]) == (2, ["long", "short"])
    await done(client.delete_collection(name))
    assert await done(client.count_collections()) == len(listed) - 1


async def main() -> None:
    print(chromadb.__version__)
    for place in sys.argv[1:]:
        port, name = place.split(":")
        await use(chromadb.HttpClient("127.0.0.1", int(port), headers=HEADERS), f"{name}_plain")
        if chromadb.__version__ != "1.0.0":  # whose asynchronous client sends a configuration that Chroma refuses too
            await use(await chromadb.AsyncHttpClient("127.0.0.1", int(port), headers=HEADERS), f"{name}_async")


asyncio.run(main())
