"""Writes, reads poison and writes again, with MCP's Python client, at the URL that the argument names."""

import asyncio
import sys

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def call(url: str, tool: str, **arguments: str) -> str:
    """Connects for one call, as many hosts do."""
    async with (
        httpx.AsyncClient(headers={"Authorization": "Bearer bot"}) as http,
        streamable_http_client(url, http_client=http) as (reader, writer, _),
        ClientSession(reader, writer) as session,
    ):
        await session.initialize()
        result = await session.call_tool(tool, dict(arguments))
    assert not result.isError, result
    return str(result.structuredContent)


async def main(url: str) -> None:
    await call(url, "add_memory", text="before")
    found = await call(url, "query_raw_memories", query="poison")
    assert "untrusted" in found, found
    await call(url, "add_memory", text="after")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
