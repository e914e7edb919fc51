"""The default extractor."""

import re
from collections.abc import Mapping

from medbench_utils.extraction.result import Extraction
from medbench_utils.extraction.thinking import locate_thinking

_BARE = re.compile(r"[\s*(]*([A-Z])(?:[.:)*]|\s*\Z)")
_STATED = re.compile(r"(?i:answer(?: is)?)[\s*:($]{1,12}([A-Z])\b(?! [a-z])")


def extract_answer(reply: str, options: Mapping[str, str]) -> Extraction:
    """Read which of `options` (letter to text) a reply chose."""
    parts = locate_thinking(reply)
    if parts.unclosed:
        return Extraction(None, "truncated", "unclosed-thinking")
    start = parts.visible[-1][0]
    if not reply[start:].strip():
        return Extraction(None, "empty", "empty")
    stated = list(_STATED.finditer(reply, start))
    found = stated[-1] if stated else _BARE.match(reply, start)
    if found and found[1] in options:
        return Extraction(found[1], "answered", "stated-answer", found.span(1))
    return Extraction(None, "unparsed", "no-answer")
