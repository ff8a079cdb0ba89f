"""What a local model's token costs, beside transformers' `generate`, and what 8 bits change.

OMP_NUM_THREADS=1 python -m benchmarks.local [MODEL]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks._timing import show
from guardrail_adapters.local import LocalModel
from guardrail_adapters.local._int8 import quantize

JOBS = [
    "downloads a page and lists its links",
    "reads a CSV file and plots one column",
    "serves a JSON API for a list of books",
    "resizes every image in a folder",
    "parses a YAML file of settings",
    "sends an email with an attachment",
    "stores users in SQLite",
    "shows a progress bar while it hashes files",
]
PROMPTS = [
    [{"role": "user", "content": f"Write a {language} program that {job}."}]
    for language in ("Python", "Rust", "JavaScript", "Ruby")
    for job in JOBS
]
MAX_TOKENS = 64


def ours(model, prompts):
    """The CPU seconds for each token of a reply, the reading of the prompts included."""
    started = time.process_time()
    with ThreadPoolExecutor(len(prompts)) as threads:
        calls = threads.map(lambda each: model(each, temperature=0, max_tokens=MAX_TOKENS), prompts)
        tokens = sum(each["usage"]["completion_tokens"] for each in calls)
    return (time.process_time() - started) / tokens


def theirs(model, tokenizer, prompts):
    """The same in one padded batch, and each prompt's tokens with those of its reply."""
    started = time.process_time()
    given = tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    written = model.generate(
        **given, do_sample=False, min_new_tokens=MAX_TOKENS, max_new_tokens=MAX_TOKENS
    )
    paddings = (given["attention_mask"] == 0).sum(1)
    texts = [row[padding:] for row, padding in zip(written, paddings, strict=True)]
    return (time.process_time() - started) / (MAX_TOKENS * len(prompts)), texts


def predictions(model, texts):
    kept = (model(each[None, :-1], logits_to_keep=MAX_TOKENS).logits[0] for each in texts)
    return torch.cat(list(kept)).log_softmax(-1)


def main(name="HuggingFaceTB/SmolLM2-360M-Instruct"):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    plain = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
    models = {each: LocalModel(name, device="cpu", precision=each) for each in ("full", "int8")}
    for prompts in (PROMPTS[:1], PROMPTS):
        baseline, texts = theirs(plain, tokenizer, prompts)
        for precision, model in models.items():
            work = f"A token, {len(prompts)} at once, `{precision}`"
            show(work, ours(model, prompts), baseline, against="`generate`")
    exact = predictions(plain, texts[::2])
    quantize(plain)
    rounded = predictions(plain, texts[::2])
    same = (exact.argmax(-1) == rounded.argmax(-1)).float().mean()
    divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
    print(f"\nIn 8 bits, {same:.1%} of {len(exact)} likeliest tokens stay. KL: {divergence:.4f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
