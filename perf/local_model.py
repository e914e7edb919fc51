"""`hf:` against a one-by-one `generate` loop on the same prompts: `python perf/local_model.py`."""

import os
import tempfile
import time

import transformers

import medbench_utils as mb

NAME, TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 64
questions = mb.load_benchmark("demo-text")[1:9]

with tempfile.TemporaryDirectory() as runs:
    os.environ["MEDBENCH_RUNS_DIR"] = runs
    model = mb.load_model(f"hf:{NAME}")
    mb.evaluate(questions[:1], model, "cot", max_tokens=1, progress=False)  # loads the weights
    started = time.perf_counter()
    run = mb.evaluate(questions, model, "cot", max_tokens=TOKENS, progress=False)
    batched = time.perf_counter() - started
    calls = [record.calls[0] for record in run.records()]

tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
plain = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
started, texts, generated = time.perf_counter(), [], 0
for call in calls:
    chat = [{"role": message.role, "content": message.text} for message in call.messages]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    output = plain.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)
    new = output[0, inputs["input_ids"].shape[1] :]
    texts.append(tokenizer.decode(new, skip_special_tokens=True))
    generated += len(new)
loop = generated / (time.perf_counter() - started)

ours = sum(call.reply.usage.output_tokens for call in calls) / batched
same = sum(text == call.reply.text for text, call in zip(texts, calls, strict=True))
print(f"hf: {ours:.1f} tokens/s, loop {loop:.1f} tokens/s: {ours / loop:.2f}x")
print(f"{same} of {len(calls)} replies are identical")
