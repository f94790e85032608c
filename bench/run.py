"""Run the benchmark and write bench/results.md, which the performance page includes.

With names of parts, as in ``run.py scores verdicts``, it runs those alone and prints their
figures. The page's table is written by a whole run only, so that its ratios are of one run.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

# Before NumPy loads, and inherited by every process that we start.
for variable in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def main() -> None:
    # Imported here, so that the timed processes do not load them along with this file.
    import boxes
    import cases
    import composed
    import families
    import serving
    import tables
    import targets
    import timing
    import waits
    from environments import HERE, WORK

    from resp.errors import RespError

    def run(name: str) -> dict[str, Any]:
        print(f"{name}: ", end="", flush=True)
        figures = parts[name]()
        (WORK / f"{name}.json").write_text(json.dumps(figures))
        print({key: value for key, value in figures.items() if not isinstance(value, list)})
        return figures

    def scores(data: str) -> dict[str, Any]:
        saved = WORK / f"peer-{data}.json"
        peer = json.loads(saved.read_text()) if saved.exists() else run(f"peer-{data}")
        return cases.scores(data, peer)

    parts: dict[str, Callable[[], dict[str, Any]]] = {}
    for data in tables.DATA:
        parts[f"peer-{data}"] = partial(cases.peer, data)
        parts[f"scores-{data}"] = partial(scores, data)
    parts |= {f"overhead-{kind}": partial(cases.overhead, kind) for kind in tables.TREES}
    parts |= {"verdicts": cases.verdicts, "scale": cases.scale}
    parts |= {f"veritas-{name}": partial(boxes.verdicts, name) for name in boxes.CASES}
    parts |= {f"ocean-{name}": partial(boxes.cheapest, name) for name in boxes.CASES}
    parts |= {f"one-{name}": partial(serving.one_applicant, name) for name in tables.ONE_BY_ONE}
    parts |= {"grown": boxes.grown_forest, "width": serving.width, "start-up": timing.start_up}
    parts |= {f"families-{data}": partial(families.compare, data) for data in tables.RAW}
    parts |= {f"composed-{data}": partial(composed.compare, data) for data in tables.RAW}
    parts |= {f"waits-{name}": partial(waits.compare, name) for name in waits.CASES}

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}, or a name's start")
    wanted = parser.parse_args().parts
    for start in wanted:
        if not any(name.startswith(start) for name in parts):
            parser.error(f"no part starts with {start!r}. The parts are: {', '.join(parts)}")

    WORK.mkdir(parents=True, exist_ok=True)
    timing.load_everything()
    try:
        figures = {name: run(name) for name in parts if name.startswith(tuple(wanted) or "")}
    except RespError as error:
        sys.exit(str(error))
    if not wanted:
        text = tables.render(figures)
        (HERE / "results.md").write_text(text, encoding="utf-8")
        print(f"\n{text}\n{targets.report(figures)}")


if __name__ == "__main__":
    main()
