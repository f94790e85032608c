"""The package as a whole: its layers, and the examples in its docs."""

import ast
import doctest
import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path
from unittest.mock import create_autospec

import numpy as np
import pytest

import resp
from resp import cli
from resp.engine.problem.asking import Answer, Changes
from resp.teaching import explorer, lender, picture, quiz, style, toy

PROJECT = Path(__file__).parent.parent
SOURCE = PROJECT / "src" / "resp"
LAYERS = [
    {
        "errors",
        "arrays",
        "compiled",
        "precision",
        "progress",
        "frames",
        "groups",
        "writing",
        "lookalikes",
        "text",
    },
    {"actions", "dtypes"},
    {"plain", "models", "special_codes", "datasets"},
    {"engine.blocks", "relations"},
    {"engine.reach", "draft"},
    {"engine.problem", "omissions"},
    {"engine.options"},
    {"engine.goals", "engine.search"},
    {"engine.solvers", "engine.scores"},
    {"engine.best"},
    {"engine.findings"},
    {"engine.advice", "engine.lockout", "chart", "stored"},
    {"result"},
    {"explainer", "explain", "loading"},
    {"reports", "files"},
    {"teaching", "paper"},
    {"__init__"},
    {"cli", "__main__"},
]


def test_the_chapters_use_only_public_teaching_names():
    text = " ".join(path.read_text("utf-8") for path in PROJECT.glob("notebooks/*.ipynb"))
    modules = {
        each.__name__.split(".")[-1]: each for each in (explorer, lender, picture, quiz, style, toy)
    }
    used = set(re.findall(rf"(?<![\w.-])({'|'.join(modules)})\.(?!ipynb)(\w+)", text))
    assert len(used) > 20 and all(name in modules[module].__all__ for module, name in used)


def test_importing_loads_no_heavy_package():
    late = [f"resp.{name}" for name in ("datasets", "files", "paper", "plain", "reports")]
    heavy = {"shap", "lime", "xgboost", "cvxpy", "matplotlib", "numba", *late}
    code = f"import sys, resp; print(sorted({heavy} & set(sys.modules)))"
    code += f"; print([module.__name__ for module in ({', '.join(late)})])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"[]\n{late}\n"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(parts):
    """The layer of a module or a name, given as the parts of its path below ``resp``."""
    depth = {name: at for at, layer in enumerate(LAYERS) for name in layer}
    name = ".".join(parts[:2]) if parts[0] == "engine" else parts[0]
    return depth.get(name, depth["explain"])  # such as resp.Result


def test_imports_run_one_way_and_only_the_programs_use_cvxpy():
    solver_users = set()
    for path in SOURCE.rglob("*.py"):
        mine = list(path.relative_to(SOURCE).with_suffix("").parts)
        for name in imports(path):
            package, *theirs = name.split(".")
            is_shortcut = path.name == "action_set.py" and theirs[:1] in (["engine"], ["draft"])
            if package == "resp" and theirs and not is_shortcut:
                assert layer_of(theirs) <= layer_of(mine), f"{path} imports {name}"
            if package in ("cvxpy", "highspy"):
                solver_users.add(path.parent.name if mine[0] == "engine" else path.stem)
    assert solver_users == {"formulation", "plain", "reach", "solvers"}


def test_one_module_makes_the_models_answers_and_the_points_found():
    makers = {
        path.name
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Answer", "Found")
    }
    assert makers == {"asking.py"}
    answer = Answer(Changes.of_points(np.arange(2), np.eye(2)), approved=np.array([True, False]))
    assert answer.approved_values(0).tolist() == [1, 0]
    with pytest.raises(AssertionError, match="denies"):
        answer.approved_values(np.arange(2))


def examples(page, language):
    text = (PROJECT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("code", examples("README.md", "python"), ids=lambda code: code[:13])
def test_readme_examples(code):
    exec(code, names := {})
    assert {"single", "fixed"} <= set(names["result"].status)


def reference_examples():
    """Each fenced block of code in the reference. One marked ``text`` is no example to run."""
    fence = re.compile(r"^( *)```(\w+)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
    for page in sorted((PROJECT / "book" / "reference").glob("*.md")):
        text = page.read_text(encoding="utf-8")
        for block in fence.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            if block[2] != "text":
                yield pytest.param(block[2], textwrap.dedent(block[3]), id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "code"), list(reference_examples()))
def test_a_reference_example_runs_when_copied_alone(language, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if language == "python":
        exec(code, names)
    elif language == "pycon":
        session = doctest.DocTestParser().get_doctest(code, names, "example", None, None)
        assert session.examples and not failures(session)
    elif language == "toml":
        Path("example.toml").write_text(code, encoding="utf-8")
        kind = resp.ActionSet if "features" in tomllib.loads(code) else resp.reports.Wording
        kind.from_toml("example.toml")
    else:
        assert language == "bash", "Mark a block as python, pycon, toml, bash or text."
        # The experiment is slow, and has tests of its own.
        monkeypatch.setattr("resp.paper.reproduce", create_autospec(resp.paper.reproduce))
        for command in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(command, comments=True) or [""]
            if program == "resp":  # others, such as pip, would change the machine
                assert cli.main(arguments) == 0


def failures(session):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    return runner.run(session, clear_globs=False).failed


def api_examples():
    """The example in each docstring that the reference shows, with no names defined."""
    page = (PROJECT / "book" / "reference" / "api.md").read_text(encoding="utf-8")
    for kind, path in re.findall(r"\.\. auto(\w+):: ([\w.]+)", page):
        thing = pkgutil.resolve_name(path)
        shown = [getattr(thing, name) for name in thing.__all__] if kind == "module" else [thing]
        for each in filter(callable, shown):
            found = doctest.DocTestFinder().find(each, globs={})
            yield from (session for session in found if session.examples)


@pytest.mark.parametrize("session", list(api_examples()), ids=lambda session: session.name)
def test_an_api_example_runs_in_an_empty_namespace(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not failures(session)


def test_each_feature_type_and_constraint_shows_a_signature_and_an_example():
    page = (PROJECT / "book" / "reference" / "api.md").read_text(encoding="utf-8")
    with_example = {session.name for session in api_examples()}
    for name in set(resp.actions.__all__) - {"Formulation"}:
        assert f".. autoclass:: resp.{name}\n" in page and name in with_example
        assert "Strict" not in str(inspect.signature(getattr(resp, name)))


def test_the_documented_constraint_needs_no_other_change():
    (code,) = examples("book/reference/contributing.md", "python")
    exec(code, {})
    features = dict.fromkeys("abc", resp.Integer(min=0, max=2))
    actions = resp.ActionSet(features, [{"kind": "one_at_a_time", "features": list("abc")}])
    for method in ("grid", "mip"):
        assert len(actions.reachable(dict.fromkeys("abc", 0), method)) == 1 + 3 * 2
    assert len(resp.plain.reachable(actions, dict.fromkeys("abc", 0))) == 1 + 3 * 2
    assert len(actions.reachable({"a": 0, "b": None, "c": 0})) == 1 + 2 * 2
