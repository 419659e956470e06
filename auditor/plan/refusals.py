"""What a plan asks for that AWS will refuse, or that no node can start with."""

from collections.abc import Iterator

from auditor.core.hardware import instance_architecture
from auditor.core.settings import Setting
from auditor.core.vocabulary import AUTHENTICATION_MODES
from auditor.model.nodes.conflicts import Conflict, cluster_conflicts, conflicts_in
from auditor.model.nodes.images import minor
from auditor.plan.access import MODE
from auditor.plan.capacity import desired_size
from auditor.plan.clusters import PlannedCluster
from auditor.plan.document import AFTER_APPLY, Change, Plan
from auditor.plan.launches import cluster_version
from auditor.plan.replacements import launch_after
from auditor.terraform.control_plane import cluster_fields
from auditor.terraform.fields import Field
from auditor.terraform.instances import Instance
from auditor.terraform.inventory import NODE_GROUP, Inventory, group_fields


def planned_conflicts(cluster: PlannedCluster) -> Iterator[tuple[Change, Conflict]]:
    """Yield the conflicts that the plan brings. One that it leaves as it was is not its own."""
    plan = cluster.plan
    for change in cluster.groups:
        if not change.after:
            continue
        old = []
        if change.before and not change.replaces:
            launch = plan.before.launch_of(change.before)
            old = _of_group(plan.before, change.before, launch, is_new=False)
        is_new = "create" in change.actions
        launch = launch_after(plan, change)
        for conflict in _of_group(plan.after, change.after, launch, is_new=is_new):
            # A group that stays as it is gets ahead only of a cluster that goes back.
            if conflict not in old and not (change.idle and conflict.setting == "version"):
                yield change, conflict
        if change.before and launch:
            for conflict in _other_architecture(plan, change.before, launch):
                yield change, conflict
    if cluster.change:
        for conflict in (*_no_endpoint(cluster.change), *_of_cluster_update(cluster)):
            yield cluster.change, conflict


def _of_group(
    inventory: Inventory, group: Instance, launch: Instance | None, *, is_new: bool
) -> list[Conflict]:
    fields = group_fields(group)
    if launch:
        # What AWS is yet to fill in on a new group leaves the template's value standing.
        from_launch = inventory.launch_fields(launch)
        fields |= {
            name: field
            for name, field in from_launch.items()
            if name not in fields or not fields[name].known
        }
    if is_new and fields.get("version", Field(None)).value is AFTER_APPLY:
        del fields["version"]  # EKS gives it the cluster's
    settings = {name: Setting(field.value) for name, field in fields.items()}
    version = cluster_version(inventory, group)
    if group.type != NODE_GROUP:
        return list(conflicts_in(settings, "self-managed", version))
    found = list(conflicts_in(settings, "managed", version))
    if not any(conflict.setting == "scaling.min" for conflict in found):
        found += _minimum_above_size(group)
    return found


def _other_architecture(plan: Plan, group: Instance, launch: Instance) -> Iterator[Conflict]:
    """Yield a conflict if the instance type changes architecture, and the image stays.

    An image's id does not tell its architecture, but the type that has run it so far does.
    """
    old = plan.before.launch_of(group)
    if not (old and old.text("image_id") and old.text("image_id") == launch.text("image_id")):
        return
    types = [each.text("instance_type") or "" for each in (old, launch)]
    was, will = map(instance_architecture, types)
    if was and will and was != will:
        yield Conflict(
            setting="instanceTypes",
            message=f"The image stays the one that runs on {types[0]} ({was}), and cannot start "
            f"{types[1]} ({will}).",
            fix=f"Change the image to one for {will} in the same plan.",
            value=[types[1]],
            needed=f"types for {was}",
        )


def _minimum_above_size(group: Instance) -> Iterator[Conflict]:
    minimum, size = group_fields(group).get("scaling.min"), desired_size(group).value
    if minimum and minimum.known and isinstance(size, int) and minimum.value > size:
        yield Conflict(
            setting="scaling.min",
            message=f"The minimum size, {minimum.value}, is above the desired size, {size}, which "
            "EKS refuses.",
            fix="Raise the desired size first. Where Terraform ignores it, as the EKS module "
            "does, use `aws eks update-nodegroup-config`.",
            value=minimum.value,
            needed=f"at most {size}",
        )


def _no_endpoint(change: Change) -> Iterator[Conflict]:
    if change.idle or not (change.after and change.after.managed):
        return
    fields = cluster_fields(change.after.attributes)
    yield from cluster_conflicts({name: Setting(field.value) for name, field in fields.items()})


def _of_cluster_update(cluster: PlannedCluster) -> Iterator[Conflict]:
    change = cluster.change
    if not (change and change.before and change.after):
        return
    old, new = minor(change.before.text("version")), minor(change.after.text("version"))
    if old and new and new > old + 1:
        yield Conflict(
            setting="version",
            message=f"EKS upgrades one minor version at a time, and the cluster is on 1.{old}.",
            fix=f"Upgrade to 1.{old + 1} first.",
            value=f"1.{new}",
            needed=f"1.{old + 1}",
        )
    if old and new and new < old:
        yield Conflict(
            setting="version",
            message=f"The cluster is on 1.{old} already. EKS would refuse the older version, or "
            "take it as a request to roll the cluster back.",
            fix=f"Write 1.{old}. If a rollback is meant, accept it with an ignore.",
            value=f"1.{new}",
            needed=f"at least 1.{old}",
        )
    if any(loss.setting == MODE for loss in cluster.access.losses):
        return  # those who would be locked out are the greater news
    was, will = cluster.access.before.mode, cluster.access.after.mode
    if was and will and AUTHENTICATION_MODES.index(will) < AUTHENTICATION_MODES.index(was):
        yield Conflict(
            setting=MODE,
            message=f"EKS does not let a cluster go back from {was} mode.",
            fix=f"Write {was}.",
            value=will.value,
            needed=was.value,
        )
