"""Answers that a reply announces: "the answer is B", a box, a tag, a JSON field."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medbench_utils.extraction.choices import (
    NOT_AN_OPTION,
    SEVERAL,
    Choice,
    find_choices,
    read_choice,
)
from medbench_utils.extraction.context import is_rejected, is_supposed, with_lines_below
from medbench_utils.extraction.options import Options
from medbench_utils.extraction.plain import Plain


class Claim(NamedTuple):
    rule: str
    choice: Choice


_ADVERB = (
    r"(?:most likely|likely|probably|clearly|definitely|therefore|thus|indeed|actually|still|then"
    r"|really|simply|here|now|instead|obviously|certainly|again|either|both)"
)
_ABOUT = r"(?: (?:to|for|among|from|of|in|here|based|given|that|out)\b[^\n.:]{0,80}?)?"
_IS = rf"(?:,? {_ADVERB},?)? (?:is|are|remains|becomes|(?:must|should|will|has to|seems to|appears to) be)\b"
_BEST = r"(?:correct|right|best|final|closest|most (?:appropriate|likely|accurate|suitable))"
_FOREIGN_ANSWER = (
    r"(?:respuesta|resposta|réponse|antwort|risposta|antwoord|odpowiedź|cevap|jawaban(?:nya)?"
    r"|ответ|đáp án|الإجابة|उत्तर)"
)
_FOREIGN_IS = r"(?:es|é|est|ist|lautet|è|is|to|adalah|là|это|هي)"
_CUES = {
    "boxed": r"\\(?:boxed|fbox)|<\|begin of box\|>",
    "answer-tag": r"<(?:final ?)?(?:answer|response|choice|solution|result|output)>|\[answer\]",
    "stated-answer": "|".join(
        [
            rf"answers?(?: (?:choice|option|letter|idx|key))?(?:{_ABOUT}{_IS}|(?: \(\w+\))?'? ?[:=—]| -|\n)",
            rf"{_BEST} (?:option|choice|letter|response)(?:{_ABOUT}{_IS}|'? ?[:=])",
            r"(?:my|selected|chosen) (?:choice|pick|selection|option)(?: is\b|'? ?:)",
            r"(?:(?<![^\n])(?:choice|option|selection)|prediction|ans)(?:'? ?:|\.)",
            r"(?:i|we)(?:'d|'ll| would| will)? (?:choose|select|pick|go with|opt for)\b",
            r"(?:change|revise|correct|update|changing) my answer(?: from \(?[a-z]\)?)? to\b",
            rf"{_FOREIGN_ANSWER}(?: \w+){{0,3}}?(?: {_FOREIGN_IS}\b| ?[:—]| -)",
            r"(?:答案|正确选项|正確選項|答え|正解|回答|정답|답)(?:应该|應該|应)?(?:[是为為选はは은]| ?:)",
            r"(?:故|应|所以|因此)选择?|答案",
        ]
    ),
}
_RULES = list(_CUES)
_CUE = re.compile("(?<![a-z/])(?:" + "|".join(f"({cue})" for cue in _CUES.values()) + r")|(?=\\)(\\boxed)")
_NOT_THE_ANSWER = re.compile(
    r"\b(?:wrong|incorrect|other|another|alternative|tempting|common|possible|previous|initial"
    r"|original|earlier|first|second|next|runner-up|remaining|each|your|student's|distractor)"
    r"[ -](?:best |likely |most likely )?\Z|\b(?:second|next)[ -]\Z"
)
_FILLER = re.compile(
    rf"(?:[ \n:,=>—]|-(?!\d)|\.\.\.|…|✅|👉|\\boxed|{_ADVERB}\b|i (?:think|believe|would say)(?: that)?\b"
    r"|it(?: is|'s)\b|la (?=\(?[a-z]\b|opci|r[eé]p)|1\. (?=\(?[a-z]\))"
    r"|to (?:give|start|administer|prescribe|order|obtain|perform) (?!\()|)"
)
_NOT = re.compile(r"not ")
_BUT = re.compile(r"[,;.]? (?:but(?: rather)?|rather|it(?: is|'s))\b|[,;] ?")
_NONE = re.compile(
    r"(?:none|neither)(?: of (?:the (?:above|(?:\w+ )?(?:options|choices|answers))|these|them)\b"
    r"(?<!other options)(?<!other choices)|\.|\Z|\n)|not (?:listed|among|provided|given)\b"
    r"|all of the above|n/a\b"
)


def stated_claims(plain: Plain, options: Options) -> Iterator[Claim]:
    """Each announced answer that the model means, in order."""
    position = 0
    for cue in _CUE.finditer(plain.lower):
        start = cue.start()
        if start < position or _NOT_THE_ANSWER.search(plain.lower, max(0, start - 30), start):
            continue
        choice = read_after_cue(plain, options, cue.end()) or _in_same_sentence(plain, options, cue)
        if choice and not is_supposed(plain, start, choice.end):
            position = choice.end
            yield Claim(_RULES[((cue.lastindex or 1) - 1) % len(_RULES)], choice)


def read_after_cue(plain: Plain, options: Options, position: int) -> Choice | None:
    """The option named next, past words such as "most likely" and past "not B, but"."""
    lower = plain.lower
    for _ in range(12):
        if choice := read_choice(plain, options, position):
            if choice.fault != SEVERAL and plain.starts_line(position) and is_rejected(plain, choice):
                return None
            return with_lines_below(plain, options, choice)
        if none := _NONE.match(lower, position):
            return Choice(None, position, none.end(), lettered=False, fault=NOT_AN_OPTION)
        filler = _FILLER.match(lower, position) if not _NOT.match(lower, position) else _past_denial(plain, options, position)
        if not filler or filler.end() == position:
            return None
        position = filler.end()
    return None


def _past_denial(plain: Plain, options: Options, position: int) -> re.Match[str] | None:
    denied = read_choice(plain, options, position + len("not "))
    return _BUT.match(plain.lower, denied.end) if denied else None


def _in_same_sentence(plain: Plain, options: Options, cue: re.Match[str]) -> Choice | None:
    """The letter of "the answer is a loop diuretic (B)"."""
    rest = plain.after(cue.end())
    if not cue[0].endswith((" is", " be", "answer:")) or "answer" in rest.rpartition("(")[0] or not _HAS_LABEL.search(rest):
        return None
    named = [
        choice
        for choice in find_choices(plain, options, cue.end(), cue.end() + len(rest))
        if choice.marked
    ]
    if len(named) != 1 or _DENIES.search(plain.lower, cue.end(), named[0].start):
        return None
    return None if is_rejected(plain, named[0]) else named[0]


_HAS_LABEL = re.compile(r"\([a-z]\)|(?:option|choice) [a-z]\b")
_DENIES = re.compile(r"\b(?:not|unclear|unknown|uncertain|depends|because|since|although|while|but)\b|n't")
