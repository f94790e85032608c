import re

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from lenders import ACTIONS, FAMILIES, GOOD, NUMBERS, lender
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import resp
from resp.errors import ModelError
from resp.files import load_model, read_table
from resp.reports import model_fingerprint

OWN_FILES = [
    ("lightgbm booster categories", "txt"),
    ("lightgbm", "txt"),
    ("xgboost booster categories", "ubj"),
    ("xgboost booster", "json"),
    ("catboost", "cbm"),
    ("catboost categories", "cbm"),
    ("scorecard", "pkl"),
    ("logit", "pickle"),
    ("logit formula", "pkl"),
]
# skops cannot save these libraries' objects, or cannot load them again. A resampler needs trust.
NO_SKOPS = ("scorecard", "binning", "logit", "resampler")
FILES = [
    *OWN_FILES,
    *((name, "joblib") for name in FAMILIES),
    *((name, "skops") for name in FAMILIES if not name.startswith(NO_SKOPS)),
]


def saved(name, ending, folder):
    model, path = lender(name)[0], folder / f"model.{ending}"
    if ending in ("joblib", "skops"):
        (joblib if ending == "joblib" else skops.io).dump(model, path)
    elif ending in ("pkl", "pickle"):
        model.save(str(path))
    else:
        getattr(model, "booster_", model).save_model(str(path))
    return path


@pytest.mark.parametrize(("name", "ending"), FILES)
def test_a_saved_model_scores_a_csv_file_and_fingerprints_as_before(tmp_path, name, ending):
    model, X, _ = lender(name)
    before = model_fingerprint(model)
    loaded = load_model(saved(name, ending, tmp_path))
    X[:20].to_csv(tmp_path / "people.csv", index=False)
    read = read_table(tmp_path / "people.csv", ACTIONS, loaded)
    old, new = (
        resp.explain(m, x, ACTIONS, verify=False) for m, x in [(model, X[:20]), (loaded, read)]
    )
    np.testing.assert_allclose(new.classifier.score(read), old.classifier.score(X[:20]))
    assert model_fingerprint(loaded) == model_fingerprint(model) == before


def test_a_resampler_in_a_skops_file_loads_once_it_is_named(tmp_path):
    pytest.importorskip("imblearn")
    path = saved("resampler", "skops", tmp_path)
    with pytest.raises(ModelError, match="SMOTE.*--trust"):
        load_model(path)
    loaded = load_model(path, trust=skops.io.get_untrusted_types(file=path))
    assert model_fingerprint(loaded) == model_fingerprint(lender("resampler")[0])


def test_text_arrays_that_skops_cannot_restore_are_refused_though_trusted(tmp_path):
    model = LogisticRegression()
    model.levels_ = pd.array(["own", "rent"], dtype="string[pyarrow]")
    skops.io.dump(model, path := tmp_path / "model.skops")
    with pytest.raises(ModelError, match="Save the model with joblib"):
        load_model(path, trust=skops.io.get_untrusted_types(file=path))


def test_the_global_generator_is_no_part_of_a_fingerprint():
    model = GradientBoostingClassifier(n_estimators=2).fit(NUMBERS, GOOD)
    before = model_fingerprint(model)
    GradientBoostingClassifier(n_estimators=2).fit(NUMBERS, GOOD)
    assert model_fingerprint(model) == before


def test_every_model_has_its_own_fingerprint():
    twins = {"lightgbm booster", "lightgbm booster categories"}  # of the estimators beside them
    names = FAMILIES.keys() - twins
    assert len({model_fingerprint(lender(name)[0]) for name in names}) == len(names)


@pytest.mark.parametrize(("name", "ending"), OWN_FILES[::2])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, ending):
    data = (path := saved(name, ending, tmp_path)).read_bytes()
    path.write_bytes(data[: len(data) * 9 // 10])
    with pytest.raises(ModelError, match=f"{path.name} is damaged"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "ending", "sound", "damaged"),
    [
        ("lightgbm", "txt", rb"left_child=\d", b"left_child=0"),  # a branch that leads to itself
        ("lightgbm", "txt", rb"split_feature=\d", b"split_feature=7"),
        ("xgboost booster", "json", rb'"split_indices":\[\d', b'"split_indices":[7'),
        ("lightgbm", "txt", rb"leaf_value=", b"leaf_valve="),  # LightGBM aborts on loading this
        ("lightgbm", "txt", rb"num_leaves=6", b"num_leaves=9"),
        ("lightgbm", "txt", rb"(leaf_value=-?0\.)\d", rb"\1"),
        ("xgboost booster", "json", rb'"left_children":\[1', b'"left_children":[99999999'),
    ],
)
def test_damage_that_would_end_the_process_is_an_error(tmp_path, name, ending, sound, damaged):
    data = (path := saved(name, ending, tmp_path)).read_bytes()
    path.write_bytes(re.sub(sound, damaged, data, count=1))
    with pytest.raises(ModelError, match=f"{path.name} is damaged"):
        load_model(path)


def test_lightgbm_text_from_windows(tmp_path):
    data = (path := saved("lightgbm", "txt", tmp_path)).read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert model_fingerprint(load_model(path)) == model_fingerprint(lender("lightgbm")[0])
