"""Each part that a composed model can have, and random models that nest them."""

import warnings
from functools import partial

import category_encoders
import numpy as np
from feature_engine.encoding import MeanEncoder
from feature_engine.outliers import Winsorizer
from models import lenders, zoo
from models.cases import Case
from sklearn import preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

MONOTONE = {
    "arcsinh": partial(FunctionTransformer, np.arcsinh),
    "clip": partial(FunctionTransformer, np.clip, kw_args={"a_min": 0.5, "a_max": 25}),
    "power": preprocessing.PowerTransformer,
    "quantile": partial(preprocessing.QuantileTransformer, n_quantiles=20),
    "normal": partial(
        preprocessing.QuantileTransformer, n_quantiles=20, output_distribution="normal"
    ),
    "clipping": partial(preprocessing.MinMaxScaler, clip=True),
    "winsorizer": partial(Winsorizer, "quantiles", tail="both", fold=0.1),
}
AFFINE = {
    "pca": partial(PCA, 3, whiten=True),
    "svd": partial(TruncatedSVD, 3, random_state=0),
    "pca_in_a_branch": lambda: make_column_transformer(
        (PCA(2), [0, 1, 2]), remainder=StandardScaler()
    ),
}
ENCODERS = {
    "woe": lambda name: category_encoders.WOEEncoder(cols=[name]),
    "target": lambda name: category_encoders.TargetEncoder(cols=[name], min_samples_leaf=2),
    "mean": lambda name: MeanEncoder([name], ignore_format=True, unseen="encode"),
    "one_hot": lambda name: category_encoders.OneHotEncoder(cols=[name]),
}
ESTIMATORS = {
    "logistic": zoo.FAMILIES["logistic"],
    "forest": zoo.FAMILIES["forest"],
    "xgboost": zoo.FAMILIES["xgboost"],
    "histogram": zoo.FAMILIES["histogram"],
    "network": partial(MLPClassifier, (8,), solver="lbfgs", max_iter=20),
    "deep_network": partial(MLPClassifier, (6, 5, 4), solver="lbfgs", max_iter=20),
    "explainable": lenders.explainable,
}
COMBINERS = {
    "sigmoid": lambda a, _: CalibratedClassifierCV(a, cv=2),
    "isotonic": lambda a, _: CalibratedClassifierCV(a, method="isotonic", cv=2),
    "vote": lambda a, b: VotingClassifier([("a", a), ("b", b)], voting="soft", weights=[2, 1]),
    "stack": lambda a, b: StackingClassifier(
        [("a", a), ("b", b)], zoo.FAMILIES["logistic"](), cv=2
    ),
    "stack_into_trees": lambda a, b: StackingClassifier(
        [("a", a), ("b", b)], zoo.FAMILIES["boosting"](), cv=2, passthrough=True
    ),
}


def fitted(model, X, y):
    seeds = {name: 0 for name in model.get_params() if name.endswith("random_state")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.set_params(**seeds).fit(X, y)


class ComposedCase(Case):
    def __init__(self, *arguments):
        self.has_slanted_splits = False
        super().__init__(*arguments)
        # However small the boxes of continuous values get, some lie across such a split.
        self.must_settle &= not (self.has_slanted_splits and self.kind == "real")

    def _fit(self, family, preprocessor):
        X, y = zoo.applicants(int(self.rng.integers(2**31)), missing=True, home=True)
        if self.kind == "real":
            X["age"] = X["age"].astype(float)
        self.preprocessor = None
        numbers = make_pipeline(SimpleImputer(), self._any(MONOTONE)(), StandardScaler())
        first = make_column_transformer((self._any(ENCODERS)("home"), ["home"]), remainder=numbers)
        self.model = fitted(make_pipeline(first, self._estimator(depth=2)), X, y)
        self.linear = True  # a product of matrices rounds one row differently from batch to batch
        return X

    def _any(self, parts):
        return parts[self.pick(*parts)]

    def _estimator(self, depth):
        if depth and self.rng.random() < 0.3 * depth:
            name = self.pick(*COMBINERS)
            self.has_slanted_splits |= name == "stack_into_trees"
            return COMBINERS[name](self._estimator(depth - 1), self._estimator(depth - 1))
        affine = [self._any(AFFINE)()] * self.pick(0, 0, 1)
        monotone = [preprocessing.PowerTransformer()] * self.pick(0, 0, 0, 1)
        name = self.pick(*ESTIMATORS)
        self.has_slanted_splits |= bool(affine) and not name.endswith(("logistic", "network"))
        return make_pipeline(*affine, *monotone, ESTIMATORS[name]())
