"""Loaders, model access and scorers behind the medbench notebooks."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# The public names, by module. They load on first use, so importing the package costs nothing.
_PUBLIC = {
    "benchmarks": ["audit", "load_benchmark", "make_benchmark"],
    "errors": ["InputError"],
    "extraction": ["extract_answer"],
    "models": ["load_model"],
    "results": ["default_benchmark", "load_results", "summarise"],
    "runner": ["evaluate"],
    "scoring": ["score_run"],
    "store": ["Run", "find_run", "list_runs"],
    "types": ["Answer", "Benchmark", "Message", "Question", "Record", "Reply", "Usage"],
    "workspace": ["can_quote"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
