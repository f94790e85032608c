"""Refresh the saved results: ``python -m resp.paper``, which ``make reproduce`` runs."""

import argparse
import itertools
import json
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from resp.datasets import load
from resp.errors import RespError
from resp.files.output import write_files
from resp.paper import grids, leak, protocol, provenance, tuning
from resp.paper.experiment import FITTING_CODE, Steps, kept, make_folder, run, to_csv
from resp.paper.facts import count_facts
from resp.paper.fitting import Recipe
from resp.paper.saved import STAGES


def retune(work: Path) -> None:
    """Repeat both searches, and replace the saved scores and settings together."""
    data = {name: load(name) for name in protocol.DATASETS}
    recipes = [
        Recipe(data[name], model, fold, search)
        for search in protocol.SEARCHES
        for name, model in itertools.product(data, grids.TREE_MODELS)
        for fold in protocol.searched_folds(search)
    ]
    make_folder(work / "steps")
    chosen: dict = {search: {name: {} for name in data} for search in protocol.SEARCHES}
    scores = []
    for recipe in tqdm(recipes, desc="tuning", unit="search"):
        scores.append(kept(work / "steps" / _step_name(recipe), partial(tuning.compare, recipe)))
        by_fold = chosen[recipe.search][recipe.data.name].setdefault(recipe.model, {})
        by_fold[str(recipe.fold)] = tuning.winner(scores[-1])
    files = {protocol.settings_file(search): _to_json(found) for search, found in chosen.items()}
    write_files({**files, protocol.RESULTS / "search-scores.csv": to_csv(pd.concat(scores))})


def _step_name(recipe: Recipe) -> str:
    code = provenance.code_digest(*FITTING_CODE, "paper/grids.py", "paper/tuning.py")
    key = provenance.digest([provenance.data_digest(recipe.data.name), provenance.versions(), code])
    return f"{recipe.data.name}-{recipe.model}-{recipe.fold}-{recipe.search}-{key}.csv"


def refresh(work: Path) -> None:
    """Run every trial, and replace the saved aggregates together."""
    manifest = {
        "versions": provenance.versions(),
        "fingerprints": {name: provenance.fingerprint(name) for name in protocol.DATASETS},
    }
    plan = list(itertools.product(reversed(protocol.FOLDS), protocol.DATASETS, protocol.MODELS))
    tables = run(plan, work, list(STAGES), progress=True)
    if leak.DATASET in protocol.DATASETS:
        steps, data = Steps(work / "steps", [leak.DATASET]), load(leak.DATASET)
        for study in tqdm(leak.STUDIES, desc="overfitting", unit="table"):
            tables[study.__name__] = steps.study(data, study)
    files = {protocol.RESULTS / f"{name}.csv": to_csv(table) for name, table in tables.items()}
    facts = {name: count_facts(name) for name in protocol.DATASETS}
    files[protocol.RESULTS / "facts.json"] = _to_json(facts)
    files[protocol.RESULTS / "manifest.json"] = _to_json(manifest)
    write_files(files)


def _to_json(value: dict) -> bytes:
    return (json.dumps(value, indent=1, sort_keys=True) + "\n").encode()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m resp.paper", description=refresh.__doc__)
    parser.add_argument("--tune", action="store_true", help="choose the settings again first")
    parser.add_argument(
        "--work", type=Path, default=Path("_build/reproduce"), help="folder for finished steps"
    )
    arguments = parser.parse_args()
    try:
        if arguments.tune:
            retune(arguments.work)
        refresh(arguments.work)
    except RespError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command to resume.")


if __name__ == "__main__":
    main()
