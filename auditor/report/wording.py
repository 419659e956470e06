"""Phrases that the formats and Slack share. None of them is escaped for any format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from auditor.core.findings import Finding, Gap, Place, Severity
from auditor.core.report import Ignored
from auditor.core.text import count, printable

HOW_TO_IGNORE = (
    "To accept a finding, list its Ignore entry under `ignore:` in eks-auditor.yaml, "
    "after `version: 1`."
)


def one_line(text: str) -> str:
    """Return the text with its newlines and control characters spelt out."""
    return printable(text).replace("\n", "\\n")


def clip(text: str, size: int) -> str:
    """Return at most `size` characters, the last of them an ellipsis if some are left out."""
    if len(text) <= size:
        return text
    return text[: size - 1] + "…"


def tally(findings: Iterable[Finding]) -> str:
    """Return the findings' numbers: `1 error, 2 warnings, 3 info`."""
    levels = Counter(finding.severity for finding in findings)
    return ", ".join(level_count(levels[level], level) for level in Severity if levels[level])


def level_count(number: int, level: Severity) -> str:
    """Return `2 errors`, or `2 info`, which has no plural."""
    if level is Severity.INFO:
        return f"{number} info"
    return count(number, level)


def place_list(places: Iterable[Place]) -> str:
    """Name every place, with each account and region once: `a, b (111122223333, eu-west-1)`."""
    names_by_region: dict[Place, list[str]] = {}
    for place in dict.fromkeys(places):
        names = names_by_region.setdefault(replace(place, cluster=None), [])
        if place.cluster:
            names.append(place.cluster)
    lists = (replace(region, cluster=", ".join(names)) for region, names in names_by_region.items())
    return "; ".join(filter(None, map(str, lists)))


def gap_text(gap: Gap) -> str:
    """Return what was not checked and why, without its cluster."""
    # An error names its file, which `what` may have named already.
    reason = gap.reason.removeprefix(f"{gap.what.rpartition(' ')[2]}: ")
    return ": ".join(filter(None, [gap.resource, gap.what, reason]))


def located(item: Finding | Gap) -> str:
    """Return a finding or a gap in one line, with its cluster."""
    if isinstance(item, Gap):
        what = gap_text(item)
    else:
        what = " ".join(filter(None, [item.rule, item.resource, item.setting]))
    return ": ".join(filter(None, [str(item.place), what]))


def excuse(ignored: Ignored) -> str:
    """Return why something is ignored, and for how long."""
    if ignored.until:
        return f"{ignored.reason} (until {ignored.until})"
    return ignored.reason


def ignore_entry(fingerprint: str) -> str:
    """Return the entry of the config file's `ignore` list that accepts one finding."""
    return f"{{fingerprint: {fingerprint}, reason: WHY}}"


def ignore_choices(fingerprints: Mapping[str, str]) -> str:
    """Return the ignore of the first finding, and what to put in it for each of the others."""
    (first, label), *others = fingerprints.items()
    if not others:
        return f"Ignore: {ignore_entry(first)}"
    choices = [(ignore_entry(first), label), *others]
    return one_line(f"Ignore: {'; '.join(' for '.join(filter(None, pair)) for pair in choices)}")
