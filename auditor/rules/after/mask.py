"""No credential and no sensitive value in a finding, whichever check made it."""

from dataclasses import replace

from auditor.core.findings import Excerpt, Finding
from auditor.core.fixes import Fix
from auditor.core.masking import is_masked, mask_text, mask_value
from auditor.core.settings import Json

_SENSITIVE = "(sensitive)"


def without_sensitive_text(finding: Finding) -> Finding:
    """Return a finding on user data that Terraform marks as sensitive, less all that quotes it."""
    if finding.setting == "userData":
        finding = replace(finding, expected=_SENSITIVE, actual=_SENSITIVE)
    return replace(finding, excerpt=None, diff=())


def masked(finding: Finding) -> Finding:
    """Return the finding with its values, its diff and its excerpt masked."""
    key = finding.setting or ""
    expected, actual = mask_value(key, finding.expected), mask_value(key, finding.actual)
    digests = _digests(finding.expected, expected) | _digests(finding.actual, actual)
    return replace(
        finding,
        expected=expected,
        actual=actual,
        message=_replaced(finding.message, digests),
        fix=_masked_fix(finding.fix, digests),
        diff=tuple(line[:1] + mask_text(line[1:]) for line in finding.diff),
        excerpt=_masked_excerpt(finding.excerpt),
    )


def _digests(value: Json, masked_value: Json) -> dict[str, str]:
    """Return each text that masking changed in a value, with what it became."""
    if value is masked_value or value == masked_value:  # NaN equals nothing
        return {}
    if isinstance(value, str):
        return {value: masked_value}
    if isinstance(value, dict):
        value, masked_value = value.values(), masked_value.values()
    found: dict[str, str] = {}
    for item, masked_item in zip(value, masked_value, strict=True):
        found |= _digests(item, masked_item)
    return found


def _replaced(text: str, digests: dict[str, str]) -> str:
    for secret, digest in digests.items():
        text = text.replace(secret, digest)
    return text


def _masked_fix(fix: Fix, digests: dict[str, str]) -> Fix:
    """Return the fix without credentials, and without its commands if one holds any.

    A command would either show the credential, or write its digest in its place.
    """
    fix = replace(fix, text=_replaced(fix.text, digests), then=_replaced(fix.then, digests))
    if not any(is_masked(_replaced(str(command), digests)) for command in fix.commands):
        return fix
    text = (
        f"{fix.text.rstrip(':.')}. No command is given, as it would hold a value that may be a "
        "credential."
    )
    return replace(fix, text=text, commands=())


def _masked_excerpt(excerpt: Excerpt | None) -> Excerpt | None:
    if excerpt is None:
        return None
    return replace(
        excerpt, lines=tuple((number, mask_text(text)) for number, text in excerpt.lines)
    )
