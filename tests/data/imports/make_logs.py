"""Runs Inspect, lm-eval and evalscope on six demo questions against a scripted local server.

Usage, from an empty folder, with those tools installed: make_logs.py DEMO_TEST_JSONL TOOL
"""

import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": "hf", "LOCAL_API_KEY": "none"}
QUESTIONS = [json.loads(x) for x in Path(sys.argv[1]).read_text("utf-8").splitlines()[:6]]
FAIL_LAST = sys.argv[2] == "inspect"


def only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError("these logs are made offline")


def scripted(prompt):
    """Right on questions 1 to 3, wrong on 4 and 6, and cut off on 5."""
    number, row = next((n, q) for n, q in enumerate(QUESTIONS, 1) if q["question"] in prompt)
    wrong = next(letter for letter in row["options"] if letter != row["label"])
    text = row["options"][row["label"] if number <= 3 else wrong]
    letter = re.search(rf"(?m)^([A-J])[.)] {re.escape(text)}$", prompt)[1]
    if number == 5:
        return number, "Taking the findings in turn, the first", "length"
    return number, f"The findings point one way.\nANSWER: {letter}", "stop"


class Server(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = request["messages"][-1]["content"]
        number, text, stop = scripted(content if isinstance(content, str) else content[0]["text"])
        message = {"role": "assistant", "content": text}
        status, body = (
            200,
            {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": "scripted",
                "choices": [{"index": 0, "message": message, "finish_reason": stop}],
                "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
            },
        )
        if number == 6 and FAIL_LAST:
            status, body = 404, {"error": {"message": "scripted failure"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def inspect(url):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.scorer import choice
    from inspect_ai.solver import multiple_choice

    for name, log_format, epochs in (("plain", "json", 1), ("shuffled", "eval", 2)):
        samples = MemoryDataset(
            [
                Sample(q["question"], list(q["options"].values()), q["label"], id=q["id"])
                for q in QUESTIONS
            ]
        )
        if name == "shuffled":
            samples.shuffle_choices(seed=1)
        task = Task(samples, solver=multiple_choice(cot=True), scorer=choice(), name=name)
        settings = {"log_format": log_format, "epochs": epochs, "fail_on_error": False}
        eval(task, "openai-api/local/scripted", model_base_url=url, display="none", **settings)


def lm_eval(url):
    from lm_eval.__main__ import cli_evaluate

    rows = [
        {"id": q["id"], "question": q["question"], "label": q["label"]}
        | {"listed": "\n".join(f"{letter}. {text}" for letter, text in q["options"].items())}
        for q in QUESTIONS
    ]
    Path("six.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    common = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "six.jsonl"}},
        "test_split": "test",
        "doc_to_text": "Question: {{question}}\n{{listed}}\nAnswer:",
        "doc_to_target": "label",
    }
    patterns = {"strict": "ANSWER: ([A-J])", "first-capital": "([A-J])"}
    filters = [
        {
            "name": name,
            "filter": [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}],
        }
        for name, pattern in patterns.items()
    ]
    chat = f"model=scripted,base_url={url}/chat/completions,tokenizer_backend=none"
    tasks = {
        "demo_likelihood": (
            {"output_type": "multiple_choice", "doc_to_choice": list("ABCDEFGHIJ")},
            ["--model", "dummy"],
        ),
        "demo_generate": (
            {"output_type": "generate_until", "filter_list": filters},
            ["--model", "local-chat-completions", "--model_args", chat, "--apply_chat_template"],
        ),
    }
    Path("tasks").mkdir(exist_ok=True)
    for name, (task, flags) in tasks.items():
        metric = "acc" if "doc_to_choice" in task else "exact_match"
        task |= common | {"task": name, "metric_list": [{"metric": metric}]}
        Path(f"tasks/{name}.yaml").write_text(json.dumps(task), "utf-8")
        sys.argv[1:] = [*flags, "--tasks", name, "--include_path", "tasks", "--log_samples"]
        sys.argv += ["--output_path", name]
        cli_evaluate()


def evalscope(url):
    from evalscope import TaskConfig, run_task

    rows = [
        {"id": q["id"], "question": q["question"], **q["options"], "answer": q["label"]}
        for q in QUESTIONS
    ]
    Path("mcq").mkdir(exist_ok=True)
    Path("mcq/demo_val.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    template = "Answer with 'ANSWER: [LETTER]'.\n\n{question}\n\n{choices}"
    data = {"local_path": "mcq", "subset_list": ["demo"], "prompt_template": template}
    run_task(
        TaskConfig(
            model="scripted",
            api_url=url,
            eval_type="openai_api",
            datasets=["general_mcq"],
            dataset_args={"general_mcq": data},
        )
    )


sys.addaudithook(only_loopback)
server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
threading.Thread(target=server.serve_forever, daemon=True).start()
tools = {"inspect": inspect, "lm-eval": lm_eval, "evalscope": evalscope}
tools[sys.argv[2]](f"http://127.0.0.1:{server.server_port}/v1")
