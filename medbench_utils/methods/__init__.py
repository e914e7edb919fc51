"""Ways of putting a question to a model."""

import inspect
from collections.abc import Callable
from typing import Any

from medbench_utils.errors import InputError
from medbench_utils.fingerprint import fingerprint
from medbench_utils.methods import basic
from medbench_utils.methods.base import Ask, Method, Solve
from medbench_utils.options import check_options

MethodLike = str | Method | Solve
METHODS: dict[str, Callable[..., Method]] = {
    "cot-two-turn": basic.cot_two_turn,
    "zero-shot": basic.zero_shot,
    "cot": basic.cot,
    "likelihood": basic.likelihood,
}
__all__ = ["METHODS", "Ask", "Method", "MethodLike", "load_method"]


def load_method(method: MethodLike, **options: Any) -> Method:
    """A method by its name, or from an `async def method(question, ask)` of your own."""
    if isinstance(method, str):
        if method not in METHODS:
            raise InputError(f"No method is named {method!r}. Use one of: {', '.join(METHODS)}.")
        check_options(method, METHODS[method], options)
        return METHODS[method](**options)
    if options:
        raise InputError(f"{', '.join(options)}: options apply only to a method given by name.")
    if isinstance(method, Method):
        return method
    if not inspect.iscoroutinefunction(method):
        raise InputError("A method of your own is an `async def method(question, ask)`.")
    name = getattr(method, "__name__", "own-method")
    return Method(name, method, {"function": fingerprint(method)})
