"""Resumable grids of jobs, on local processes or a Dask cluster, and comparisons of classifiers."""

from cortex_sim.evaluation.jobs import Job, JobError, Outcome, grid
from cortex_sim.evaluation.metrics import Comparison, compare, mpce
from cortex_sim.evaluation.runner import run_jobs

__all__ = ["Comparison", "Job", "JobError", "Outcome", "compare", "grid", "mpce", "run_jobs"]
