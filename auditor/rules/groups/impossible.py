"""Declared values that cannot work, which no cluster is needed to tell."""

from collections.abc import Iterator

from auditor.core.findings import Finding, Severity
from auditor.core.fixes import Fix
from auditor.core.resources import Resource, ResourceKind
from auditor.model.lint import WrittenCluster
from auditor.model.nodes.conflicts import Conflict, cluster_conflicts, conflicts_in
from auditor.rules.registry import Rule, check

IMPOSSIBLE = Rule(
    "intent/impossible",
    Severity.ERROR,
    "A declared value cannot work",
    "In `lint` and `plan`: AL2 on Kubernetes 1.33 or later, an instance type of another "
    "architecture than the image, a minimum size above the maximum, a group that is ahead of its "
    "cluster, a label or taint that the kubelet refuses, or both API endpoints off. In `plan` also "
    "an update that EKS refuses. Only written values count. In `lint` also a v1 NodePool with a "
    "field of v1beta1.",
    "Change one of the values that the finding names.",
    ("needed", "written"),
)


@check(WrittenCluster, IMPOSSIBLE)
def impossible_groups(cluster: WrittenCluster) -> Iterator[Finding]:
    """Report the values of each declared group that AWS or the kubelet would refuse."""
    version = cluster.intent.version
    if cluster.intent.kind.is_applied:
        version = None  # a group that exists stays on its own version when the cluster moves on
    for template in cluster.groups:
        group = template.group
        settings = dict(group.settings)
        if group.image_type:
            settings["amiType"] = group.image_type
        for conflict in conflicts_in(settings, group.kind, version):
            yield conflict_finding(template.resource, conflict)


@check(WrittenCluster, IMPOSSIBLE)
def impossible_cluster(cluster: WrittenCluster) -> Iterator[Finding]:
    """Report the values of the cluster itself that EKS would refuse."""
    for conflict in cluster_conflicts(cluster.intent.settings):
        yield conflict_finding(Resource.of(ResourceKind.CLUSTER), conflict)


def conflict_finding(resource: Resource, conflict: Conflict) -> Finding:
    """Return the finding on a conflict in a group's or a cluster's values."""
    return IMPOSSIBLE.finding(
        resource,
        conflict.message,
        fix=Fix(conflict.fix),
        setting=conflict.setting,
        expected=conflict.needed,
        actual=conflict.value,
        source=conflict.origin,
    )
