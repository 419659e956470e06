"""The live grants of a plan's clusters, from a snapshot."""

from collections.abc import Iterator
from dataclasses import replace

from auditor.core.findings import Gap, GapSource, Place
from auditor.core.replies import self_managed_asgs
from auditor.core.snapshot import ClusterSnapshot, Snapshot
from auditor.model.access.effective import Access, build_access
from auditor.plan.clusters import PlannedCluster


def with_live_access(
    clusters: list[PlannedCluster], snapshot: Snapshot
) -> tuple[list[PlannedCluster], list[Gap]]:
    """Return the clusters with their live access, and a gap for each whose access is not there."""
    joined, gaps = [], []
    for cluster in clusters:
        # Nobody keeps access to a cluster that goes, or has any to one that is new.
        if not cluster.access.lasts:
            joined.append(cluster)
            continue
        saved = list(_fitting(cluster.place, snapshot))
        found = [build_access(each, ()) for each in saved]
        if reason := _why_unusable(found):
            gaps.append(
                Gap(source=GapSource.INTENT, what="snapshot", reason=reason, place=cluster.place)
            )
            joined.append(cluster)
        else:
            joined.append(replace(cluster, live=found[0], live_groups=_group_names(saved[0])))
    return joined, gaps


def _fitting(place: Place, snapshot: Snapshot) -> Iterator[ClusterSnapshot]:
    for saved in snapshot.clusters:
        if (
            place.account in (None, saved.place.account)
            and place.region in (None, saved.place.region)
            and place.cluster in (None, saved.place.cluster)
        ):
            yield saved


def _group_names(saved: ClusterSnapshot) -> frozenset[str] | None:
    """Return the groups and Fargate profiles, unless something else may give the cluster nodes."""
    reads = (saved.cluster, saved.nodegroups, saved.fargate_profiles, saved.asgs)
    if not (saved.cluster.value and all(read.known for read in reads)):
        return None
    if saved.cluster.value.get("computeConfig", {}).get("enabled"):
        return None
    asgs = [asg["AutoScalingGroupName"] for asg in self_managed_asgs(saved)]
    return frozenset(
        [*(saved.nodegroups.value or ()), *(saved.fargate_profiles.value or ()), *asgs]
    )


def _why_unusable(found: list[Access]) -> str | None:
    if not found:
        return "it does not hold this cluster"
    if len(found) > 1:
        return (
            "the plan does not say which of its clusters is meant; "
            "save that one alone, with `snapshot --cluster NAME`"
        )
    (access,) = found
    if not access.aws_auth_known:
        return "it does not hold this cluster's aws-auth"
    if not access.entries_listed or access.unread_entries:
        return "it does not hold all of this cluster's access entries"
    return None
