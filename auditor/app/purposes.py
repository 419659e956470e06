"""What each command loads a fleet for. It reads nothing else, and fails on nothing else."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from auditor.collectors.reads import READS, SECTION_READS
from auditor.core.snapshot import ClusterSnapshot

if TYPE_CHECKING:
    from auditor.model.cluster import GroupFilter


@dataclass(frozen=True, kw_only=True)
class Purpose:
    """How much of a fleet is read and judged."""

    sections: frozenset[str] = frozenset(SECTION_READS)  # of the Snapshot
    with_checks: bool = True  # or else each verdict is empty
    only_groups: "GroupFilter | None" = None  # no other group is judged or diagnosed
    for_replay: bool = False  # also read what other intent may need of a saved snapshot
    with_addons: bool = False  # of every cluster, and not only where intent declares one
    with_stacks: bool = True  # a cluster without intent gets the stacks that made its groups
    with_authors: bool = False  # ask CloudTrail who made each change that was found


_GROUPS = frozenset(
    {
        "cluster",
        "nodegroups",
        "nodes",
        "karpenter",
        "asgs",
        "instances",
        "templates",
        "launch_configurations",
        "images",
    }
)

_ACCESS = _GROUPS | {
    "fargate_profiles",
    "access_entries",
    "access_policies",
    "aws_auth",
    "admin_bindings",
    "roles",
    "users",
    "instance_profiles",
}
# How a cluster is set up, and nothing on why a part of it fails.
_CONFIGURATION = _ACCESS | {
    "addons",
    "kubelet_configs",
    "older_versions",
    "scheduled_actions",
    "stacks",
}
_NOT_ABOUT_GROUPS = {"addons", "addon_names", "admin_bindings", "calendar", "users"}

AUDIT = Purpose(with_authors=True)
SNAPSHOT = Purpose(with_authors=True, for_replay=True)
FIX = Purpose()
EXPLAIN = Purpose(sections=frozenset(SECTION_READS) - _NOT_ABOUT_GROUPS)
INVENTORY = Purpose(sections=_GROUPS | {"calendar"}, with_checks=False)
ACCESS = Purpose(sections=_ACCESS, with_checks=False)
CONFIGURATION = Purpose(sections=_CONFIGURATION, with_checks=False, with_addons=True)


def skipped_sources(cluster: ClusterSnapshot, purpose: Purpose) -> tuple[str, ...]:
    """Return what was left out of a cluster's reads, as far as the purpose needs it."""
    sources = {READS[SECTION_READS[section]].skip for section in purpose.sections}
    sources |= {section.replace("_", "-") for section in purpose.sections}
    return tuple(source for source in cluster.skipped if source in sources)
