"""The answer with which a reply begins, as when it continues the cue "the answer is"."""

import re

from medbench_utils.extraction import context
from medbench_utils.extraction.choices import Choice, read_choice, read_non_option
from medbench_utils.extraction.options import Options
from medbench_utils.extraction.plain import Plain

_PREAMBLE = re.compile(
    r"(?:[-:>.…,] ?){0,3}(?:a: (?=\(?[a-z](?:[).:]|\Z)))?(?:(?:most )?likely |probably )?"
)
_PAUSE = re.compile(
    r"\Z|[\n.:,;!?<']| ?[-—(]| (?:because|since|as|given|due to|which)\b|です|입니다"
)
_FULL_STOP = re.compile(r"\Z|[\n.!?<']|,? (?:because|since|as|which)\b| \([^()\n]+\)\.?(?:\n|\Z)")
_YES_NO = ("yes", "no", "maybe")


def opening_choice(plain: Plain, options: Options) -> Choice | None:
    preamble = _PREAMBLE.match(plain.lower)
    choice = read_choice(plain, options, preamble.end()) if preamble else None
    choice = choice or read_choice(plain, options, 0)
    if not choice:
        return read_non_option(plain, options, 0)
    if not context.is_meant(plain, choice) or not _is_offered(plain, choice):
        return None
    if context.begins_review(plain, choice) or _is_speaker_label(plain, options, choice):
        return None
    return context.with_lines_below(plain, options, choice)


def _is_offered(plain: Plain, choice: Choice) -> bool:
    """Tell an answer from the subject of a sentence, as in "Metformin lowers glucose"."""
    name, rest = plain.lower[choice.start : choice.end], plain.after(choice.end)
    if not choice.lettered:
        return bool((_PAUSE if name in _YES_NO else _FULL_STOP).match(plain.lower, choice.end))
    if choice.fault or _PAUSE.match(plain.lower, choice.end):
        return True
    if rest.startswith((" is ", " would ", " can ", " may ", " could ", " might ")):
        has_text = choice.marked and len(name) > len("option (a)")
        return has_text and rest.startswith(" is ") and not context.SOUNDS_WRONG.search(rest)
    # "(B) a loop diuretic" rewords the option, and "B. Furosemide 40 mg" adds to it.
    return choice.marked and not name.startswith(("option", "choice"))


def _is_speaker_label(plain: Plain, options: Options, choice: Choice) -> bool:
    """After a prompt in Q and A form, "A: Let's see" is no vote for A unless it quotes A."""
    if not plain.text.startswith("A: ") or choice.end > 1:
        return False
    rest = plain.after(choice.end)
    words = [word for word in options.words.get("A", ()) if len(word) > 3]
    return 2 * sum(word in rest for word in words) <= len(words)
