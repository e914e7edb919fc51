"""`load_results()` on the imported MedicalAgentsBench runs, against parsing their source files.

python perf/results.py OUTPUT_FOLDER    # after `medbench import OUTPUT_FOLDER`
"""

import json
import shutil
import statistics
import sys
import time
from pathlib import Path

from medbench_utils import load_results, workspace


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def parse_sources():
    for path in Path(sys.argv[1]).rglob("*.json"):
        if not path.stem.endswith("-prob"):
            json.loads(path.read_bytes())


shutil.rmtree(workspace.runs_dir() / ".cache", ignore_errors=True)
first = seconds(load_results)
later, parsing = (
    statistics.median(seconds(job) for _ in range(3)) for job in (load_results, parse_sources)
)
results = load_results()
print(f"{results.run.nunique():,} runs, {len(results):,} rows")
print(f"first load {first:.1f} s, later {later:.2f} s")
print(f"parsing the sources {parsing:.2f} s, {parsing / later:.1f}x a later load")
