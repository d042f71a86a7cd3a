"""usage: with_headers.py URL COLLECTION"""

import sys

import chromadb
from chromadb.api.models.Collection import Collection


def collection_of(user: str) -> Collection:
    headers = {"Authorization": "Bearer app", "Memgate-Author": user, "Memgate-Scope": f"user={user}", "Memgate-Conversation": "1"}
    return chromadb.HttpClient(sys.argv[1], headers=headers).get_collection(sys.argv[2])


alice, bob = collection_of("alice"), collection_of("bob")
assert alice.query(query_embeddings=[1.0, 0.0])["ids"] == [["page"]]
alice.add(ids=["hers"], embeddings=[1.0, 0.0], documents=["alice's"])
bob.add(ids=["his"], embeddings=[1.0, 0.0], documents=["bob's"])
assert (alice.get()["ids"], bob.get()["ids"]) == (["page", "hers"], ["page", "his"])
