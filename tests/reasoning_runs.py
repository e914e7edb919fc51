"""A small run with steps, and a judge whose verdicts can be worked out by hand."""

import json
import re

import medbench_utils as mb

STEPS = {
    "q1": ("alpha rises", "beta falls"),
    "q2": ("gamma binds", "delta leaks", "epsilon clots", "zeta heals"),
    "q3": ("eta swells", "theta bleeds"),
    "q4": ("iota dilates", "kappa narrows"),
    "q5": ("lambda spreads", "mu recedes"),
}
REPLIES = {
    "q1": "alpha rises and beta falls. Answer: B",  # 2 of 2, wrong
    "q2": "Here gamma binds. Answer: A",  # 1 of 4, right
    "q3": "",  # empty
    "q4": None,  # the call fails
    "q5": "So lambda spreads. Answer: A",  # 1 of 2, right
}


def questions(steps=STEPS):
    made = [
        mb.Question(id_, f"Case {id_}?", {"A": "x", "B": "y"}, "A", (), {"domain": domain}, each)
        for (id_, each), domain in zip(steps.items(), "aabbb", strict=False)
    ]
    return mb.make_benchmark("own", made)


def make_run(replies=REPLIES, steps=STEPS, label="pupil"):
    def pupil(messages):
        reply = replies[re.search(r"Case (\w+)\?", messages[-1]["content"])[1]]
        if reply is None:
            raise RuntimeError("down")
        return reply

    return mb.evaluate(questions(steps), pupil, "cot", label=label, progress=False)


def quotation(prompt, name):
    return json.loads(re.search(rf"^{name}: (\".*\")$", prompt, re.MULTILINE)[1])


def verdict(supported):
    return json.dumps({"reason": "Compared <b>word</b> for word.", "supported": supported})


def literal(prompt):
    return verdict(quotation(prompt, "Step") in quotation(prompt, "Rationale"))


def literal_judge(messages):
    return literal(messages[0]["content"])
