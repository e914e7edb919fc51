"""Puts questions to a model, concurrently and resumably."""

from medbench_utils.runner.evaluation import evaluate

__all__ = ["evaluate"]
