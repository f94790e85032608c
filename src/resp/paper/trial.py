"""One run of the experiment: a data set, a kind of model and a held-out fold."""

from functools import cached_property
from typing import Any

import pandas as pd

from resp import Result
from resp.datasets import Dataset
from resp.paper import mixtures, protocol, variants
from resp.paper.fitting import Recipe
from resp.paper.outcomes import decide, shares
from resp.paper.training import auc
from resp.reports import Audit, audit_reasons, lime_values, shap_values

# How each method ranks the attributions. The paper has the first two; ADV is "adverse only".
RANKINGS: dict[str, dict[str, Any]] = {
    "": {},
    "-AA": {"action_aware": True},
    "-ADV": {"adverse_only": True},
    "-ADV-AA": {"adverse_only": True, "action_aware": True},
}
PAPER_METHODS = ("LIME", "SHAP", "LIME-AA", "SHAP-AA", "RESP")
METHODS = (*(base + suffix for suffix in RANKINGS for base in ("LIME", "SHAP")), "RESP")


class Trial:
    """Train on four folds, then explain every denied row of all five.

    Each step runs once, when it is first needed.

    Parameters
    ----------
    data : Dataset
        german, heloc or givemecredit.
    model : {"LR", "RF", "XGB"}
    fold : int, default 5
        The fold that is held out.
    search : {"earlier", "later"}, default "earlier"
        Which of the authors' two searches chose the settings. The later has fold 5 only.
    settings : dict, optional
        Use these instead of the search's winner, such as a draw from `search_scores`.

    Examples
    --------
    >>> from resp import datasets, paper
    >>> trial = paper.Trial(datasets.load("german"), "LR")
    >>> int((trial.result.status == "fixed").sum())
    17
    """

    def __init__(
        self,
        data: Dataset,
        model: str,
        fold: int = protocol.PAPER_FOLD,
        *,
        search: str = "earlier",
        settings: dict | None = None,
    ):
        self.data = data
        self.model = protocol.choose(model, protocol.MODELS, "model")
        self.fold = protocol.choose(fold, protocol.FOLDS, "fold")
        self.search = protocol.choose(search, protocol.SEARCHES, "search")
        winner = protocol.settings(data.name, model, fold, search=search)
        self.settings = winner if settings is None else dict(settings)
        self._recipe = Recipe(data, self.model, self.fold, self.search)

    def __repr__(self) -> str:
        return f"<Trial {self.data.name}, {self.model}, fold {self.fold} held out>"

    @cached_property
    def fitted(self) -> Any:
        """The model, trained with the trial's settings.

        If XGBoost's linear booster won the search, it comes as an equal ``LogisticRegression``.
        """
        return self._recipe.fit(self.settings)

    @cached_property
    def denied(self) -> pd.DataFrame:
        """The rows that the model denies."""
        return self.data.X[self.fitted.predict(self.data.X) == 0]

    @cached_property
    def result(self) -> Result:
        """The scores and verdicts of all rows."""
        return decide(self.fitted, self.data.X, self.data.actions)

    @cached_property
    def attributions(self) -> dict[str, pd.DataFrame]:
        """The ``"LIME"`` and ``"SHAP"`` values of the denied rows."""
        known, seed = self.data.X[self._recipe.is_training], protocol.SEED
        lime = lime_values(
            self.fitted,
            self.denied,
            known.drop_duplicates(),
            samples=protocol.LIME_SAMPLES,
            seed=seed,
        )
        background = known.sample(protocol.SHAP_BACKGROUND, random_state=seed)
        if self.model == "RF" and mixtures.suits(self.data.X):
            shap = mixtures.forest_shap_values(self.fitted, self.denied, background)
        else:
            shap = shap_values(self.fitted, self.denied, background, background_size=None)
        return {"LIME": lime, "SHAP": shap}

    def audit(self, method: str, k: int = protocol.REASONS) -> Audit:
        """The audit of one method's reasons, such as ``"SHAP-AA"``."""
        return self._audit(self.result, protocol.choose(method, METHODS, "method"), k)

    def recourse(self) -> pd.DataFrame:
        """The lines of Tables 1 and 4."""
        values = self._recourse()
        return self._lines([{"method": "", "metric": k, "value": v} for k, v in values.items()])

    def reasons(self) -> pd.DataFrame:
        """The lines of Tables 2 and 5, for the paper's methods and the adverse-only ones."""
        lines = []
        is_first_copy = ~self.data.X.duplicated()
        for method in METHODS:
            audit = self.audit(method)
            told = audit.rows[audit.rows.n_reasons > 0]
            values = {
                **audit.metrics,
                "n_reasons_distinct": told.n_reasons[is_first_copy[told.index]].mean(),
                "without_recourse": 100 * (told.status == "fixed").sum() / len(audit.rows),
            }
            lines += [{"method": method, "metric": k, "value": v} for k, v in values.items()]
        return self._lines(lines)

    def ranks(self) -> pd.DataFrame:
        """The points of Figure 2: the mean score of the feature at each rank."""
        by_rank = {method: self.audit(method, protocol.RANKS).by_rank for method in PAPER_METHODS}
        lines = pd.concat(by_rank, names=["method"]).reset_index()
        return self._lines(lines.rename(columns={"score": "value"}))

    def sensitivity(self) -> pd.DataFrame:
        """Table 1, and the applicants whom SHAP helps, under other assumptions."""
        data, fitted = self.data, self.fitted
        results = {
            "paper": self.result,
            "any": decide(fitted, data.X, data.actions, side_effects="any"),
            "tighter": decide(fitted, data.X, variants.tighter(data)),
            "looser": decide(fitted, data.X, variants.looser(data)),
        }
        values = {}
        for name, result in results.items():
            helped = self._audit(result, "SHAP", protocol.REASONS).rows.n_responsive > 0
            values[name] = {**shares(result), "shap_responsive": 100 * helped.mean()}
        if data.name == "heloc":
            mended = Trial(
                variants.mended(data),
                self.model,
                self.fold,
                search=self.search,
                settings=self.settings,
            )
            values["corrected"] = mended._recourse()
        return self._lines(
            [
                {"variant": name, "metric": metric, "value": value}
                for name, metrics in values.items()
                for metric, value in metrics.items()
            ]
        )

    def _recourse(self) -> dict[str, float]:
        X, y = self.data.X, self.data.y
        parts = {"train_auc": self._recipe.is_training, "test_auc": self.data.fold == self.fold}
        aucs = {name: auc(self.fitted, X[rows], y[rows]) for name, rows in parts.items()}
        return {**shares(self.result), **aucs}

    def _audit(self, result: Result, method: str, k: int) -> Audit:
        if method == "RESP":
            return audit_reasons(result, k=k)
        base, suffix = method[:4], method[4:]
        return audit_reasons(result, self.attributions[base], k=k, **RANKINGS[suffix])

    def _lines(self, lines: Any) -> pd.DataFrame:
        table = pd.DataFrame(lines).assign(dataset=self.data.name, model=self.model, fold=self.fold)
        middle = [name for name in table if name not in ("dataset", "model", "fold", "value")]
        return table[["dataset", "model", *middle, "fold", "value"]].round({"value": 6})
