"""The tables and figures of the MedXpertQA paper (arXiv:2501.18362v3), with your runs in them."""

from medbench_utils.medxpertqa_paper.published import check_published
from medbench_utils.medxpertqa_paper.results_tables import (
    benchmarks_table,
    main_table,
    marks,
    tidy_table,
)
from medbench_utils.medxpertqa_paper.runs import load_runs
from medbench_utils.medxpertqa_paper.scores import all_cells, body_systems, in_table, key, shortened

__all__ = [
    "all_cells",
    "benchmarks_table",
    "body_systems",
    "check_published",
    "in_table",
    "key",
    "load_runs",
    "main_table",
    "marks",
    "shortened",
    "tidy_table",
]
