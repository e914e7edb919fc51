"""Multi-persona: three fixed characters debate, and a fourth decides."""

from medbench_utils.methods.base import Ask, Method, check_counts
from medbench_utils.methods.discussion import FRAME, Discussion, Said, together
from medbench_utils.types import Answer, Question

PERSONAS = {
    "physician": "an inventive physician, who looks for the explanation that others overlook",
    "professor": "a sceptical professor, who tests each claim and hunts for flaws",
    "researcher": "a clinical researcher, who asks what the evidence supports",
}
CHAIR = "the senior consultant, who makes the decision"
OPEN = "Give your own view, step by step."
REPLY = "Those were the last round's views. Say where they err, then give your view as it is now."
DECIDE = "Those are the final views. Weigh their arguments, not their number, and decide."


def multi_persona(*, rounds: int = 2) -> Method:
    check_counts("multi-persona", most=10, rounds=rounds)

    async def solve(question: Question, ask: Ask) -> Answer:
        talk = Discussion(question, ask)
        views: Said = {}
        for number in range(1, rounds + 1):
            replies = await together(
                talk.answer(f"{name}, round {number}", REPLY if views else OPEN, views, persona)
                for name, persona in PERSONAS.items()
            )
            views = dict(zip(PERSONAS, replies, strict=True))
        return talk.conclude(await talk.answer("chair", DECIDE, views, CHAIR), views)

    size = len(PERSONAS)
    prompts = FRAME | PERSONAS | {"chair": CHAIR, "open": OPEN, "reply": REPLY, "decide": DECIDE}
    calls, quotes = size * rounds + 1, size * size * (rounds - 1) + size
    return Method("multi-persona", solve, {"rounds": rounds}, prompts, {}, (calls, calls), quotes)
