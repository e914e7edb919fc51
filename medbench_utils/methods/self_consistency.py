"""Self-consistency: several sampled chains of thought, and a vote."""

from medbench_utils.methods.base import Ask, Method, check_counts
from medbench_utils.methods.discussion import FRAME, REASON, SAMPLING, Discussion, together
from medbench_utils.types import Answer, Question


def self_consistency(*, k: int = 5) -> Method:
    check_counts("self-consistency", k=k)
    roles = [f"sample {number}" for number in range(1, k + 1)]

    async def solve(question: Question, ask: Ask) -> Answer:
        talk = Discussion(question, ask)
        # The runner gives each copy of a request a seed of its own.
        samples = await together(talk.answer(role, REASON) for role in roles)
        return talk.vote(dict(zip(roles, samples, strict=True)))

    prompts = FRAME | {"sample": REASON}
    return Method("self-consistency", solve, {"k": k}, prompts, {"temperature": SAMPLING}, (k, k))
