"""No command that would trade working nodes for ones that are faulty, or against intent."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from auditor.core.findings import Finding, Place, RootCause
from auditor.core.fixes import Fix, Relaunch
from auditor.core.text import series
from auditor.model.nodes.group import NodeGroup
from auditor.model.nodes.running import unmet_on_next_node
from auditor.model.nodes.template import NodeTemplate
from auditor.model.subject import Subject
from auditor.rules import causes
from auditor.rules.after.mask import masked

Judged: TypeAlias = tuple[Subject, Finding]
FindingsOn: TypeAlias = Callable[[Subject], Iterable[Finding]]


def guard_fixes(judged: Sequence[Judged], findings_on: FindingsOn) -> list[Finding]:
    """Return the findings, less each command that would start nodes which nobody wants.

    `findings_on` runs the checks, here on a group as the command would leave it.
    """
    owners: dict[tuple[Place, RootCause], list[Judged]] = defaultdict(list)
    for subject, finding in judged:
        for cause in finding.explains:
            owners[finding.place, cause].append((subject, finding))
    guarded = []
    for subject, finding in judged:
        if isinstance(subject, NodeGroup) and (relaunch := finding.fix.relaunch):
            known = []
            for cause in _harms(subject):
                known += [(on, _root(harm, owners)) for on, harm in owners[finding.place, cause]]
            if objection := _objection(subject, relaunch, known, findings_on):
                text = f"Do not replace the nodes yet: {objection} {relaunch.way_back}"
                finding = replace(finding, fix=Fix(text.strip()))
        guarded.append(finding)
    return guarded


def _root(finding: Finding, owners: Mapping[tuple[Place, RootCause], list[Judged]]) -> Finding:
    """Return the finding that the report will show in place of this one."""
    for cause in sorted(finding.caused_by):
        for _, owner in owners.get((finding.place, cause), ()):
            return owner
    return finding


def _harms(group: NodeGroup) -> list[RootCause]:
    return [causes.cannot_join(group.resource), causes.failing_nodes(group.resource)]


def _objection(
    group: NodeGroup, relaunch: Relaunch, known: Sequence[Judged], findings_on: FindingsOn
) -> str | None:
    """Say why the group's new nodes are not wanted. `known` is what harms them as it stands."""
    after = group.after(relaunch)
    for subject, finding in known:
        # A fault of the group or its template is judged anew below: a move may leave it behind.
        if after is group or not isinstance(subject, NodeGroup | NodeTemplate):
            return (
                f"new ones would fail. First mend {finding.rule} on {finding.resource}, "
                "then audit again for the command."
            )
    if after is not group:
        subjects: list[Subject] = [*after.templates, after]
        for subject in subjects:
            for finding in findings_on(subject):
                if finding.explains.intersection(_harms(group)):
                    return f"new ones would fail, with {finding.rule}. {masked(finding).message}"
        if after.node_identity != group.node_identity:
            return (
                "new ones would have another instance profile. "
                "Make sure that its role may join the cluster before you move the group."
            )
    if unmet := unmet_on_next_node(after):
        return (
            f"new ones would differ from the declaration in {series(unmet)}. "
            "Put that right, or change the declaration, then audit again for the command."
        )
    return None
