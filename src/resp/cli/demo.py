"""``resp demo``: write four input files, and run ``resp explain`` on them."""

import io
import os
import shlex
import subprocess
import tempfile
from argparse import Namespace
from importlib import resources
from pathlib import Path

import joblib

from resp import datasets
from resp.errors import DataError
from resp.files.output import table_bytes
from resp.teaching import lender
from resp.writing import write_files

_CREDIT = (
    "The applicants are the Statlog German credit data (Hofmann 1994, CC BY 4.0),\n"
    "with the labels as corrected by Groemping (2019)."
)


def run(args: Namespace) -> None:
    from resp.cli.arguments import parser  # which imports this module

    folder: Path = args.out
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file. Name a folder (--out).")
    # The job runs elsewhere first, so that every file can be compared with one that is there.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_files({scratch / file: data for file, data in _inputs().items()})
        job = parser().parse_args(_command(scratch))
        job.run(job)
        files = {folder / path.name: path.read_bytes() for path in sorted(scratch.iterdir())}
    for path, data in files.items():
        if path.exists() and path.read_bytes() != data:
            raise DataError(
                f"{path} differs from the demo's, and may hold your work. Nothing was written. "
                "Name another folder (--out)."
            )
    folder.mkdir(parents=True, exist_ok=True)
    write_files(files)

    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(
        f"{_CREDIT}\n\n"
        f"Open {folder / 'report.html'} or {folder / 'letters.html'} in a browser.\n"
        "The same results and notices are in results.csv and notices.csv.\n"
        "The other four files are a template for your own. This command repeats the job:\n\n"
        f"{join(['resp', *_command(folder)])}"
    )


def _inputs() -> dict[str, bytes]:
    applicants = datasets.load("german_readable").X.copy()
    applicants.insert(0, "id", [f"{number + 1:04d}" for number in range(len(applicants))])
    model = io.BytesIO()
    joblib.dump(lender.fit("logistic"), model)
    rules = resources.files("resp.datasets") / "bundled" / "german_readable.toml"
    return {
        "applicants.csv": table_bytes(applicants, ".csv"),
        "model.joblib": model.getvalue(),
        "actions.toml": rules.read_bytes(),
        "wording.toml": lender.WORDING_FILE.read_bytes(),
    }


def _command(folder: Path) -> list[str]:
    files = {
        "--model": "model.joblib",
        "--actions": "actions.toml",
        "--wording": "wording.toml",
        "--reference": "applicants.csv",
        "--out": "results.csv",
        "--report": "report.html",
        "--notices": "notices.csv",
        "--letters": "letters.html",
    }
    options = [word for option, name in files.items() for word in (option, str(folder / name))]
    settings = ["--id", "id", "--target", "1", "--by", "housing"]
    return ["explain", str(folder / "applicants.csv"), *settings, *options]
