"""Each peer pins other versions than ours, so it runs in an environment of its own."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xgboost

HERE = Path(__file__).parent
WORK = HERE.parent / "_build" / "bench"
RELEASE = "035b88e"
# The same as ours, so that a peer can load the models that we fitted.
SKLEARN = f"scikit-learn=={version('scikit-learn')}"
XGBOOST = f"xgboost{'' if sys.platform == 'darwin' else '-cpu'}=={xgboost.__version__}"
OCEAN_NEEDS = ["anytree", "gurobipy", "ortools==9.14.6206", "pandas", "pydantic", "python-sat"]
# For each peer, the arguments of each call of pip. OCEAN's own list would bring GPU libraries.
INSTALLS = {
    "reachml": [["reachml[cplex]==0.2.0a1", "scipy", SKLEARN]],
    "veritas": [["dtai-veritas==0.3.1", "pandas", SKLEARN, XGBOOST]],
    "ocean": [[*OCEAN_NEEDS, SKLEARN, XGBOOST], ["--no-deps", "oceanpy==2.0.7"]],
}


class NoPython(Exception):
    """A peer cannot run on this machine."""


def ask(peer: str, job: dict[str, Any]) -> dict[str, Any]:
    """Run a peer's script on a job, and return its answer."""
    return _run(_python_for(peer), f"time_{peer}.py", job, os.environ)


def ask_release(
    is_earlier: bool, job: dict[str, Any], variables: Mapping[str, str]
) -> dict[str, Any]:
    """Time a job with this checkout, or with the earlier release, which git unpacks."""
    source = HERE.parent / "src"
    if is_earlier:
        source = WORK / RELEASE / "src"
        if not source.exists():
            archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=HERE.parent)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(source.parent, filter="data")
    return _run(sys.executable, "time_steps.py", job, {**variables, "PYTHONPATH": str(source)})


def _run(python: Path | str, script: str, job: Any, variables: Mapping[str, str]) -> dict[str, Any]:
    job_path = WORK / "job.pickle"
    answer_path = WORK / "answer.json"
    job_path.write_bytes(pickle.dumps(job))
    command = [python, HERE / "peers" / script, job_path, answer_path]
    subprocess.run(command, check=True, env={**variables, "TQDM_DISABLE": "1"})
    return json.loads(answer_path.read_text())


def _python_for(peer: str) -> Path:
    """The interpreter of the peer's environment, which is made on first use."""
    home, wanted = WORK / peer, json.dumps(INSTALLS[peer])
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists() or ready.read_text() != wanted:
        base = _python_3_12() if peer == "ocean" else sys.executable
        subprocess.run([base, "-m", "venv", "--clear", home], check=True)
        for arguments in INSTALLS[peer]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        ready.write_text(wanted)
    return python


def _python_3_12() -> str:
    is_recent = "import sys; sys.exit(sys.version_info < (3, 12))"
    for python in filter(None, [sys.executable, *map(shutil.which, ("python3.12", "python3.13"))]):
        if not subprocess.run([python, "-c", is_recent], capture_output=True).returncode:
            return python
    raise NoPython("OCEAN needs Python 3.12, and there is no python3.12 on the PATH")
