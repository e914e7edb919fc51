"""What a method is: a question without its key and a model in, an answer out."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from medbench_utils.types import Answer, Message, Question, Reply


class Ask(Protocol):
    """The model as a method sees it. A string is sent as one user turn with the question's images.

    `role` names the speaker in transcripts. `settings` override fields of `Request`.
    """

    async def __call__(
        self, messages: str | Sequence[Message], *, role: str = "", **settings: Any
    ) -> Reply: ...


Solve = Callable[[Question, Ask], Awaitable[Answer | Reply | str]]


@dataclass(frozen=True)
class Method:
    name: str
    solve: Solve
    parameters: Mapping[str, Any] = field(default_factory=dict)
    prompts: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # where they differ from `Request`'s
    # For estimates: the fewest and the most calls per question, and the most earlier replies or
    # examples that those calls quote between them.
    calls: tuple[int, int] = (1, 1)
    quotes: int = 0


def last_letter(question: Question) -> str:
    return list(question.options)[-1]
