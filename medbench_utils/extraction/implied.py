"""Answers that a reply gives without announcing them. Each rule is a function."""

import re
from collections.abc import Callable, Sequence

from medbench_utils.extraction.choices import SEVERAL, Choice, read_choice
from medbench_utils.extraction.context import is_rejected, is_supposed, with_lines_below
from medbench_utils.extraction.options import Options
from medbench_utils.extraction.plain import REACH, Plain

Rule = Callable[[Plain, Options, Sequence[Choice]], Choice | None]

_PREAMBLE = re.compile(r"(?:[-:>.…,] ?){0,3}(?:a: (?=\(?[a-z](?:[).:]|\Z)))?(?:(?:most )?likely |probably )?")
_OPENING_ENDS = re.compile(r"\Z|[\n.:,;!<]| ?[-—(]| (?:because|since|as|given|due to|which)\b|です|입니다")
_TEXT_OPENING_ENDS = re.compile(r"\Z|[\n.!<]|,? (?:because|since|as|which)\b")
_YES_NO = ("yes", "no", "maybe")
_LABELLED_LINE = re.compile(r"\n(?:- )?(?:[Oo]ption )?\(?([A-Z])(?:[):]|\. | -)")
_TURNS_TO_OTHERS = re.compile(
    r"\b(?:other|others|remaining|rest|why|explanation|rationale|reasoning|incorrect)\b[^\n]{0,60}\Z"
)

_BEST = (
    r"(?:most(?! (?:patients|cases|of|people)\b)|best|correct(?:ly)?|closest|least|likeliest|answer"
    r"|diagnosis|next step|of choice|preferred|exception|incorrect statement|false statement)"
)
_THEREFORE = (
    r"(?:therefore|thus|hence|so|in conclusion|conclusion|in summary|overall|consequently|finally"
    r"|based on|given (?:the|these|this|all)|among the|of the (?:\w+ )?(?:options|choices))"
)
_SAYS_BEST = re.compile(rf"\b{_BEST}\b")
_SAYS_THEREFORE = re.compile(rf"\b{_THEREFORE}\b")
_POINTS_AT_NEXT = re.compile(
    r"(?:\b(?:is|are|be|is to|be to|with|by|to|is that)(?: (?:most )?likely| probably)?(?: the| an?)?[ :]|:)"
    r"[ \n]?(?:- )?\Z"
)
_LEADS_TO_NEXT = re.compile(
    r"(?:\b(?:so|therefore|thus|hence|leaves|leaving|it's|it is|it must be|it should be|i mean|i meant"
    r"|make that|actually|wait|correction|i'd say|i would say|i think|i believe|going with|go with"
    r"|points? to|corresponds? to|matches|conclusion)(?: actually| probably| clearly)?[,:]?|[=-]>| :)[ \n]\Z"
)
_RUNNER_UP = re.compile(
    r"\b(?:second[ -](?:best|most|choice|option)|another (?:\w+ )?(?:option|choice|answer|possib\w+)"
    r"|also (?:be )?(?:possible|consider\w*)|alternatively|(?:an|best) alternative|distractor|tempting|runner-up|other than"
    r"|next (?:best|most likely) (?:answer|option|choice)|(?:other|remaining|wrong|incorrect) (?:answer|option|choice)s?"
    r"|(?:options|choices) are|less likely|differential|excluded?|ruled? out)\b[^,;]*\Z"
    r"|\b(?:let's|let us|let me|we need to|i will|we will|i'll|we'll)\b[^:]*(?<! is)(?<! be):\s(?:- )?\Z"
    r"|\b(?:options|choices)(?: provided| given)?:\s(?:- )?\Z"
)
_CLAUSE_ENDS = re.compile(r"\Z|[\n.,;:!<)]| ?[-—(]| (?:because|since|as|given|due to|which)\b")

_ASIDE = r"(?: \([^()\n]{1,80}\)|, [^,\n]{1,80},)?,?"
_SEEMS = r"(?: (?:which )?(?:is|are|would be|seems(?: to be)?|appears(?: to be)?|remains|as))?"
_SURELY = r"(?: (?:therefore|thus|clearly|indeed|likely|probably|actually|both))?"
_IS_THE_ANSWER = re.compile(
    rf"{_ASIDE}{_SEEMS}{_SURELY} (?:the|my) (?:(?:correct|right|best|final|most \w+) )?answer\b(?! (?:for|only|in)\b)"
)
_IS_PRAISED = re.compile(
    rf"{_ASIDE}{_SEEMS}{_SURELY} (?:(?:the )?(?:correct|right(?= |\.|\Z)(?! (?!answer|choice|option|one)))"
    r"|(?:the )?(?:best|closest)|(?:the )?most (?:likely|appropriate|\w+(?:ble|ent|ive|ate|al))|fits best"
    r"|the (?:\w+ )?(?:of choice|next step))\b"
    r"| ?(?:是正确|正确|が正解|ist richtig|es correct|est correct)"
)
_LINE_IS_PRAISED = re.compile(
    r"(?:[-—:(.] ?|\n)(?:correct|yes)(?:[.,;:!)\n]| -| answer|\Z)|[✅✓✔]"
    r"|\bthis (?:option |choice |statement )?is (?:correct|the (?:correct|right|best|most (?:likely|appropriate)))\b"
)
_DOUBTS = re.compile(r"\b(?:not|no|may|might|could|consider\w*|but|however|possib\w+|let's|cannot|first)\b|n't")


def opening(plain: Plain, options: Options) -> Choice | None:
    """The option with which a reply begins, as when it continues "the answer is"."""
    preamble = _PREAMBLE.match(plain.lower)
    choice = read_choice(plain, options, 0)
    if preamble and preamble.end():
        choice = read_choice(plain, options, preamble.end()) or choice
    if not choice or is_rejected(plain, choice) or is_supposed(plain, choice.start, choice.end):
        return None
    if not choice.lettered:
        is_yes_or_no = plain.lower[choice.start : choice.end] in _YES_NO
        ends = _OPENING_ENDS if is_yes_or_no else _TEXT_OPENING_ENDS
        return with_lines_below(plain, options, choice) if ends.match(plain.lower, choice.end) else None
    if _begins_review(plain, choice) or _is_speaker_label(plain, options, choice):
        return None
    rest = plain.after(choice.end)
    is_subject = not _OPENING_ENDS.match(plain.lower, choice.end) and choice.end - choice.start != 3
    if is_subject and choice.letter and (plain.text[choice.end - 1] != ")" or rest.startswith((" is ", " would "))):
        return None
    return with_lines_below(plain, options, choice)


def _begins_review(plain: Plain, choice: Choice) -> bool:
    """A reply that goes from A to B without turning to "the other options" has chosen nothing."""
    below = _LABELLED_LINE.search(plain.text, choice.end)
    if choice.letter != "A" or not below or below[1] != "B":
        return False
    return not _TURNS_TO_OTHERS.search(plain.lower, max(choice.end, below.start() - 80), below.start())


def _is_speaker_label(plain: Plain, options: Options, choice: Choice) -> bool:
    """After a prompt in Q and A form, "A: Let's see" is no vote for A."""
    if not plain.text.startswith("A: ") or choice.end > 1:
        return False
    rest = plain.after(choice.end)
    own = [word for word in options.words.get("A", ()) if len(word) > 3]
    return 2 * sum(word in rest for word in own) <= len(own)


def named_as_answer(plain: Plain, options: Options, choices: Sequence[Choice]) -> Choice | None:
    """ "(B) is the correct answer." """
    for choice in reversed(choices):
        if _IS_THE_ANSWER.match(plain.lower, choice.end) and _is_meant(plain, choice):
            return choice
    return None


def conclusion(plain: Plain, options: Options, choices: Sequence[Choice]) -> Choice | None:
    """The last "the most likely cause is (B)" or "so B". A letter outranks an option's text."""
    concluded = [choice for choice in choices if _is_concluded(plain, choice)]
    if not concluded:
        return None
    firm = [c for c in concluded if c.lettered or _SAYS_THEREFORE.search(plain.before(c.start))]
    return with_lines_below(plain, options, (firm or concluded)[-1])


def _is_concluded(plain: Plain, choice: Choice) -> bool:
    before = plain.before(choice.start)
    ends = _CLAUSE_ENDS.match(plain.lower, choice.end)
    if _LEADS_TO_NEXT.search(before[-40:]) and (choice.lettered or not plain.after(choice.end)):
        is_concluded = bool(ends)
    elif _POINTS_AT_NEXT.search(before[-40:]):
        is_concluded = bool(ends or choice.marked) and bool(
            _SAYS_BEST.search(before) or (choice.lettered and _SAYS_THEREFORE.search(before))
        )
    elif _IS_PRAISED.match(plain.lower, choice.end):
        is_concluded = bool(_SAYS_THEREFORE.search(before))
    else:
        is_concluded = (
            choice.marked
            and not plain.after(choice.end).strip(")")
            and bool(_SAYS_BEST.search(before) or _SAYS_THEREFORE.search(before))
        )
    return is_concluded and _is_meant(plain, choice) and (choice.lettered or not _in_review(plain, choice))


def _in_review(plain: Plain, choice: Choice) -> bool:
    line_start = plain.text.rfind("\n", max(0, choice.start - REACH), choice.start)
    return line_start >= 0 and bool(_LABELLED_LINE.match(plain.text, line_start))


def closing_line(plain: Plain, options: Options, choices: Sequence[Choice]) -> Choice | None:
    """An option alone on the last line, or in the last sentence, unless it ends a list."""
    if not choices:
        return None
    last = choices[-1]
    if plain.text[last.end :].strip(".)! ") or plain.before(last.start).rpartition("\n")[2].strip("- "):
        return None
    items = [c for c in choices[:-1] if plain.starts_line(c.start) and c.lettered == last.lettered]
    if items and last.letter and items[-1].letter and items[-1].letter < last.letter:
        reviewed = any(item.letter == last.letter for item in items)
        if not reviewed:
            return None
    begins_review = last.letter == "A" and plain.before(last.start).rstrip("-\n ").endswith(":")
    return last if _is_meant(plain, last) and not begins_review else None


def verdict(plain: Plain, options: Options, choices: Sequence[Choice]) -> Choice | None:
    """The one option that is called correct or best, as in a review of each option."""
    praised = [c for c in choices if _IS_PRAISED.match(plain.lower, c.end) and _is_meant(plain, c)]
    items = [c for c in choices if c.lettered and plain.starts_line(c.start)]
    ends = [item.start for item in items[1:]] + [len(plain.text)]
    for item, end in zip(items, ends, strict=False):
        if _LINE_IS_PRAISED.search(plain.lower, item.end, min(end, item.end + REACH)):
            praised.append(item)
    return _only_one([choice for choice in praised if choice.lettered] or praised)


def sole_mention(plain: Plain, options: Options, choices: Sequence[Choice]) -> Choice | None:
    """The one lettered option of a short reply that voices no doubt."""
    if len(plain.text) > REACH:
        return None
    meant = [choice for choice in choices if choice.marked and _is_meant(plain, choice)]
    only = _only_one(meant)
    if not only or only.fault:
        return only
    ends_sentence = not plain.after(only.end).strip(")")
    return only if ends_sentence and not _DOUBTS.search(plain.before(only.start)) else None


def _is_meant(plain: Plain, choice: Choice) -> bool:
    if is_rejected(plain, choice) or is_supposed(plain, choice.start, choice.end):
        return False
    return not _RUNNER_UP.search(plain.before(choice.start))


def _only_one(choices: Sequence[Choice]) -> Choice | None:
    if len({choice.letter for choice in choices}) > 1:
        return choices[-1]._replace(letter=None, fault=SEVERAL)
    return choices[-1] if choices else None


RULES: dict[str, Rule] = {
    "named-as-answer": named_as_answer,
    "closing-line": closing_line,
    "conclusion": conclusion,
    "verdict": verdict,
    "sole-mention": sole_mention,
}
