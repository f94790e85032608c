"""Draft what a denied applicant is told: why, and, apart from that, what could change it."""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from resp.errors import DataError, warn
from resp.frames import as_frame, lines_of
from resp.models.knock_outs import KnockOut
from resp.progress import bar
from resp.reports.attributions.task import check_count
from resp.reports.derived import with_parts
from resp.reports.factors import Factors, holding, within
from resp.reports.ids import as_text, doubt_ids, id_faults
from resp.reports.letter import PAGES, Letter, Stationery, plain_text, today_in_words
from resp.reports.options import Action, options_by_row, rows_at
from resp.reports.phrases import Phrases
from resp.reports.principal import NO_RULE, Principal, Request, principal_reasons
from resp.reports.protected import sounds_protected
from resp.reports.record import model_fingerprint, run_record
from resp.reports.remembered import remembered
from resp.reports.wording import FRAME, Wording, placeholders, with_arguments
from resp.result import Result

_REVIEW = {
    "fixed": "No change in the action set is approved.",
    "undetermined": "Neither an approved change nor a proof that there is none was found.",
    "invalid": "The row does not fit the action set.",
}
_NO_MARGIN = "No change was found that clears the margin."
_NO_TARGET = "The class that means approval was not stated, so this may be no denial."
_STATE_TARGET = (
    "Letters need the class that means approval, or the best customers could get them. "
    "Give it to resp.explain, as target=1 if 1 is the good outcome, or target=0 if 1 is default."
)
_PUBLIC = ("table", "reasons", "changes", "record")
_NOT_DECIDED = "The model did not decide this row, so it has no notice."


@dataclass(frozen=True, repr=False, eq=False)
class Notices:
    """Draft notices for the denied rows of a result. :func:`draft_notices` makes them.

    Attributes
    ----------
    table : pandas.DataFrame
        A line for each denied row: ``row``, ``status``, the cause for ``review`` if there is
        one, the notice's ``text``, and the ``codes`` of its reasons.
    reasons : pandas.DataFrame
        The principal reasons: ``row``, ``rank``, ``factor``, ``shortfall``, ``method``, the
        ``text`` in the notice, and the factor's ``label`` and ``code``.
    changes : pandas.DataFrame
        What could change the outcome: ``row``, ``rank``, ``text``. Each line does so by itself,
        and the easiest comes first.
    record : dict
        :func:`run_record`, and how the reasons and the changes were chosen.
    """

    table: pd.DataFrame
    reasons: pd.DataFrame
    changes: pd.DataFrame
    record: dict[str, Any]
    _undecided: pd.DataFrame | None
    _letters: tuple[Letter, ...]
    _wording: Wording

    @property
    def review(self) -> pd.DataFrame:
        """The rows that a person should look at first, with ``row``, ``status`` and ``review``.

        Those that the model did not decide come last. They have no notice.
        """
        listed = self.table.loc[self.table["review"] != "", ["row", "status", "review"]]
        return pd.concat([listed, self._undecided], ignore_index=True)

    def text(self, row: Any) -> str:
        """The notice for the row with this index label, as plain text."""
        found = self.table["text"][[label == row for label in self.table["row"]]]
        if found.empty:
            raise DataError(f"No denied row has the label {row!r}. Only a denial gets a notice.")
        if len(found) > 1:
            raise DataError(
                f"{len(found)} denied rows have the label {row!r}. Look them up in the table."
            )
        return found.iloc[0]

    def letters(self, *, hold: bool = True) -> str:
        """The letters as HTML, one to a printed page, with nothing internal in them.

        Those listed for review are left out, and a warning counts them. With ``hold=False`` they
        come last. Save it as UTF-8.
        """
        if any(_NO_TARGET in causes for causes in self.table["review"]):
            raise DataError(_STATE_TARGET)
        if hold and len(self.review):
            warn(f"{awaiting(len(self.review))} See the notices' review for why.")
        return self._page(hold)

    def _page(self, hold: bool) -> str:
        is_ready = self.table["review"] == ""
        ready, to_review = self.table.index[is_ready], self.table.index[~is_ready]
        letters = [self._letters[at] for at in (ready if hold else [*ready, *to_review])]
        page = PAGES.get_template("letters.html")
        return page.render(letters=letters, language=self._wording.language)

    def __repr__(self) -> str:
        to_review = (self.table["review"] != "").sum()
        undecided = len(self.review) - to_review
        others = f". The model did not decide {undecided:,} more." if undecided else ""
        return f"Notices for {len(self.table):,} denied rows, {to_review:,} to review{others}"


def awaiting(count: int) -> str:
    return f"{count:,} {'person still awaits' if count == 1 else 'people still await'} a letter."


def draft_notices(
    result: Result,
    *,
    method: Literal["all", "cutoff"] = "all",
    attributions: pd.DataFrame | None = None,
    reference: pd.DataFrame | None = None,
    k: int = 4,
    groups: Factors | None = None,
    automatic: Collection[str] = (),
    sensitive: Collection[str] = (),
    wording: Wording | Mapping[str, str] | None = None,
    change_wording: Mapping[str, str] | None = None,
    sentences: Mapping[str, str] | None = None,
    score: Callable[[pd.DataFrame], Any] | None = None,
    margin: float = 0.0,
    progress: bool | None = None,
) -> Notices:
    """Write to each denied row: the decision, its principal reasons, and what could change it.

    The principal reasons are the factors, mutable or not, on which the applicant falls furthest
    short of a reference group (comment 9(b)(2)-5 to Regulation B). A factor that helped is never
    named. If the denial would stand with approved applicants' values for all its reasons, they
    do not account for it, and the row is listed for review. These drafts are not legal advice.

    Give ``target`` to :func:`resp.explain`. Until the approved class is stated, every notice is
    listed for review, and there are no letters.

    A failed knock-out rule is named first, even beyond ``k``, and alone if the model approves.
    With ``min_points``, shortfalls are in points. A derived feature is a factor of its own, and
    its parts are blamed only for what the model reads of them directly.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.
    method : {"all", "cutoff"}
        Compare with all applicants, or with the tenth of the approved who are nearest the
        cut-off. A row that falls short of nothing under ``"all"`` gets ``"cutoff"``.
    attributions : pandas.DataFrame, optional
        Your own attributions, used in place of either method. They have the index and columns
        of ``X``, and are **negative** where a feature counted against approval. If the model
        shows them to have the other sign, they are refused.
    reference : pandas.DataFrame, optional
        The applicants to compare with, such as the training data. By default, all of ``X``.
        With fewer than 50, or than 10 approved (100 for ``"cutoff"``), the notices are listed
        for review.
    k : int
        The most reasons, and the most changes, in a notice.
    groups : dict, optional
        Columns that make one factor, as in ``{"Housing": ["rents", "owns"]}``. The action set's
        one-hot and thermometer encodings are grouped unless you group their columns yourself.
    automatic : collection of str
        Factors that deny by themselves. One is named, even beyond ``k``, if it counted against
        a row, or if the row's value would get the approved applicants denied.
    sensitive : collection of str
        A notice that names one of these factors, as a reason or a change, is listed for review.
        So is one whose name says age, sex or the like, unless the wording has it ``permitted``.
    wording : Wording or dict, optional
        The lender's :class:`Wording`, to which the other arguments add. Or just the sentence for
        each factor as a reason. The applicant's value follows it, unless it holds ``{value}``.
    change_wording : dict, optional
        The sentence for a change to a feature. It may hold ``{current}``, ``{suggested}`` and,
        for a number, ``{change}``.
    sentences : dict, optional
        Your own text for the keys of the :doc:`wording file </book/reference/wording-file>`'s
        table ``letter``.
    score : function, optional
        The points behind a model that returns only labels, higher nearer approval. Without it,
        a method of the model that gives them is used, and failing that its decisions.
    margin : float
        List only changes that clear the cut-off by this much, as in :meth:`resp.Result.advice`.
    progress : bool, optional
        Show the bars for the reasons and the letters. By default, as :func:`resp.explain` was told.

    Returns
    -------
    Notices
    """
    if method not in ("all", "cutoff"):
        raise DataError(f"method must be 'all' or 'cutoff', not {method!r}.")
    check_count(k, "k")
    result._check_model()
    wording = with_arguments(wording, groups, change_wording, sentences, automatic, sensitive)
    phrases = Phrases(result.actions, wording, result.X.columns)
    read = within(phrases.factors, result.classifier.reads)
    for name in wording.automatic:
        if not holding(read, [name]):
            raise DataError(f"automatic has {name!r}, which the model does not read.")
    progress = result._show if progress is None else progress
    request = Request(
        read,
        k,
        holding(read, wording.automatic),
        method,
        None if attributions is None else as_frame(attributions, "attributions"),
        None if reference is None else as_frame(reference, "reference"),
        score,
    )
    settings = [*request, model_fingerprint(score)]  # a function can change, and stay the same one
    principal = remembered(
        result, "reasons", settings, lambda: principal_reasons(result, request, progress)
    )
    for message in principal.warnings:
        warn(message)
    doubt_ids(result)
    today = today_in_words(wording.language)
    drafted = remembered(
        result,
        "notices",
        [*settings, wording, margin, today],
        lambda: _notices(result, phrases, principal, k, margin, today, progress),
    )
    # The user may edit what they get, and the next call must not see that.
    own = {name: copy.deepcopy(getattr(drafted, name)) for name in _PUBLIC}
    return replace(drafted, **own)


def _notices(
    result: Result,
    phrases: Phrases,
    principal: Principal,
    k: int,
    margin: float,
    today: str,
    progress: bool | None,
) -> Notices:
    options = options_by_row(result, k, phrases, margin)
    denied = np.flatnonzero(result.decision == "denied")
    rows = rows_at(result.X, denied.tolist())
    reasons = _in_words(principal.reasons, phrases, rows, result.classifier.knock_outs)
    factors, texts, codes = (reasons[key].tolist() for key in ("factor", "text", "code"))
    firsts, ends = (
        reasons["row"].searchsorted(denied, side).tolist() for side in ("left", "right")
    )
    reasons_of = dict(zip(rows, map(slice, firsts, ends), strict=True))

    said, labels, statuses = phrases.said, result.X.index.to_flat_index(), result.status.tolist()
    stationery, ids = Stationery(said), labels.tolist()
    in_frame = sorted({name for key in FRAME for name in placeholders(said[key])} - {"id"})
    in_frame = [name for name in in_frame if name in result.X.columns]
    sensitive = _sensitive_factors(phrases)
    doubts = _doubts_of_rows(result, phrases, denied)
    lines, letters, changes = [], [], []
    for position, row in bar(rows.items(), progress, desc="Notices", leave=False):
        status = statuses[position]
        why = reasons_of[position]
        what = sorted(options.get(position, []), key=lambda pair: pair[0].cost)
        misses_margin = not what and status not in _REVIEW
        causes = [_REVIEW.get(status, _NO_MARGIN * misses_margin), principal.review[position]]
        causes += doubts[position]
        if sensitive:
            causes += _sensitive(phrases, sensitive, factors[why], [action for action, _ in what])
        fields = {"id": as_text(ids[position]), "today": today}
        for name in in_frame:
            fields[name] = as_text(row[name])
            causes += [] if fields[name] else [f"The letter has no {name}."]
        letter = stationery.letter(
            fields,
            texts[why],
            [option for _, option in what],
            said["no_margin" if misses_margin else "no_changes"],
        )
        review, coded = " ".join(filter(None, causes)), dict.fromkeys(filter(None, codes[why]))
        lines.append((position, status, review, plain_text(letter), "; ".join(coded)))
        changes += [(position, rank, each.text) for rank, (_, each) in enumerate(what, start=1)]
        letters.append(letter)

    def labelled(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(row=labels[frame["row"].to_numpy(int)])

    table = pd.DataFrame(lines, columns=["row", "status", "review", "text", "codes"])
    undecided = np.flatnonzero(result.decision == "not decided")
    unwritten = pd.DataFrame({"row": undecided, "status": "invalid", "review": _NOT_DECIDED})
    settings = {
        "reasons": int(k),
        "margin": float(margin),
        "wording": model_fingerprint(phrases.wording.to_dict()),
    }
    return Notices(
        labelled(table),
        labelled(reasons),
        labelled(pd.DataFrame(changes, columns=["row", "rank", "text"])),
        run_record(result) | principal.record | settings,
        labelled(unwritten) if len(undecided) else None,
        tuple(letters),
        phrases.wording,
    )


def _in_words(
    reasons: pd.DataFrame, phrases: Phrases, rows: Mapping[int, Any], rules: Sequence[KnockOut]
) -> pd.DataFrame:
    codes = dict.fromkeys(phrases.factors, "")
    for code, names in reversed(phrases.wording.codes.items()):  # so that the first one stays
        codes |= dict.fromkeys(holding(phrases.factors, names), code)
    texts = [
        phrases.reason(factor, rows[row])
        if rule == NO_RULE
        else phrases.knock_out(factor, rows[row], rules[rule])
        for row, factor, rule in lines_of(reasons, "row", "factor", "rule")
    ]
    return reasons.drop(columns="rule").assign(
        text=texts,
        label=reasons["factor"].map({name: phrases.label(name) for name in phrases.factors}),
        code=reasons["factor"].map(codes),
    )


def _doubts_of_rows(result: Result, phrases: Phrases, denied: np.ndarray) -> dict[int, list[str]]:
    """By position, why a row's letter may be for the wrong person, or rest on a slip."""
    classifier = result.classifier
    for_all = [] if classifier.target_is_stated else [_NO_TARGET]
    of_ids = id_faults(result.X.index)
    doubts = {position: [*for_all, of_ids[position]] for position in denied.tolist()}
    unseen = classifier.unseen(result.X.iloc[denied])
    for line, column in np.argwhere(unseen.to_numpy(dtype=bool)):
        label = phrases.label(unseen.columns[column])
        doubts[denied[line]].append(f"The model never saw this row's value of {label}.")
    return doubts


def _sensitive_factors(phrases: Phrases) -> dict[str, str]:
    """The factors that a letter does not name without review, each with the cause."""
    wording = phrases.wording
    listed = holding(phrases.factors, wording.sensitive)
    causes = {}
    for factor, members in phrases.factors.items():
        label = phrases.label(factor)
        names = [factor, *with_parts(phrases.actions, members)]
        doubtful = [name for name in names if name not in wording.permitted]
        if factor in listed:
            causes[factor] = f"It names a sensitive factor: {label}."
        elif factor not in wording.permitted and any(
            map(sounds_protected, [*doubtful, *map(phrases.label, doubtful)])
        ):
            causes[factor] = (
                f"It names {label}, which the law may protect. In the wording file, list "
                f"{factor!r} as permitted or as sensitive."
            )
    return causes


def _sensitive(
    phrases: Phrases, causes: Mapping[str, str], reasons: Sequence[str], actions: Sequence[Action]
) -> list[str]:
    stepped = (name for each in actions for name in phrases.steps(each.changes, each.also))
    sensitive = {factor: phrases.factors[factor] for factor in causes}
    return [causes[factor] for factor in holding(sensitive, {*reasons, *stepped})]
