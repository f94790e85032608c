"""What a run used, so that its notices can be traced to one model and one action set."""

import copy
import hashlib
import platform
import sys
import types
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from resp.frames import plain
from resp.models.adapters import adapter_for
from resp.models.parts import all_parts
from resp.reports.phrases import Phrases
from resp.result import Result

# These record where a model was saved or how it was run, not what it predicts.
_INCIDENTAL = {"_sklearn_version", "n_jobs", "verbose"}


def run_record(result: Result) -> dict[str, Any]:
    """Describe the run behind a result, in values that JSON can hold.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.

    Returns
    -------
    dict
        ``model``, ``action_set`` and ``table`` (fingerprints), ``target``, ``threshold``,
        ``min_points``, ``require``, ``side_effects``, ``seed``, ``rows``, the ``version`` of this
        package, and those of Python and the model's ``libraries``.
    """
    result._check_model()
    return {
        "model": model_fingerprint(result.model),
        "action_set": result.actions.fingerprint(),
        "table": table_fingerprint(result.X),
        "target": np.asarray(result.target).item(),
        "threshold": None if result.threshold is None else float(result.threshold),
        "min_points": None if result.min_points is None else float(result.min_points),
        "require": copy.deepcopy(result.require),
        "side_effects": result.side_effects,
        "seed": int(result.seed),
        "rows": len(result.X),
        "version": metadata.version("resp-book"),
        "libraries": _library_versions(result.model),
    }


def table_fingerprint(table: pd.DataFrame, labelled: bool = True) -> str:
    """A SHA-256 of a table's cells and labels, whatever the order of its rows and columns."""
    names = sorted(table.columns, key=str)
    objects = table.columns[table.dtypes == np.dtype(object)]
    cells = table[names].astype(dict.fromkeys(objects, str))  # a list in a cell has no hash
    rows = pd.util.hash_pandas_object(cells, index=labelled).to_numpy()
    return model_fingerprint([names, np.sort(rows)])


def _library_versions(model: Any) -> dict[str, str]:
    classes = (kind for part in all_parts(model) for kind in type(part).__mro__)
    names = {"numpy", "pandas", "sklearn", *(kind.__module__.partition(".")[0] for kind in classes)}
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in sorted(names)}
    known = {name: str(version) for name, version in versions.items() if version}
    return {"python": platform.python_version()} | known


def policy_in_words(result: Result, phrases: Phrases) -> str:
    """Who is approved: the model's cut-off, and the knock-out rules."""
    rules = "; ".join(phrases.condition(rule.condition) for rule in result.classifier.knock_outs)
    also = f" They must also meet each knock-out rule: {rules}." if rules else ""
    return _cut_off_in_words(result, phrases.wording.outcome) + also


def _cut_off_in_words(result: Result, outcome: str | None) -> str:
    """``outcome`` says what the target stands for, such as "repayment"."""
    if result.min_points is not None:
        points = f"{float(result.min_points):,.15g} point{'s' * (result.min_points != 1)}"
        return f"An applicant is approved when the model gives {points} or more."
    label = f"its label {np.asarray(result.target).item()!r}"
    if not result.classifier.target_is_stated:
        label += ", as no target was stated"
    good = f"{outcome} ({label})" if outcome else f"the good outcome ({label})"
    if result.threshold is None:
        return f"An applicant is approved when the model predicts {good}."
    least, most = (f"{100 * share:.10g}%" for share in (result.threshold, 1 - result.threshold))
    return (
        f"An applicant is approved when the model puts the chance of {good} at {least} or more, "
        f"which is a risk of at most {most}."
    )


def model_fingerprint(model: Any) -> str:
    """Hash what a model has learnt, or a function's code and the values that it refers to.

    The fingerprint is the same in every process, and after the model is saved and loaded.
    Another version of Python or of the model's library may change it.

    Parameters
    ----------
    model : classifier or function

    Returns
    -------
    str
        A SHA-256 digest in hexadecimal.
    """
    digest = hashlib.sha256()
    for part in _parts(model, ()):
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()


def _parts(value: Any, parents: tuple[int, ...]) -> Iterator[bytes]:
    """Walk a value's content. A pickle would not do: it holds padding bytes and object identity."""
    value = plain(value)
    if value is None or isinstance(value, bool | int | float | str | bytes):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield f"{value.dtype.name}{value.shape}".encode()
        yield value.tobytes()
    elif id(value) not in parents:
        name, content = _content(value)
        yield f"{name}[{len(content)}]".encode()
        for item in content:
            yield from _parts(item, (*parents, id(value)))


def _content(value: Any) -> tuple[str, list[Any]]:
    """A name for a value's kind, and the values inside it in a fixed order."""
    if isinstance(value, np.ndarray):
        fields = value.dtype.names
        return "array", [value[field] for field in fields] if fields else value.ravel().tolist()
    if isinstance(value, pd.DataFrame):
        return "frame", [value.columns, value.index, value.to_numpy()]
    if isinstance(value, pd.Series | pd.Index):
        return "series", [value.to_numpy(), getattr(value, "index", None)]
    if isinstance(value, Mapping):
        return "mapping", sorted(value.items(), key=lambda item: model_fingerprint(item[0]))
    if isinstance(value, set | frozenset):
        return "set", sorted(map(model_fingerprint, value))
    if isinstance(value, list | tuple):
        return "list", list(value)
    if isinstance(value, type | types.ModuleType):
        return value.__name__, []
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return "generator", []  # a fitted model may keep NumPy's global one, which moves on
    if isinstance(value, types.CodeType):
        return "code", [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.FunctionType):
        return "function", _function_content(value)
    return adapter_for(value).content() or (type(value).__name__, _state(value))


def _state(value: Any) -> list[Any]:
    if hasattr(type(value), "get_params"):
        return [{key: item for key, item in vars(value).items() if key not in _INCIDENTAL}]
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:  # such as an open file or a lock
        return []
    return [recipe] if isinstance(recipe, str) else list(recipe[1:3])


def _function_content(function: types.FunctionType) -> list[Any]:
    """Its code, defaults and outer variables. Functions of other modules count by name."""
    names: set[str] = set()
    codes = [function.__code__]
    for code in codes:
        names.update(code.co_names)
        codes.extend(inner for inner in code.co_consts if isinstance(inner, types.CodeType))
    outer = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, item in outer.items():
        if isinstance(item, types.FunctionType) and item.__module__ != function.__module__:
            outer[name] = item.__qualname__
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, outer, enclosed]
