"""`medbench --help`, and `medbench demo` in an empty workspace: `python perf/startup.py`."""

import tempfile

from measuring import MEDBENCH, measure, median_of

print(f"{'--help':20}{median_of(7, lambda: measure([*MEDBENCH, '--help']))}")
with tempfile.TemporaryDirectory() as folder:
    cost = measure([*MEDBENCH, "demo"], folder, MEDBENCH_DATA_DIR="data", MEDBENCH_RUNS_DIR="runs")
print(f"{'demo':20}{cost}")
