"""Puts the demo set's runs into the workspace."""

import shutil

from medbench_utils import workspace
from medbench_utils.runner import evaluate
from medbench_utils.store import Run, list_runs
from medbench_utils.store.finding import recorded_demo_runs
from medbench_utils.store.run import MANIFEST
from medbench_utils.store.saving import locked


def run_demo() -> list[Run]:
    """Evaluates the two baselines, and copies in the recorded runs of three small local models."""
    for baseline in ("baseline:random", "baseline:longest"):
        evaluate("demo", baseline, progress=False)
    for run in recorded_demo_runs():
        target = workspace.runs_dir() / run.name
        with locked(target):
            # The manifest goes last: until it is there, the folder is no run.
            for file in sorted(run.path.iterdir(), key=lambda path: path.name == MANIFEST):
                if not (target / MANIFEST).exists():
                    target.mkdir(exist_ok=True)
                    shutil.copyfile(file, target / file.name)
    return list_runs("demo")
