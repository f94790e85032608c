"""Time the steps of one job, with whichever resp is first on the path: ``SCRIPT JOB ANSWER``."""

import contextlib
import importlib
import json
import pickle
import sys
import time
import tracemalloc
import warnings
from pathlib import Path
from typing import Any

import resp
from resp import reports


def run(job: dict[str, Any], rows: Any) -> dict[str, float]:
    """CPU seconds. Each step gets a result of its own, so that it reuses no other's work."""
    figures = {}
    for step in job["steps"]:
        actions = resp.ActionSet.from_dict(job["actions"])
        start = time.process_time()
        result = resp.explain(job["model"], rows, actions, progress=False, **job["policy"])
        if step != "explain":
            start = time.process_time()
        if step == "regions":
            regions = result.regions(3)
            fixed = max(1, (result.status == "fixed").sum())
            figures["covered"] = sum(region.added for region in regions) / fixed
        elif step != "explain":
            getattr(reports, step)(result, reference=job["reference"])
        figures[step] = time.process_time() - start
    return figures


def main(job_path: str, answer_path: str) -> None:
    warnings.simplefilter("ignore")
    job = pickle.loads(Path(job_path).read_bytes())
    if job["warm"]:  # imports, and the compiled search, which the release always compiles
        with contextlib.suppress(ImportError):
            importlib.import_module("resp.compiled").SECONDS_AS_PYTHON = 0
        light = [step for step in job["steps"] if step in ("explain", "draft_notices")]
        run(job | {"steps": light}, job["rows"][: job["warm"]])
    figures = run(job, job["rows"])
    if job["traces_memory"]:
        tracemalloc.start()
        run(job, job["rows"])
        figures["megabytes"] = tracemalloc.get_traced_memory()[1] / 2**20
    Path(answer_path).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
