"""SARIF 2.1.0, within what GitHub code scanning accepts."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from auditor.core.findings import Finding, Place, Severity
from auditor.core.report import Report, RuleDescription
from auditor.core.settings import Json
from auditor.core.text import count, printable
from auditor.report.blocks import Block
from auditor.report.json import dumps, finding_json
from auditor.report.summary import intent_lines, scope_lines
from auditor.report.wording import clip, excuse, located

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
_PROPERTIES = ("account", "region", "cluster", "setting", "expected", "actual", "changedBy")
_MOST_RESULTS, _DESCRIPTION_SIZE = 25_000, 1024


def render(report: Report) -> str:
    """Return one run, with a result for each finding and a notification for all else."""
    findings = report.findings[:_MOST_RESULTS]
    anchors = _anchors(report)
    run = {
        "tool": {
            "driver": {
                "name": "eks-auditor",
                "version": version("eks-drift-auditor"),
                "rules": [_rule(rule) for rule in report.rules],
            }
        },
        "invocations": [
            {
                "executionSuccessful": report.complete,
                "startTimeUtc": f"{report.taken_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
                "toolExecutionNotifications": [
                    {"level": level, "message": _message(text)}
                    for level, text in _notifications(report)
                ],
            }
        ],
        "results": [_result(finding, anchors, report.taken_at) for finding in findings],
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: RuleDescription) -> Json:
    return {
        "id": rule.id,
        "shortDescription": _description(rule.summary),
        "fullDescription": _description(rule.description),
        "help": _message(rule.remedy),
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": ["eks", rule.id.partition("/")[0]]},
    }


def _description(text: str) -> Json:
    # Escapes count towards GitHub's limit.
    added = len(_message(text)["text"]) - len(text)
    return _message(clip(text, _DESCRIPTION_SIZE - added))


def _notifications(report: Report) -> Iterator[tuple[str, str]]:
    yield from (("error", f"Not checked: {located(gap)}") for gap in report.gaps)
    if (excess := len(report.findings) - _MOST_RESULTS) > 0:
        yield "warning", f"Left out for size: the {count(excess, 'least severe finding')}."
    yield from (("note", line) for line in (*scope_lines(report), *intent_lines(report)))
    # Not suppressed results: GitHub would raise an alert for each of those all the same.
    yield from (
        ("note", f"Ignored: {located(entry.item)}: {excuse(entry)}") for entry in report.ignored
    )


def _result(finding: Finding, anchors: dict[Place, str], now: datetime) -> Json:
    block, details = Block((finding,)), finding_json(finding)
    _, expected_word, actual_word = block.headers
    values = [
        f"{name}: {expected_word} {wanted}, {actual_word} {found}."
        for name, wanted, found in block.rows
    ]
    subject = ", ".join(filter(None, [str(finding.place), finding.resource]))
    lines = [
        f"{subject}: {finding.message}",
        *values,
        *block.diff,
    ]
    if author := block.author(now):
        lines.append(f"It was {author}.")
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": _message("\n".join([*lines, f"Fix: {finding.fix}"])),
        "locations": [
            {
                "physicalLocation": _physical(finding, anchors),
                "logicalLocations": [
                    {"name": finding.resource, "fullyQualifiedName": subject, "kind": "resource"}
                ],
            }
        ],
        # GitHub tracks an alert by this key alone, and its upload action keeps a given value.
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        "properties": {key: details[key] for key in _PROPERTIES},
    }


def _message(text: str) -> Json:
    """Escape SARIF's plain text, where `{0}` is a placeholder and `[text](target)` a link."""
    plain = printable(text).replace("{", "{{").replace("}", "}}")
    if "](" in plain:
        plain = plain.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": plain}


def _physical(finding: Finding, anchors: dict[Place, str]) -> Json:
    """Return a location. GitHub hides a result without one, so a live finding borrows one."""
    if finding.source and (uri := _uri(finding.source.file)):
        line = finding.source.line or 1
    else:
        parts = "eks", *_address(finding.place)
        made_up = "/".join(quote(part, safe="", errors="replace") for part in parts)
        uri, line = anchors.get(finding.place, made_up), 1
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1}
    return {"artifactLocation": {"uri": uri}, "region": region}


def _address(place: Place) -> Iterator[str]:
    return filter(None, [place.account, place.region, place.cluster])


def _anchors(report: Report) -> dict[Place, str]:
    """Return a file of each cluster's intent."""
    uris = {
        cluster.place: next(filter(None, map(_uri, cluster.intent)), None)
        for cluster in report.clusters
    }
    return {place: uri for place, uri in uris.items() if uri}


def _uri(file: str | None) -> str | None:
    if not file or file in ("-", "<stdin>") or "://" in file:
        return None
    relative = Path(os.path.relpath(Path(file).resolve(), _repository()))
    if ".." in relative.parts:
        return None
    return quote(os.fsencode(relative.as_posix()))


def _repository() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
