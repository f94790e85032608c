"""What users stored opens whole. Releases wrote the files in files/, which are never edited."""

import json
import pickle
from importlib.metadata import version
from pathlib import Path

import pytest
from simple_models import RIGHT, SAVE, THREE, lender

import resp

FILES = Path(__file__).parent / "files"
ROWS = THREE.assign(income=3000)


def expected_of(name):
    expected = json.loads((FILES / f"{name}.json").read_text())
    for package, release in expected.pop("made with").items():
        if version(package).split(".")[:2] != release.split(".")[:2]:
            pytest.skip(f"{package} reads only its own version's pickles")
    return expected


def content(result):
    return {
        "status": result.status.tolist(),
        "evidence": result.evidence.tolist(),
        "scores": json.loads(result.scores.to_json()),
        "counterfactuals": json.loads(result.counterfactuals.to_json()),
        "method": result.details["method"].tolist(),
        "suggested": result.advice()["suggested"].tolist(),
        "changes": result.cheapest()["changes"].tolist(),
    }


@pytest.mark.parametrize("layout", [1, 2])
@pytest.mark.parametrize("model", ["function", "pipeline"])
def test_a_released_result_opens_whole(layout, model, tmp_path):
    expected = expected_of(f"result-{layout}-{model}")
    whole, part, *_ = resp.load(FILES / f"result-{layout}-{model}.pickle")
    assert content(whole) == expected
    assert part.scores.equals(whole.scores.iloc[[1, 0]])
    whole.save(tmp_path / "again.pickle")
    assert content(resp.load(tmp_path / "again.pickle")) == expected


@pytest.mark.parametrize("model", ["function", "pipeline"])
def test_the_second_layout_and_its_explainers_open_with_pickle_too(model):
    expected = expected_of(f"result-2-{model}")
    whole, _, explainer = pickle.loads((FILES / f"result-2-{model}.pickle").read_bytes())
    assert content(whole) == expected
    again = explainer.explain(whole.X)
    assert again.status.tolist() == expected["status"]
    assert json.loads(again.scores.to_json()) == expected["scores"]
    assert whole._stored.settings.budget == resp.Budget(points=5000, samples=200, confidence=0.9)


def test_a_result_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.pickle"
    resp.explain(lender, ROWS, SAVE).save(path)
    with pytest.raises(resp.ModelError, match="cannot be pickled"):
        resp.explain(lambda X: X.savings > 0, ROWS, SAVE).save(path)
    assert type(resp.load(path)) is resp.Result
    assert resp.load(path).status.tolist() == RIGHT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "FileNotFoundError"),
        (b"", "cannot be opened"),
        (b"id,status", "cannot be opened"),
        ((FILES / "result-2-function.pickle").read_bytes()[:900], "cannot be opened"),
        (pickle.dumps(ROWS), "holds a DataFrame"),
    ],
    ids=["missing", "empty", "text", "cut short", "a table"],
)
def test_another_file_is_refused_by_name(data, message, tmp_path):
    path = tmp_path / "result.pickle"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(resp.DataError, match=f"result.pickle.*{message}"):
        resp.load(path)
