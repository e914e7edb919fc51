"""Decides which questions and runs a viewer shows, and hands out one case at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from medbench_utils.errors import InputError
from medbench_utils.figures import model_colour
from medbench_utils.labels import Label, Target, run_hash
from medbench_utils.results import default_benchmark, load_results, questions_of
from medbench_utils.scoring import UNFINISHED, Verdict, score_record
from medbench_utils.store import Run, RunLike, find_runs, list_runs
from medbench_utils.store.finding import COMBINED
from medbench_utils.types import Benchmark, Question, Record, measures, with_tags
from medbench_utils.viewer.stored import Source, StoredRun

Cases = Any  # a DataFrame with `question_id`, one id, or several ids
Runs = RunLike | Iterable[RunLike] | None
BenchmarkLike = str | Path | Benchmark | None


@dataclass(frozen=True)
class Attempt:
    """One try of one run. `question` is what that run was asked, which a shortcut run alters."""

    source: Source
    run: Run
    question: Question
    record: Record
    verdict: Verdict
    name: str

    @property
    def outcome(self) -> str:
        if self.verdict.status in UNFINISHED:
            return "unfinished"
        return "right" if self.verdict.prediction == self.question.key else "wrong"

    @property
    def target(self) -> Target:
        return run_hash(self.run.name), self.record.question_id, self.record.repeat


class Collection:
    """The questions and runs of one family of benchmarks."""

    def __init__(self, cases: Cases, runs: Runs, benchmark: BenchmarkLike, extractor: str) -> None:
        ids = _ids_of(cases)
        self.extractor = extractor
        self.reasons = _reasons_of(cases)
        self._named = _benchmark_of(cases) if benchmark is None and runs is None else benchmark
        found = self._find_runs(_runs_of(cases) if runs is None else runs, ids)
        self.family = _one_family(found) if found else self.benchmark.family
        if isinstance(self._named, Benchmark):
            ids = [question.id for question in self._named] if ids is None else ids
        results = load_results(found, extractor=extractor, combine=True)
        in_runs = dict.fromkeys(results["question_id"].tolist())
        if ids is None:
            ids = list(in_runs) if found else [question.id for question in self.benchmark]
        elif elsewhere := [id_ for id_ in ids if id_ not in in_runs]:
            self.benchmark.select(elsewhere)  # names the ids that do not exist
        self.ids = ids
        self.results = results[results["question_id"].isin(ids)]
        self._found = found
        self.runs = _sources(self.results, found)
        self._places = {
            run_hash(part.run.name): name for name, each in self.runs.items() for part in each.parts
        } | {self.family: ""}

    def _find_runs(self, runs: Runs, ids: list[str] | None) -> list[Run]:
        if runs is None and self._named is None:
            self._named = _benchmark_with(ids)
        if isinstance(self._named, str) and list_runs(self._named):
            return find_runs(runs, self._named)
        if self._named is None:
            found = find_runs(runs)
            self._named = _one_family(found) if found else default_benchmark()
            return found
        # A subset that has no runs of its own is shown with the runs on its whole benchmark.
        self._named = self.benchmark
        found = find_runs(runs, self.benchmark.family)
        if found and (family := _one_family(found)) != self.benchmark.family:
            raise _mixed([self.benchmark.family, family])
        return found

    def place(self, label: Label) -> tuple[str, str, int] | None:
        """A label's run, id and repeat as in `results`, or None if its run is not shown here."""
        run = self._places.get(label.target[0])
        return None if run is None else (run, label.question_id, label.repeat)

    def widen(self) -> None:
        """Takes in the benchmark's questions that no run was asked. Call it before `facts`."""
        self.ids = list(dict.fromkeys([*(question.id for question in self.benchmark), *self.ids]))

    @cached_property
    def benchmark(self) -> Benchmark:
        """Loaded only when needed: runs hold their questions, so viewing them needs no data."""
        named = self._named
        return named if isinstance(named, Benchmark) else questions_of(str(named))

    @cached_property
    def _published(self) -> dict[str, Question]:
        try:
            return {question.id: question for question in self.benchmark}
        except InputError:
            return {}

    def question(self, id_: str) -> Question:
        """The question as published, unless only an altered copy of it can be had."""
        for source in self.runs.values():
            if not source.ablation and (question := source.question(id_)):
                return question
        copies = filter(None, (source.question(id_) for source in self.runs.values()))
        return self._published.get(id_) or next(copies)

    def attempts(self, id_: str) -> list[Attempt]:
        attempts = []
        for source in self.runs.values():
            tries = source.attempts(id_)
            for run, question, record in tries:
                name = source.label + (f" · try {record.repeat + 1}" if len(tries) > 1 else "")
                verdict = score_record(question, record, self.extractor)
                attempts.append(Attempt(source, run, question, record, verdict, name))
        return attempts

    @cached_property
    def tag_names(self) -> list[str]:
        """The columns of `facts` that have few enough values to filter and slice by."""
        counts = self.facts.drop(columns=["key", "length", "n_options"]).nunique()
        return [name for name, count in counts.items() if 1 < count <= 60]

    @cached_property
    def facts(self) -> pd.DataFrame:
        """A row per question, indexed by id: its key, measures and tags."""
        columns = list(self.results.columns)
        # The results end with each question's measures and tags.
        own = ["question_id", "key", *columns[columns.index("n_options") :]]
        plain = [name for name, source in self.runs.items() if not source.ablation]
        asked = self.results.loc[self.results["run"].isin(plain), own]
        asked = asked.drop_duplicates("question_id")
        others = map(self.question, sorted(set(self.ids) - set(asked["question_id"].tolist())))
        rows = [
            with_tags({"question_id": each.id, "key": each.key, **measures(each)}, each.tags)
            for each in others
        ]
        frame = pd.DataFrame([*asked.to_dict("records"), *rows])
        frame = frame.reindex(columns=list(dict.fromkeys([*own, *frame.columns])))
        return frame.set_index("question_id").reindex(self.ids)

    @cached_property
    def searchable(self) -> dict[str, str]:
        return {id_: f"{id_} {self.question(id_).text}".casefold() for id_ in self.ids}

    @cached_property
    def disputed(self) -> set[tuple[str, str, int]]:
        """Run, id and repeat of each reply that the default and official rules read differently."""
        index = ["run", "question_id", "repeat"]
        default, official = (
            load_results(self._found, extractor=name, combine=True).set_index(index)
            for name in ("default", "official")
        )
        letters = official["prediction"].reindex(default.index).fillna("")
        return set(default.index[default["prediction"].fillna("") != letters])


def _sources(results: pd.DataFrame, found: list[Run]) -> dict[str, Source]:
    by_name = {run.name: run for run in found}
    sources = {}
    for row in results.drop_duplicates("run").itertuples():
        names = [row.run] if row.run in by_name else row.run.split(COMBINED)
        parts = tuple(StoredRun(by_name[name]) for name in names)
        sources[row.run] = Source(row.run, row.label, model_colour(row.label), row.complete, parts)
    return sources


def _ids_of(cases: Cases) -> list[str] | None:
    if cases is None:
        return None
    if isinstance(cases, pd.DataFrame):
        cases = _column(cases, "question_id")
        if cases is None:
            raise InputError("The cases need a question_id column. Or give a list of ids.")
    items = [cases] if isinstance(cases, str | int | Question) else cases
    return list(
        dict.fromkeys(each.id if isinstance(each, Question) else str(each) for each in items)
    )


def _column(cases: Cases, name: str) -> list[Any] | None:
    """A column or an index level: a groupby or a pivot leaves the ids in the index."""
    if not isinstance(cases, pd.DataFrame) or name not in [*cases.columns, *cases.index.names]:
        return None
    return list(cases[name] if name in cases.columns else cases.index.get_level_values(name))


def _distinct(cases: Cases, name: str) -> list[str]:
    values = dict.fromkeys(_column(cases, name) or ())
    return [value for value in values if value and isinstance(value, str)]


def _runs_of(cases: Cases) -> list[str] | None:
    return _distinct(cases, "run") or None


def _benchmark_of(cases: Cases) -> BenchmarkLike:
    if isinstance(cases, Benchmark):
        return cases
    families = _distinct(cases, "family") or _distinct(cases, "benchmark")
    if len(families) > 1:
        raise _mixed(families)
    return families[0] if families else None


def _reasons_of(cases: Cases) -> dict[str, str]:
    """A `reason` column says why each case was picked, as in the list of suspect questions."""
    reasons: dict[str, dict[str, None]] = {}
    for id_, reason in zip(
        _column(cases, "question_id") or (), _column(cases, "reason") or (), strict=False
    ):
        if isinstance(reason, str):
            reasons.setdefault(str(id_), {})[reason] = None
    return {id_: "; ".join(each) for id_, each in reasons.items()}


def _benchmark_with(ids: list[str] | None) -> str:
    """With only ids to go by: the one family whose runs hold the first id, or else the usual."""
    if not ids:
        return default_benchmark()
    runs = [*list_runs(), *list_runs("demo")]
    holders: list[str] = []
    for run in runs:
        family = run.manifest["family"]
        if family not in holders and StoredRun(run).asked(ids[0]):
            holders.append(family)
    if len(holders) > 1:
        raise InputError(f"{' and '.join(holders)} each have an id {ids[0]!r}. Give benchmark=.")
    return holders[0] if holders else default_benchmark()


def _one_family(runs: list[Run]) -> str:
    families = list(dict.fromkeys(str(run.manifest["family"]) for run in runs))
    if len(families) > 1:
        raise _mixed(families)
    return families[0]


def _mixed(families: list[str]) -> InputError:
    return InputError(
        f"These are on different benchmarks ({', '.join(families[:5])}), and a viewer shows one. "
        "Keep one of them, for example with benchmark=."
    )
