"""Judge from the words around an option's name whether the model means it."""

import re

from medbench_utils.extraction.choices import SEVERAL, Choice, read_one
from medbench_utils.extraction.options import Options
from medbench_utils.extraction.plain import REACH, Plain

_SUPPOSES = re.compile(
    r"(?:\A\W*|[:;(] ?|\b(?:however|but|and|that|only|whereas|though|note|conversely),? )"
    r"(?:if|unless|otherwise|suppose|(?:had|were) (?:the|she|he|it|this|there))\b"
)
_MUST_CHOOSE = re.compile(
    r"\b(?:even if|if (?:\w+ ){0,4}(?:forced|pressed|must|(?:had|have|has|need|were) to|choosing"
    r"|assume|consider|considering|interpret|focus)|if (?:the|this) question|if any)\b"
)
_SOMEONE_ELSE = re.compile(
    r"(?:\b(?:might|may|could|would|often|mistakenly|wrongly) (?:\w+ )?(?:think|assume|argue|believe)"
    r"|\b(?:some|many|others|students?) (?:\w+ )?(?:think|say|argue|claim|believe|choose|pick)"
    r"|\btempt(?:ing|ed) to|\bi (?:\w+ )?thought|\bat first(?: glance)?,?|\binitially,?"
    r"|(?:\bnot|n't|\bnever|\bcannot) (?:\w+ )?(?:think|believe|say|mean|sure|certain|conclude)"
    r"|\b(?:unlikely|doubt(?<!no doubt)) that|\be\.g\.,?|\bformat:?|\bfor example[,:]?)"
    r"(?:(?!\b(?:but|so|however)\b)[^,;]){0,40}\Z"
)
_IF_FOLLOWS = re.compile(r" (?:only )?if\b(?! (?:i|we|forced)\b)")
_ASKS = re.compile(r"\bwhether (?:or not )?(?:the )?(?:correct )?\Z")
_REJECTS_NEXT = re.compile(
    r"(?:\b(?:not|never|neither|nor|than|unlike|except|over|instead of|exclud\w+|eliminat\w+"
    r"|rul\w+ out|avoid\w*|reject\w*|against|without)|n't)(?: be| choose| pick| select)?"
    r"(?: an?| the)?:? \Z"
)
_WRONG = (
    r"(?:incorrect|wrong|false|unlikely|less|contraindicated|inappropriate|ruled out|excluded"
    r"|eliminated|tempting|a distractor|irrelevant|unnecessary|not|never|no)\b"
)
_REJECTS_LAST = re.compile(
    r"(?: \([^()]{1,60}\))?"
    rf"(?:,? (?:which )?(?:is|are|was|would|does|do|can|should|will|seems)(?: be)?(?: also| clearly)?"
    rf"(?:n't|not| {_WRONG})| ?[-—:(] ?(?:this is )?(?:incorrect|wrong|no[,.]|❌|✗))"
)
_SOUNDS_WRONG = re.compile(rf"\b{_WRONG}|n't\b|❌|✗")
_NEXT_LINE = re.compile(rf"[^\n]{{0,{REACH}}}\n(?:(?:[-+>]|and|or|\d\d?\.)[ \n])?")


def is_supposed(plain: Plain, start: int, end: int) -> bool:
    """True of "if she were pregnant, the answer is C" and "you might think the answer is C"."""
    before = plain.before(start)
    if _SUPPOSES.search(before) and not _MUST_CHOOSE.search(before):
        return True
    # A long name that ends in a question mark is an option that is itself a question.
    if plain.lower.startswith("?", end) and end - start < 40:
        return True
    lead = before[-80:]
    return bool(_IF_FOLLOWS.match(plain.lower, end) or _ASKS.search(lead) or _SOMEONE_ELSE.search(lead))


def is_rejected(plain: Plain, choice: Choice) -> bool:
    before = plain.lower[max(0, choice.start - 30) : choice.start]
    return bool(_REJECTS_NEXT.search(before) or _REJECTS_LAST.match(plain.lower, choice.end))


def with_lines_below(plain: Plain, options: Options, choice: Choice) -> Choice:
    """Make a choice that heads a list of options, one to a line, count as several."""
    if not choice.letter or not _is_item(plain, choice.start):
        return choice
    line = _NEXT_LINE.match(plain.lower, choice.end)
    below = read_one(plain, options, line.end()) if line else None
    if not below or not below.letter or below.letter == choice.letter:
        return choice
    remark = plain.after(below.end)
    stands_alone = not remark and not plain.after(choice.end)
    is_next_item = below.lettered and choice.lettered and remark[:1] not in tuple(" ,")
    is_next_item = is_next_item or (below.marked and remark.startswith((" -", " (")))
    if below.letter > choice.letter and (stands_alone or is_next_item):
        if stands_alone or plain.after(choice.end) or not _SOUNDS_WRONG.search(remark):
            return choice._replace(letter=None, end=below.end, fault=SEVERAL)
    return choice


def _is_item(plain: Plain, index: int) -> bool:
    return plain.starts_line(index) or bool(re.search(r"\n1\. \Z", plain.text[max(0, index - 4) : index]))
