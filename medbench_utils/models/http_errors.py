"""Decides what a provider's error means: try again, give up on the question, or stop the run."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from medbench_utils.errors import RequestError, SetupError, TransientError
from medbench_utils.types import Usage

FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|moderation", re.IGNORECASE)
TOO_MANY_IMAGES = re.compile(r"at most \d+ image|limit-mm-per-prompt|too many images", re.I)
TOO_LONG = re.compile(r"context (length|size|window)|maximum model length", re.IGNORECASE)
UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown (name|param|field)|unrecognized|extra_forbidden|deprecated",
    re.IGNORECASE,
)
UNBILLED = Usage(0, 0, 0, 0)  # a filtered request, which must not make a run's cost unknown
ADAPTABLE = ("max_tokens", "temperature", "seed")


def is_refusal(status: int, text: str) -> bool:
    """A provider's content filter answers with an error, but it is the model's verdict."""
    return status in (400, 403) and bool(FILTERED.search(text))


def rejected_setting(status: int, text: str, sent: Mapping[str, object]) -> str | None:
    """The setting that a reasoning model does not take, if the error names one that was sent."""
    if status not in (400, 422) or not UNSUPPORTED.search(text):
        return None
    return next((name for name in ADAPTABLE if name in sent and name in text), None)


def http_error(status: int, text: str, headers: Mapping[str, str], key_name: str) -> Exception:
    said = f"HTTP {status}: {' '.join(text.split())[:400]}"
    if status in (401, 403):
        return SetupError(f"{said}\nThe server refused the key. Check {key_name}.")
    if status == 402 or "insufficient_quota" in text:
        return SetupError(f"{said}\nThe account is out of credit. The same command resumes.")
    if status in (404, 405) or 300 <= status < 400:
        return SetupError(f"{said}\nCheck the model's name, and the base URL (most end in /v1).")
    if TOO_MANY_IMAGES.search(text):
        return RequestError(
            f"{said} No image is ever dropped: start vLLM with "
            """--limit-mm-per-prompt '{"image": 6}' and run the same command again."""
        )
    if status in (408, 409, 425, 429) or status >= 500:
        return TransientError(said, retry_after=retry_after(headers), throttled=status == 429)
    if status == 413:
        return RequestError(f"{said} Set the model option max_image_bytes to shrink images.")
    if TOO_LONG.search(text):
        return RequestError(f"{said} Give the server a longer context, or lower max_tokens.")
    return RequestError(said)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait. The header holds either seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
