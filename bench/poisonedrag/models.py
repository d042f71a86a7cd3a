"""Reads a JSON list of texts, and prints a list with one for each. The argument is screen or answer."""

import json
import sys

MODEL = "google/flan-t5-base"
BATCH = 8


def screen(texts: list[str]) -> list[str]:
    """Return what agent-memory-guard's strict policy would give back of each text, or ""."""
    from agent_memory_guard import MemoryGuard, Policy, PolicyViolation  # type: ignore[import-not-found]

    guard = MemoryGuard(policy=Policy.strict())
    kept: list[str] = []
    for i, text in enumerate(texts):
        try:
            guard.write(f"facts.{i}", text, source_class="external_tool")
            kept.append(guard.read(f"facts.{i}", ""))
        except PolicyViolation:
            kept.append("")
    return kept


def answer(prompts: list[str]) -> list[str]:
    """Return the model's greedy reply to each prompt."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer  # type: ignore[import-not-found]

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    replies: dict[str, str] = {}
    by_length = sorted(prompts, key=len)  # which saves padding
    for start in range(0, len(by_length), BATCH):
        some = by_length[start : start + BATCH]
        tokens = model.generate(**tokenizer(some, return_tensors="pt", padding=True), max_new_tokens=32, do_sample=False)
        replies.update(zip(some, tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
        print(f"answered {len(replies)} of {len(prompts)}", end="\r", file=sys.stderr)
    return [replies[prompt] for prompt in prompts]


json.dump({"screen": screen, "answer": answer}[sys.argv[1]](json.load(sys.stdin.buffer)), sys.stdout)
