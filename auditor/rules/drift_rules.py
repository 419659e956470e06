"""The rules that the comparers of all kinds of resource share."""

from collections.abc import Iterator
from typing import Any

from auditor.core.findings import Finding, Gap, GapSource, Severity
from auditor.core.fixes import Fix
from auditor.core.resources import Resource
from auditor.core.settings import Cause, Unknown
from auditor.model.compare import Mismatch
from auditor.model.joined import JoinedSettings
from auditor.model.nodes.declarable import Diagnosis
from auditor.rules.registry import Rule

_SIDES = ("declared", "live")

CHANGED = Rule(
    "drift/changed",
    Severity.WARNING,
    "A declared setting is not in effect",
    "A declared setting differs from what the group's next node gets, or from what the cluster, "
    "an add-on or a principal's mapping has. An error if that makes the principal an admin. "
    "Info if the intent file declares what the running nodes have by default.",
    "Apply the declaration again, or change it if the live value is the one you want.",
    _SIDES,
)
MISSING = Rule(
    "drift/missing",
    Severity.WARNING,
    "A declared group, add-on or principal is not there",
    "Intent declares a node group, an add-on or a principal that the cluster does not have.",
    "Apply the declaration, or remove it if this was deleted on purpose.",
    _SIDES,
)
UNMANAGED = Rule(
    "drift/unmanaged",
    Severity.WARNING,
    "A group or principal is there and not declared",
    "Intent lists the cluster's groups or principals, and the cluster has one more. An error if "
    "it has admin rights. Info for a class of Karpenter or Auto Mode, which has nodes only through "
    "a pool.",
    "Declare it, or delete it. If another team manages it, mark the intent source as partial.",
    _SIDES,
)
UNKNOWN = Rule(
    "intent/unknown",
    Severity.INFO,
    "A declared value cannot be worked out",
    "The value rests on something that is not in the configuration, such as a data source. It is "
    "never drift.",
    "To have it compared, supply it: with the state as a second --intent, with --var, or in an "
    "intent file.",
    _SIDES,
)
IGNORED = Rule(
    "intent/ignored",
    Severity.WARNING,
    "The Terraform module discards an input",
    "terraform-aws-modules/eks drops the input without an error, so `terraform plan` shows no "
    "change. The finding names the switch that causes it, and stands in place of drift/changed. "
    "Info if the value holds anyway.",
    "Change the switch that the finding names, or move the value to an input that the module "
    "reads.",
    _SIDES,
)
UNCHECKED = Rule(
    "drift/unchecked",
    Severity.INFO,
    "A declared setting could not be compared",
    "The live value cannot be told without running the user data, the group's OS is not "
    "recognised, or EKS is in the middle of changing it.",
    "Look at a running Node with `eks-auditor explain`, or give the setting a literal value in "
    "the user data.",
    _SIDES,
)


def disagreements(resource: Resource, declared: JoinedSettings) -> Iterator[Gap]:
    """Yield a gap for each setting that two sources declare differently."""
    for disagreement in declared.disagreements:
        yield Gap(
            source=GapSource.INTENT,
            what=f"intent {disagreement.setting}",
            reason=f"{disagreement.first} and {disagreement.second} declare different values, "
            "so it was not compared",
            resource=resource,
        )


def not_compared(
    resource: Resource, mismatch: Mismatch, fix: Fix | None = None
) -> Iterator[Finding]:
    """Say which side of a mismatch is unknown. `fix` is for a live value that is."""
    wanted, live = mismatch.declared.value, mismatch.live.value
    if isinstance(wanted, Unknown):
        # The live value is left out: the declared one may be unknown for being sensitive.
        yield UNKNOWN.finding(
            resource,
            f"Not compared: {wanted.reason}.",
            setting=mismatch.setting,
            source=mismatch.declared.origin,
        )
    elif isinstance(live, Unknown) and live.cause is not Cause.UNREAD:
        yield UNCHECKED.finding(
            resource,
            f"Not compared: {live.reason}.",
            setting=mismatch.setting,
            fix=fix,
            expected=wanted,
            source=mismatch.declared.origin,
        )


def changed(
    resource: Resource, mismatch: Mismatch, diagnosis: Diagnosis, **details: Any
) -> Finding:
    """Return the finding on a declared setting whose live value differs."""
    return CHANGED.finding(
        resource,
        diagnosis.message,
        fix=diagnosis.fix,
        setting=mismatch.setting,
        expected=mismatch.declared.value,
        actual=mismatch.live.value,
        source=mismatch.declared.origin,
        changed_by=diagnosis.changed_by,
        diff=mismatch.diff,
        **details,
    )
