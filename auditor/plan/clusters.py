"""A plan, cluster by cluster: the subjects that the plan rules look at."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from auditor.core.findings import Place
from auditor.model.access.effective import Access
from auditor.plan.access import PlannedAccess
from auditor.plan.capacity import PlannedCapacity
from auditor.plan.differences import PlannedDifference, attribute_differences
from auditor.plan.document import Change, Plan
from auditor.plan.groups import follow_groups
from auditor.plan.parts import destroyed_parts
from auditor.plan.replacements import NodeReplacement, replacements_in, ungrouped_configurations
from auditor.plan.role_policies import Detachments, detachments
from auditor.plan.twins import orphaned_twins
from auditor.terraform import config_maps
from auditor.terraform.inventory import (
    ACCESS_ENTRY,
    CLUSTER,
    CONFIGURATION,
    FARGATE_PROFILE,
    POLICY_ASSOCIATION,
)


@dataclass(frozen=True)
class DestroyedCluster:
    """A cluster that the plan destroys or replaces. Nothing else about it is judged."""

    place: Place
    change: Change
    successor: Change | None  # one of the same name at another address
    resource: None = None

    @cached_property
    def differences(self) -> list[PlannedDifference]:
        """The values that force its replacement."""
        before, after = self.change.before, self.change.after
        if not (before and after):
            return []
        found = attribute_differences(before, after, sorted(self.change.forcing), lambda _: {})
        forcing = tuple(f"attribute.{path}" for path in self.change.replace_paths)
        return [difference for difference in found if difference.setting.startswith(forcing)]


@dataclass(frozen=True)
class PlannedCluster:
    """The part of a plan that concerns one cluster."""

    plan: Plan
    place: Place
    changes: list[Change] = field(default_factory=list)  # of its resources, idle ones included
    detached: Detachments = field(default_factory=dict)  # in the whole plan
    # By the address of one that is destroyed, another resource that stands for the same object.
    twins: Mapping[str, Change] = field(default_factory=dict)
    parts: Sequence[Change] = ()  # the pools and vital add-ons that are destroyed
    live: Access | None = None  # from a snapshot
    live_groups: frozenset[str] | None = None  # from it too: see PlannedCapacity
    resource: None = None

    @cached_property
    def change(self) -> Change | None:
        """The change of the cluster itself, or else of a data source that describes it."""
        return max(
            self._of_type(CLUSTER),
            key=lambda change: (change.instance.managed, "delete" in change.actions),
            default=None,
        )

    @cached_property
    def destroyed(self) -> DestroyedCluster | None:
        if not (self.change and self.change.instance.managed and "delete" in self.change.actions):
            return None
        created = [change for change in self._of_type(CLUSTER) if change.actions == {"create"}]
        return DestroyedCluster(self.place, self.change, next(iter(created), None))

    @cached_property
    def groups(self) -> list[Change]:
        return follow_groups(self.changes, self.place.cluster)

    @cached_property
    def replacements(self) -> list[NodeReplacement]:
        return list(replacements_in(self.plan, [*self.groups, *self._of_type(CONFIGURATION)]))

    @cached_property
    def capacity(self) -> PlannedCapacity:
        return PlannedCapacity(self.change, self.groups, self.changes, self.live_groups)

    @cached_property
    def access(self) -> PlannedAccess:
        return PlannedAccess(self.plan, self.change, self.changes, self.detached, self.live)

    def _of_type(self, resource_type: str) -> list[Change]:
        return [change for change in self.changes if change.instance.type == resource_type]


def planned_clusters(plan: Plan) -> list[PlannedCluster]:
    """Sort the plan's changes to nodes and access by cluster."""
    changes = {
        instance.address: plan.change_of(instance)
        for inventory in (plan.before, plan.after)
        for instance in (
            *inventory.clusters(),
            *inventory.groups(),
            *inventory.managed(ACCESS_ENTRY, POLICY_ASSOCIATION, FARGATE_PROFILE),
            *config_maps.writers(inventory),
        )
    }
    parts = dict.fromkeys(destroyed_parts(plan))
    places = {}
    for change in (*changes.values(), *ungrouped_configurations(plan), *parts):
        if change.before:
            places[change] = plan.before.place_of(change.instance)
        else:
            places[change] = plan.after.place_of(change.instance)
    # What is new in a cluster that is replaced under another name belongs to that replacement.
    renamed = {
        plan.after.place_of(change.after): place
        for change, place in places.items()
        if change.after and change.after.type == CLUSTER and change.replaces
    }
    for change, place in places.items():
        if not change.before:
            places[change] = renamed.get(place, place)
    named = {place for place in places.values() if place.cluster}
    by_place: dict[Place, list[Change]] = defaultdict(list)
    for change, place in places.items():
        by_place[_completed(place, named)].append(change)
    detached = detachments(plan)
    clusters = []
    for place, members in by_place.items():
        lost = [change for change in members if change in parts]
        others = [change for change in members if change not in parts]
        orphans = orphaned_twins(others)
        standing = [change for change in others if change not in orphans]
        twins = {deletion.instance.address: orphan for orphan, deletion in orphans.items()}
        clusters.append(PlannedCluster(plan, place, standing, detached, twins, lost))
    return clusters


def _completed(place: Place, named: set[Place]) -> Place:
    """Return the one cluster that fits what has no ARN yet, or aws-auth, which names none."""
    if place.cluster and place.account:
        return place
    fitting = [
        other
        for other in named
        if place.cluster in (None, other.cluster) and place.region in (None, other.region)
    ]
    if len({other.cluster for other in fitting}) != 1:
        return place
    fullest = (
        [other for other in fitting if other.account]
        or [other for other in fitting if other.region]
        or fitting
    )
    if len(fullest) == 1:
        return fullest[0]
    return place
