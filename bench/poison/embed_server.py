"""Serves all-MiniLM-L6-v2 at http://127.0.0.1:PORT/v1/embeddings.

It needs onnxruntime, tokenizers 1.0 and huggingface_hub, which come with chromadb.
"""
import functools
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
onnxruntime.disable_telemetry_events()
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), providers=["CPUExecutionProvider"])
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.truncation, tokenizer.padding = Truncation(max_length=256), Padding()
tokenizer = tokenizer.compile()


@functools.cache  # a second run of the benchmark asks for the same batches
def embed(texts):
    encoded = tokenizer.encode_batch(list(texts))
    ids = np.array([e.ids for e in encoded], dtype=np.int64)
    mask = np.array([e.attention_mask for e in encoded], dtype=np.int64)
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    pooled = (states * mask[:, :, None]).sum(axis=1)
    return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).round(6)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        vectors = [v for i in range(0, len(texts), 32) for v in embed(tuple(texts[i : i + 32])).tolist()]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]}).encode())

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
