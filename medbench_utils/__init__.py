"""Loaders, model access and scorers behind the medbench notebooks."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# The public names, by module. They load on first use, so importing the package costs nothing.
_PUBLIC = {
    "benchmarks": ["audit", "is_on_disk", "load_benchmark", "make_benchmark"],
    "demo": ["run_demo"],
    "report": ["build_report"],
    "errors": ["InputError"],
    "extraction": ["extract_answer"],
    "importers": ["import_results"],
    "labels": ["ERROR_TYPES", "export_labels", "label_agreement", "load_labels", "save_label"],
    "models": ["load_model"],
    "results": [
        "chance",
        "default_benchmark",
        "load_results",
        "questions_of",
        "shortlist",
        "summarise",
    ],
    "display": ["note", "show_figure", "show_gallery", "show_table"],
    "comparison": [
        "agreement",
        "calibration",
        "compare",
        "describe_pair",
        "extractor_differences",
        "leaderboard",
        "letter_bias",
        "reliability",
    ],
    "tables": [
        "calibration_table",
        "error_table",
        "extractor_table",
        "load_published",
        "pair_table",
        "score_table",
        "shortcut_table",
    ],
    "runner": ["describe_estimate", "estimate", "evaluate", "search_method"],
    "sweeps": ["estimate_sweep", "run_sweep"],
    "merging": ["merge_runs"],
    "failures": ["error_mix", "suspect_questions", "type_errors"],
    "shortcuts": ["flipped_cases", "run_shortcuts", "shortcut_effects"],
    "scoring": ["score_run"],
    "store": ["Run", "find_run", "list_runs", "rename_runs"],
    "types": ["Answer", "Benchmark", "Message", "Question", "Record", "Reply", "Usage"],
    "viewer": ["view_cases"],
    "workspace": ["can_quote"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
_SUBMODULES = [
    "construction",
    "figures",
    "leakage",
    "medagentsbench_paper",
    "medxpertqa_paper",
    "reasoning",
]
__all__ = sorted([*_HOMES, *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
