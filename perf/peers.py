"""One job in a bare loop or in another harness: `peers.py TOOL URL QUESTIONS.jsonl CONCURRENCY`.

perf/runner.py starts it in an empty folder. It prints how many questions were scored.
"""

import json
import os
import sys
from pathlib import Path

TOOL, URL, FILE, CONCURRENCY = *sys.argv[1:4], int(sys.argv[4])
ROWS = [json.loads(line) for line in Path(FILE).read_bytes().splitlines()]
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": "hf", "LOCAL_API_KEY": "none"}


def stay_on_this_machine(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError("the benchmark is offline")


def listed(row):
    return "\n".join(f"{letter}. {text}" for letter, text in row["options"].items())


def bare():
    import asyncio

    import aiohttp

    async def main():
        queue, marks = iter(ROWS), []

        async def worker(session):
            for row in queue:
                messages = [{"role": "user", "content": f"{row['question']}\n{listed(row)}"}]
                body = {"model": "scripted", "messages": messages}
                async with session.post(f"{URL}/chat/completions", json=body) as response:
                    text = (await response.json())["choices"][0]["message"]["content"]
                marks.append(text.endswith(row["label"]))

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(worker(session) for _ in range(CONCURRENCY)))
        return len(marks)

    return asyncio.run(main())


def inspect():
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import choice
    from inspect_ai.solver import multiple_choice

    samples = [
        Sample(r["question"], [*r["options"].values()], r["label"], id=r["id"]) for r in ROWS
    ]
    task = Task(samples, solver=multiple_choice(cot=True), scorer=choice())
    model = {"model": "openai-api/local/scripted", "model_base_url": URL}
    (log,) = eval(task, **model, max_connections=CONCURRENCY, display="none")
    return log.results.completed_samples


def lm_eval():
    from lm_eval.__main__ import cli_evaluate

    rows = (
        json.dumps({"text": f"{r['question']}\n{listed(r)}", "label": r["label"]}) for r in ROWS
    )
    Path("rows.jsonl").write_text("\n".join(rows), "utf-8")
    reading = [
        {"function": "regex", "regex_pattern": "ANSWER: ([A-J])"},
        {"function": "take_first"},
    ]
    task = {
        "task": "job",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "rows.jsonl"}},
        "test_split": "test",
        "doc_to_text": "text",
        "doc_to_target": "label",
        "filter_list": [{"name": "letter", "filter": reading}],
        "metric_list": [{"metric": "exact_match"}],
    }
    Path("job.yaml").write_text(json.dumps(task), "utf-8")
    model = f"model=scripted,base_url={URL}/chat/completions,tokenizer_backend=none"
    sys.argv[1:] = ["--model", "local-chat-completions", "--apply_chat_template", "--tasks", "job"]
    sys.argv += ["--model_args", f"{model},num_concurrent={CONCURRENCY}", "--include_path", "."]
    sys.argv += ["--log_samples", "--output_path", "out"]
    cli_evaluate()
    return lines_in("out/*/samples_*.jsonl")


def evalscope():
    from evalscope import TaskConfig, run_task

    rows = (
        {"id": r["id"], "question": r["question"], "answer": r["label"]} | r["options"]
        for r in ROWS
    )
    Path("mcq").mkdir()
    Path("mcq/job_val.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    template = "Answer with 'ANSWER: [LETTER]'.\n\n{question}\n\n{choices}"
    data = {"local_path": "mcq", "subset_list": ["job"], "prompt_template": template}
    model = {"model": "scripted", "api_url": URL, "eval_type": "openai_api"}
    job = {"datasets": ["general_mcq"], "dataset_args": {"general_mcq": data}}
    run_task(TaskConfig(**model, **job, eval_batch_size=CONCURRENCY))
    return lines_in("outputs/*/reviews/*/*.jsonl")


def lines_in(pattern):
    return sum(len(path.read_bytes().splitlines()) for path in Path().glob(pattern))


if TOOL != "bare":  # the hook costs time, and the bare loop is the yardstick
    sys.addaudithook(stay_on_this_machine)
print({"bare": bare, "inspect": inspect, "lm-eval": lm_eval, "evalscope": evalscope}[TOOL]())
