"""What the rest of a run will cost, as a range, before any call is made."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from medbench_utils.methods import MethodLike
from medbench_utils.models import ModelLike
from medbench_utils.prices import call_cost
from medbench_utils.runner.evaluation import current_manifest
from medbench_utils.runner.planning import Plan, QuestionsLike, make_plan
from medbench_utils.scoring import totals
from medbench_utils.store import Run
from medbench_utils.store.run import run_path
from medbench_utils.types import Question, Usage

MEASURES = ("calls", "input_tokens", "output_tokens")
SMALLEST_PILOT = 10
# Low and high guesses. Tokenizers and image encoders differ, and none is at hand before the run.
CHARACTERS_PER_TOKEN, IMAGE_TOKENS, INSTRUCTION_TOKENS = (5, 2.5), (64, 2500), (10, 250)


def estimate(
    questions: QuestionsLike, model: ModelLike, method: MethodLike = "cot-two-turn", **options: Any
) -> dict[str, Any]:
    """Low and high `calls`, tokens and `cost` of what `evaluate` would still have to ask.

    After a pilot of ten answers the range comes from those, and is much narrower.
    """
    return estimate_plan(make_plan(questions, model, method, options))


def estimate_plan(plan: Plan) -> dict[str, Any]:
    path = run_path(plan.manifest)
    manifest = current_manifest(path, plan)
    done = [record for record in Run(path, manifest).records() if record.answer]
    answered = {(record.question_id, record.repeat) for record in done}
    repeats = range(plan.options.repeats)
    left = [q for q in plan.questions for repeat in repeats if (q.id, repeat) not in answered]
    used = [totals(record) | {"calls": len(record.calls)} for record in done]
    pilot = [each for each in used if None not in (each[name] for name in MEASURES)]
    from_pilot = len(pilot) >= SMALLEST_PILOT
    ranges = _from_pilot(pilot, len(left)) if from_pilot else _from_sizes(plan, left)
    usages = map(Usage, ranges["input_tokens"], ranges["output_tokens"])
    price = manifest.get("price")
    return {
        **{name: manifest[name] for name in ("model", "method", "benchmark")},
        "to_ask": len(left),
        "basis": f"a pilot of {len(pilot):,}" if from_pilot else "prompt sizes and max_tokens",
        **ranges,
        "cost": price and tuple(call_cost(usage, price) for usage in usages),
        "price": price,
    }


def _whole(low: float, high: float) -> tuple[int, int]:
    return max(math.floor(low), 0), math.ceil(high)


def _from_pilot(pilot: Sequence[Mapping[str, Any]], left: int) -> dict[str, tuple[int, int]]:
    """Three standard errors each way, since token counts are skewed and a pilot is no sample."""
    ranges = {}
    for name in MEASURES:
        values = [each[name] for each in pilot]
        total = statistics.fmean(values) * left
        margin = 3 * statistics.stdev(values) * math.sqrt(left + left * left / len(values))
        ranges[name] = _whole(total - margin, total + margin)
    return ranges


def _from_sizes(plan: Plan, left: Sequence[Question]) -> dict[str, tuple[int, int]]:
    """From the fewest calls with one-token replies, to the most calls with the longest replies."""
    fewest, most = plan.method.calls
    longest = plan.settings["max_tokens"]
    shortest_prompts, longest_prompts = (
        sum(
            len(q.text) / CHARACTERS_PER_TOKEN[end]
            + len(q.images) * IMAGE_TOKENS[end]
            + INSTRUCTION_TOKENS[end]
            for q in left
        )
        for end in (0, 1)
    )
    quoted = len(left) * plan.method.quotes * longest
    return {
        "calls": (fewest * len(left), most * len(left)),
        "input_tokens": _whole(fewest * shortest_prompts, most * longest_prompts + quoted),
        "output_tokens": (fewest * len(left), most * len(left) * longest),
    }


def describe_estimate(found: Mapping[str, Any]) -> str:
    def span(name: str, form: str = "{:,}") -> str:
        return " to ".join(dict.fromkeys(form.format(end) for end in found[name]))

    cost = (
        f"{span('cost', '${:,.2f}')} (prices: {found['price']['source']})" if found["cost"] else ""
    )
    return (
        f"Estimate for {found['to_ask']:,} open questions, from {found['basis']}: "
        f"{span('calls')} calls, {span('input_tokens')} input and {span('output_tokens')} output "
        f"tokens, {cost or 'price unknown'}."
    )
