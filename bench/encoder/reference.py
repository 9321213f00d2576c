"""Hugging Face's transformers as the reference for an encoder. support.ts runs it, with a job as JSON on stdin."""

import json
import sys
import time
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer


def aligned(encoding: Any, words: int) -> dict[str, list[int]]:
    lengths = [0] * words
    for word in encoding.word_ids():
        if word is not None:
            lengths[word] += 1
    return {"ids": encoding["input_ids"], "wordLengths": lengths}


def seconds_to_encode(model: Any, windows: list[list[int]], batch: int) -> float:
    """Windows of like length share a batch, so that little of it is padding."""
    ordered = sorted(windows, key=len)
    started = time.perf_counter()
    for first in range(0, len(ordered), batch):
        rows = [torch.tensor(ids) for ids in ordered[first : first + batch]]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=model.config.pad_token_id)
        model(input_ids=ids, attention_mask=None if batch == 1 else ids != model.config.pad_token_id)
    return time.perf_counter() - started


def main() -> None:
    job = json.load(sys.stdin)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    tokenizer = AutoTokenizer.from_pretrained(job["model"], add_prefix_space=True)
    model = AutoModel.from_pretrained(job["model"], dtype=torch.float32).eval()

    pieces = [aligned(tokenizer(words, is_split_into_words=True), len(words)) for words in job.get("align", [])]
    seconds = {}
    if "time" in job:
        with torch.inference_mode():
            seconds_to_encode(model, job["time"][:1], 1)
            seconds = {batch: seconds_to_encode(model, job["time"], batch) for batch in job["batches"]}

    states = {}
    for precision in job.get("precisions", []):
        model.to(getattr(torch, precision))
        for index, words in enumerate(job["encode"]):
            ids = tokenizer(words, is_split_into_words=True, return_tensors="pt")["input_ids"]
            for layer, state in enumerate(model(input_ids=ids, output_hidden_states=True).hidden_states):
                states[f"{precision}/{index}/{layer}"] = state[0].clone()
    save_file(states, job["statesFile"])
    json.dump({"pieces": pieces, "seconds": seconds, "version": torch.__version__}, sys.stdout)


if __name__ == "__main__":
    main()
