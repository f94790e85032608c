"""What ``resp explain`` writes. Whatever can be checked is checked before the model is run."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from resp import Result, reports
from resp.errors import DataError, did_you_mean
from resp.files.codes import given_codes
from resp.files.output import check_outputs, doubt_name, table_bytes, table_format
from resp.files.words import fold_name
from resp.reports.html import LIMIT, checked_groups_of, report_page
from resp.reports.notices import awaiting
from resp.reports.phrases import Phrases
from resp.reports.record import policy_in_words
from resp.writing import write_files


class Extras(NamedTuple):
    """What the notices and the report need beside the result."""

    wording: reports.Wording
    reference: pd.DataFrame | None
    groups: pd.Series | None
    codes: pd.Series | None


def check(args: Namespace) -> None:
    outputs = [args.out, args.report, args.notices, args.letters, args.record]
    inputs = [args.file, args.model, args.actions, args.reference, args.wording]
    check_outputs(filter(None, outputs), filter(None, inputs))
    for path in filter(None, (args.out, args.notices)):
        table_format(path)
    for flag, is_given, needed in (
        ("--by", args.by, "report"),
        ("--audit", args.audit, "report"),
        ("--no-lockout", args.no_lockout, "report"),
        ("--hold" if args.hold else "--no-hold", args.hold is not None, "letters"),
    ):
        if is_given and not getattr(args, needed):
            raise DataError(f"{flag} does nothing without --{needed}. Name that file too.")
    for path in filter(None, (args.report, args.letters)):
        doubt_name(path, "HTML", ".html", ".htm")
    if args.record:
        doubt_name(args.record, "JSON", ".json")


def wants_notices(args: Namespace) -> bool:
    return bool(args.report or args.notices or args.letters)


def check_stated(args: Namespace, needs_target: bool) -> None:
    """A notice must not rest on a guess at who is denied, or at whom they are compared with."""
    missing = []
    if needs_target and not args.target:
        missing.append(
            "--target, the class that means approved: 1 if 1 is the good outcome, and 0 if 1 is "
            "default. With the wrong one, the best customers would get denial letters."
        )
    if not args.reference:
        missing.append(
            "--reference, the applicants whom the principal reasons compare with. Give a file of "
            f"past ones, or {args.file.name} again to compare this batch with itself."
        )
    if missing and wants_notices(args):
        raise DataError("\n  ".join(["Notices, letters and the report need:", *missing]))


def extras(
    args: Namespace, table: pd.DataFrame, phrases: Phrases, reference: pd.DataFrame | None
) -> Extras:
    groups = checked_groups_of(table, _column(table, args.by)) if args.by else None
    columns = [_column(table, name) for name in args.audit]
    codes = given_codes(table, columns, list(phrases.wording.codes)) if columns else None
    return Extras(phrases.wording, reference, groups, codes)


def _column(table: pd.DataFrame, name: str) -> str:
    """The column that an option names, in any letter case, as with ``--id``."""
    alike = [column for column in table.columns if fold_name(column) == fold_name(name)]
    if name not in alike and len(alike) != 1:
        raise DataError(f"The table has no column {name!r}.{did_you_mean(name, table.columns)}")
    return name if name in alike else alike[0]


def write(args: Namespace, result: Result, extras: Extras) -> Iterator[str]:
    """Write all but the results, each before the next is begun. Yields lines for the terminal."""
    phrases = Phrases(result.actions, extras.wording, result.X.columns)
    yield _counts(result)
    yield policy_in_words(result, phrases)
    files = {}
    if wants_notices(args):
        notices = reports.draft_notices(
            result,
            k=args.reasons,
            method=args.method,
            reference=extras.reference,
            wording=extras.wording,
            margin=args.margin,
        )
        record = notices.record
        if args.notices:
            files[args.notices] = table_bytes(notices.table, table_format(args.notices))
        if args.letters:
            files[args.letters] = notices._page(hold=args.hold is not False).encode()
    else:
        record = reports.run_record(result) | {"margin": args.margin}
    if args.record:
        files[args.record] = (json.dumps(record, indent=2) + "\n").encode()
    write_files(files)
    if wants_notices(args):
        yield _about_notices(args, notices)
    if args.report:
        write_files({args.report: _report(args, result, notices, extras).encode()})
    yield _fingerprints(record)


def _report(args: Namespace, result: Result, notices: reports.Notices, extras: Extras) -> str:
    audit = None
    if extras.codes is not None:
        most = max([1, *map(len, extras.codes)])
        audit = reports.audit_reasons(result, extras.codes, k=most, codes=extras.wording)
    return report_page(
        result,
        notices,
        f"Recourse report: {args.file.name}",
        LIMIT,
        _elsewhere(args),
        extras.groups,
        audit,
        not args.no_lockout,
        extras.reference,
    )


def _elsewhere(args: Namespace) -> str:
    notices = (
        f"Every notice, with any cause for review, is in {args.notices.name}."
        if args.notices
        else "For every notice, with any cause for review, run the command with --notices."
    )
    results = args.out.name if args.out else "the results table"
    return f"{notices} Every row's decision is in {results}."


def _counts(result: Result) -> str:
    outcome = result.status.where((result.decision != "not decided").to_numpy(), "not decided")
    counts = "".join(f", {n:,} {name}" for name, n in outcome.value_counts().items())
    causes = result.evidence[(outcome == "invalid").to_numpy()]
    first = "".join(f"\nThe first invalid row is {row}. {why}" for row, why in causes[:1].items())
    return f"{len(outcome):,} rows{counts}.{first}"


def _about_notices(args: Namespace, notices: reports.Notices) -> str:
    total, to_review = len(notices.table), (notices.table["review"] != "").sum()
    text = f"{total:,} denied, and {to_review:,} of their notices are for review."
    if not args.letters or not len(notices.review):
        return text
    if args.hold is False:
        undecided = len(notices.review) - to_review
        others = f" {awaiting(undecided)}" if undecided else ""
        return f"{text} Those are the last letters in {args.letters.name}.{others}"
    return (
        f"{text} Those were left out of {args.letters.name}, so {awaiting(len(notices.review))} "
        "--notices and --report say why, and --no-hold prints theirs too."
    )


def _fingerprints(record: dict[str, Any]) -> str:
    return (
        f"Model {record['model'][:12]}, action set {record['action_set'][:12]}, "
        f"seed {record['seed']}, resp {record['version']}."
    )
