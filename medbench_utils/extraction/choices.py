"""Read the name of an option at one place in a reply: a letter, a text, both, or a list."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medbench_utils.extraction.options import TOKEN, Options
from medbench_utils.extraction.plain import WORD, Plain

SEVERAL = "several-answers"
CONTRADICTION = "letter-contradicts-text"
NOT_AN_OPTION = "not-an-option"


class Choice(NamedTuple):
    """A place where options are named. It has a `letter`, or the `fault` that leaves it none."""

    letter: str | None
    start: int
    end: int
    lettered: bool = True
    marked: bool = False  # "(B)", "option B" or "B. Furosemide", which can be nothing else
    ambiguous: bool = False
    fault: str = ""


_OPTION_WORD = (
    r"(?i:(?:the )?(?:answer )?(?:options?|choices?|answer|letter|opci[oó]n|op[cç][aã]o|opzione"
    r"|alternativa|letra|r[eé]ponse|вариант):? |选项 ?|選項 ?)"
)
_LETTER = re.compile(
    rf"(?P<named>{_OPTION_WORD})?(?P<open>[(\['<]{{1,2}} ?)?(?P<letter>[A-Za-z])(?![{WORD}])"
    r"(?P<close>(?(open) ?[)\]'>]{1,2}|\)))?"
)
_LETTER_TO_TEXT = re.compile(r"(?:[.:,]|\.\)| ?[-—=])? ?[('\[]?")
_TEXT_TO_LETTER = re.compile(rf"\.? ?(?=[(\[])|(?:,| ?[-—]) ?(?:which is |i\.e\.,? )?|, or (?=opt)")
_NAMED_IN_BRACKETS = re.compile(rf"[(\[]{_OPTION_WORD}([A-Za-z])[)\]]")

# What makes the letter before it part of a term: E. coli, D-dimer, I'm, B cell, e.g., K+.
_TERM_GOES_ON = re.compile(
    rf"-(?![a-z]\b)[{WORD}]|'[a-z]|\.[a-z]\b|[+=]|/[a-z]{{2}}|&[a-z]| ?(?:型|细胞|細胞|超)"
    r"|\.? ?(?:coli|diff|difficile|pylori|influenzae|fragilis|cereus|anthracis|pertussis|jejuni"
    r"|albicans|botulinum|tetani|perfringens|trachomatis|diphtheriae|faecalis|faecium|histolytica"
    r"|burgdorferi|fumigatus|baumannii|neoformans|lamblia|vaginalis|henselae|ducreyi|pneumoniae"
    r"|aureus|capsulatum|granulosus|vermicularis|israelii|tularensis|immitis|psittaci)\b"
    r"| (?:cells?|lymphocytes?|waves?|dimer|reactive|peptide|proteins?|antigens?|through [a-z])\b"
)
_PUNCTUATION = re.compile(r"\Z| ?[^\w ]|[ ]?[\u3040-\ud7ff]")
_CLAUSE_WORD = re.compile(
    r" (?:because|since|as|which|but|is|are|was|porque|parce|car|weil|ist|est|es|perché)\b"
)
_LIST_WORD = re.compile(r" (?:and|or|nor|vs|versus|und|oder|et|ou|y|o)\b")
# These cannot follow the article A, but some can follow the pronoun I.
_VERB = re.compile(
    r" (?:would|should|could|might|may|will|can|must|has|does|seems|appears|remains|fits|matches"
    r"|describes|explains|represents|provides|offers|addresses|aligns|reflects|corresponds"
    r"|best (?:\w+s)|correctly|accurately|most (?:closely|accurately))\b"
)
_OTHER_WORD = re.compile(
    r" (?:given|due|based|for|with|in|on|here|so|if|when|while|whereas|though|although|not|over"
    r"|rather|instead|then|the|this|that|it|from|according|considering|being|only|at|after|after"
    r"|unless|despite|per|by|too|now|again|i)\b(?!-)"
)
_TEXT_ENDS = re.compile(
    r"\Z|[\n,;:!?)\]<'—|]|\.(?!\d)| [^\w+]|[\u3040-\ud7ff]| (?:given|due to|based on|rather than)\b"
)
_TEXT_STANDS_ALONE = re.compile(r"\Z|[\n.)\]<]|,? (?:because|since|as|which)\b| -|:")

_HEDGE = r"(?:(?:possibly|maybe|perhaps|also|alternatively|potentially|even|less likely),? )?"
_JOIN = re.compile(
    rf"(?P<either>,? \(?(?:or|and/or|vs\.?|versus|oder|ou|o) {_HEDGE}| ?(?:/|或者?|または) ?"
    r"|, (?:possibly|maybe|perhaps) )"
    rf"|,? (?:and|&|\+|as well as|plus|und|et|y) {_HEDGE}| ?[,;&+和与-] ?| (?=\(?[a-z]\))"
    r"| (?=[a-z](?:\Z|[\n.,]| [a-z]\b))"
)
_BOX = re.compile(r"\\boxed ?|(?:the )?answer is ")
_LATER_IN_LIST = re.compile(r"(?:[^\n.;]{1,100}?)(?=,? (?:and|or) (?:option )?\(?[a-z]\))")
_EXPLAINS = re.compile(r"\b(?:because|since|as|not|than|unlike|over|while|whereas|but|which)\b|\(?\b[a-z]\)")
_NEW_CLAUSE = re.compile(
    r"(?:(?:,|,? and|,? or) \(?[a-z]\)?){0,9}"
    r" (?:is|are|was|were|would|could|does|do|did|has|have|can|may|might|will|should|being)"
    r"(?:n't|not)?\b(?! (?:both |all |also |equally )?(?:be )?(?:correct|right|acceptable|the))"
)

# A bare letter in running text names an option only after one of these: not after "vitamin".
_INTRODUCES_LETTER = re.compile(
    r"(?:\A|[\n:;,—]|[.!?] | -|\A-|\n-|[是为为選选]|\b(?:is|be|it's|so|thus|hence|therefore|that|but"
    r"|and|or|either|both|not|choose|pick|select|with|think|believe|say|leaves|leaving|makes"
    r"|making|to|actually|likely|probably|only|mean|meant|wait)) ?\Z"
)
_TERM_BEGINS = re.compile(
    r"\b(?:vitamin|hepatitis|type|factor|troponin|protein|group|class|grade|stage|phase|lead|zone"
    r"|figure|image|panel|hemophilia|influenza|immunoglobulin|complex|nerve) \Z"
)


def read_choice(plain: Plain, options: Options, start: int) -> Choice | None:
    """What is named at exactly `start`. A list of different options is one faulty choice."""
    first = read_one(plain, options, start)
    if not first:
        return None
    last, differ = first, False
    for _ in options.letters:
        following = _next_in_list(plain, options, last)
        if not following:
            break
        last, differ = following, differ or following.letter != first.letter
    return first._replace(letter=None, end=last.end, fault=SEVERAL) if differ else first


def read_one(plain: Plain, options: Options, start: int) -> Choice | None:
    by_letter, by_text = _read_letter(plain, options, start), _read_text(plain, options, start)
    if by_letter and by_text:
        # The option "A and B" is longer than the letter A; the letter C is no shorter than "C".
        return by_text if by_text.end > by_letter.end or by_letter.fault else by_letter
    return by_letter or by_text


def find_choices(plain: Plain, options: Options, start: int, end: int) -> Iterator[Choice]:
    """Every place in running text that names an option, in order."""
    position = start
    for token in TOKEN.finditer(plain.lower, start, end):
        word, index = token[0], token.start()
        if index < position or not (len(word) == 1 or word in options.by_first_word):
            continue
        if len(word) == 1:
            index = _start_of_name(plain, index, position)
        choice = read_choice(plain, options, index)
        if choice and _is_a_name(plain, choice):
            position = choice.end
            yield choice


def _start_of_name(plain: Plain, letter_at: int, earliest: int) -> int:
    """Step back from the B of "option (B)" to where the name begins."""
    found = _NAME_BEGINS.search(plain.lower, max(earliest, letter_at - 20), letter_at)
    return found.start() if found else letter_at


_NAME_BEGINS = re.compile(rf"(?:\b{_OPTION_WORD})?[(\[]?\Z")


def _is_a_name(plain: Plain, choice: Choice) -> bool:
    lead = plain.lower[max(0, choice.start - 20) : choice.start]
    if choice.fault == NOT_AN_OPTION or (choice.lettered and _TERM_BEGINS.search(lead)):
        return False
    if not choice.lettered:
        return not lead.endswith("-")
    if plain.text[choice.start : choice.end].strip("().").islower() and choice.end - choice.start < 4:
        # "(a)" and "(i)" number the points of an argument.
        return choice.end + 1 >= len(plain.text) and bool(_INTRODUCES_LETTER.search(lead))
    return choice.marked or bool(_INTRODUCES_LETTER.search(lead))


def _read_letter(plain: Plain, options: Options, start: int) -> Choice | None:
    found = _LETTER.match(plain.text, start)
    if not found:
        return None
    letter, end = found["letter"].upper(), found.end()
    if not found["close"] and _TERM_GOES_ON.match(plain.lower, end):
        own = options.match(plain.lower, end + 1)
        if not (own and letter in own.letters and plain.text[end] == "-"):
            return None
    enclosed = bool(found["close"]) or plain.is_emphasised(*found.span("letter"))
    gap = _LETTER_TO_TEXT.match(plain.lower, end)
    text = options.match(plain.lower, gap.end(), letter) if gap else None
    is_word = not enclosed and letter in "AI" and gap is not None and gap[0] == " "
    if text and letter in text.letters and not (is_word and found["letter"].islower()):
        closes = gap is not None and gap[0].endswith("(") and plain.text.startswith(")", text.end)
        return Choice(letter, start, text.end + closes, marked=True)
    if not enclosed and not _can_follow_letter(plain, found):
        return None
    marked = enclosed or bool(found["named"])
    if letter not in options.letters:
        return Choice(None, start, end, marked=marked, fault=NOT_AN_OPTION)
    is_quoted = text and not is_word and _TEXT_STANDS_ALONE.match(plain.lower, text.end)
    if text and is_quoted and gap and text.end - gap.end() > (0 if enclosed else 1):
        return Choice(None, start, text.end, marked=True, fault=CONTRADICTION)
    ambiguous = not found["named"] and letter not in options.by_label.get(letter, letter)
    return Choice(letter, start, end, marked=marked, ambiguous=ambiguous)


def _can_follow_letter(plain: Plain, found: re.Match[str]) -> bool:
    """Tell "A because" from "A patient", and "I is" from "I think"."""
    letter, end, lower = found["letter"], found.end(), plain.lower
    if _CLAUSE_WORD.match(lower, end) or _LIST_WORD.match(lower, end):
        return True
    if letter in "ai":
        return bool(_PUNCTUATION.match(lower, end)) and not lower.startswith((" (", " <", " >"), end)
    if _PUNCTUATION.match(lower, end) or (found["named"] and found["named"].lower() != "answer: "):
        return True
    if letter in "AI":
        return letter == "A" and bool(_VERB.match(lower, end) or _AFTER_A.match(lower, end))
    is_capital = letter.isupper() and plain.text[end + 1 : end + 2].isupper()
    return is_capital or bool(_VERB.match(lower, end) or _OTHER_WORD.match(lower, end))


_AFTER_A = re.compile(r" (?:given (?:th\w+|h\w\w)|due to|based on|for|with|here|rather than|the|[b-z] [b-z])\b")


def _read_text(plain: Plain, options: Options, start: int) -> Choice | None:
    lower = plain.lower
    text = options.match(lower, start)
    if not text:
        return None
    end = text.end
    if label := _letter_after_text(plain, options, end):
        letter, end = label
        if letter in text.letters:
            return Choice(letter, start, end, marked=True)
        return Choice(None, start, end, marked=True, fault=CONTRADICTION)
    if not _ends_text(plain, options, end) or _is_list_number(plain, start, end):
        return None
    if len(text.letters) > 1:
        return Choice(None, start, end, lettered=False, fault=SEVERAL)
    if end - start == 1 and plain.text[start] in "aiAI" and lower.startswith(" ", end):
        return None
    return Choice(text.letters[0], start, end, lettered=False)


def _letter_after_text(plain: Plain, options: Options, end: int) -> tuple[str, int] | None:
    """The letter of "Furosemide (B)" or "Furosemide, option B", and where it ends."""
    gap = _TEXT_TO_LETTER.match(plain.lower, end)
    if not gap:
        return None
    if named := _NAMED_IN_BRACKETS.match(plain.text, gap.end()):
        return named[1].upper(), named.end()
    found = _LETTER.match(plain.text, gap.end())
    if not found or found["letter"] not in options.letters:
        return None
    if options.match(plain.lower, found.end() + 1) or _NEW_CLAUSE.match(plain.lower, found.end()) and "," in gap[0]:
        return None
    is_label = found["named"] or (found["close"] and "," not in gap[0] and "." not in gap[0])
    return (found["letter"], found.end()) if is_label else None


def _ends_text(plain: Plain, options: Options, end: int) -> bool:
    """The option "Insulin" is not named by "insulin resistance" or "insulin and dextrose"."""
    lower = plain.lower
    if _TEXT_ENDS.match(lower, end) or _CLAUSE_WORD.match(lower, end) or _VERB.match(lower, end):
        return True
    join = _JOIN.match(lower, end)
    return bool(join and options.match(lower, join.end()))


def _is_list_number(plain: Plain, start: int, end: int) -> bool:
    is_number = plain.text[start:end].isdigit()
    return is_number and plain.starts_line(start) and plain.text.startswith((". ", ") "), end)


def _next_in_list(plain: Plain, options: Options, last: Choice) -> Choice | None:
    lower = plain.lower
    join = _JOIN.match(lower, last.end)
    following = _read_after_join(plain, options, join)
    if not following and last.marked:
        # The first option's text may be reworded: "(D) the hepatitis shot and (F) ...".
        reworded = _LATER_IN_LIST.match(lower, last.end)
        if reworded and not _EXPLAINS.search(reworded[0]):
            join = _JOIN.match(lower, reworded.end())
            following = _read_after_join(plain, options, join)
    if not join or not following or following.fault == NOT_AN_OPTION:
        return None
    if not join["either"] and _NEW_CLAUSE.match(lower, following.end):
        return None
    return following


def _read_after_join(plain: Plain, options: Options, join: re.Match[str] | None) -> Choice | None:
    if not join:
        return None
    box = _BOX.match(plain.lower, join.end())
    return read_one(plain, options, box.end() if box else join.end())
