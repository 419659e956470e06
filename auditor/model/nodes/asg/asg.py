"""An Auto Scaling group, and the instances that it has in service."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.core.fixes import Command
from auditor.core.replies import is_current, overrides_of, tags_of, template_reference
from auditor.core.settings import Json
from auditor.core.snapshot import ABSENT, Read, Reply, read_of
from auditor.core.trail import Changed, Suspect, TrailQuery, setter
from auditor.model.nodes.asg.launch import LaunchSpec, launch_of, without_value
from auditor.model.nodes.live_cluster import LiveCluster
from auditor.model.nodes.node import Node

_SPEC = "LaunchTemplateSpecification"
SIZE_FIELDS = {
    "scaling.min": "MinSize",
    "scaling.max": "MaxSize",
    "scaling.desired": "DesiredCapacity",
}


@dataclass(frozen=True, eq=False)
class Asg:
    """A group's ASG. The reply is empty if a managed group has none, or it was not read."""

    cluster: LiveCluster
    reply: Reply
    override: Reply | None = None  # of its mixed instances policy, if it stands for that alone

    @property
    def found(self) -> bool:
        return bool(self.reply)

    @property
    def known(self) -> bool:
        """Whether it was found, or is surely not there. An unread list may still hold some."""
        return self.found or self.cluster.snapshot.asgs.known

    @property
    def name(self) -> str:
        return str(self.reply.get("AutoScalingGroupName", ""))

    @property
    def trail_name(self) -> str:
        return Changed.ASG.named(self.name)

    @cached_property
    def tags(self) -> dict[str, str]:
        return tags_of(self.reply)

    @cached_property
    def launch(self) -> Read[LaunchSpec]:
        """What its next instance starts from."""
        if self.found:
            return launch_of(self.cluster.snapshot, self.override or self.reply)
        if self.cluster.snapshot.asgs.known:
            return ABSENT
        return without_value(self.cluster.snapshot.asgs)

    @cached_property
    def in_service(self) -> list[Reply]:
        """Its own records of the instances that are in service."""
        records = self.reply.get("Instances", [])
        return [record for record in records if record["LifecycleState"] == "InService"]

    @property
    def capacity(self) -> int:
        """What it has in service, in the unit of its desired capacity: instances, or weights."""
        return sum(int(record.get("WeightedCapacity") or 1) for record in self.in_service)

    @property
    def is_below_size(self) -> bool:
        return self.found and self.capacity < self.reply["DesiredCapacity"]

    @property
    def has_stale_instances(self) -> bool:
        """Whether any instance started from another version than the next one will."""
        records = self.reply.get("Instances", [])
        return not all(is_current(self.cluster.snapshot, self.reply, item) for item in records)

    @property
    def suspended_processes(self) -> set[str]:
        return {item["ProcessName"] for item in self.reply.get("SuspendedProcesses", [])}

    @property
    def placement(self) -> dict[str, list[str]]:
        """The `subnets` and `instanceTypes` that it chooses from."""
        subnets = [subnet.strip() for subnet in self.reply.get("VPCZoneIdentifier", "").split(",")]
        types = {item.get("InstanceType", "") for item in overrides_of(self.reply)}
        return {"subnets": sorted(filter(None, subnets)), "instanceTypes": sorted(types - {""})}

    @cached_property
    def instance_types(self) -> list[str]:
        """The types that it starts from this view's template, and not from another's."""
        main = template_reference(self.reply)
        own = template_reference(self.override or self.reply)
        if overrides := overrides_of(self.reply):
            fitting = [item for item in overrides if (template_reference(item) or main) == own]
            return [item["InstanceType"] for item in fitting if "InstanceType" in item]
        launch = self.launch.value
        if launch and "InstanceType" in launch.data:
            return [launch.data["InstanceType"]]
        return []

    @cached_property
    def overrides(self) -> list["Asg"]:
        """One view for each further template that its mixed instances policy starts."""
        if self.override:
            return []
        seen = {template_reference(self.reply), None}
        views = []
        for override in overrides_of(self.reply):
            reference = template_reference(override)
            if reference not in seen:
                seen.add(reference)
                views.append(replace(self, override=override))
        return views

    def on_version(self, template_id: str, version: int) -> "Asg":
        """Return the ASG as it would be, with each use of that template at that version."""

        def moved(reply: Reply, key: str) -> Reply:
            reference = template_reference(reply)
            if reference is None or key not in reply:
                return reply
            spec = {"LaunchTemplateName": reference.key, "Version": reference.version}
            if "LaunchTemplateId" in reply[key]:  # a reply has both, and a request only one
                spec = {"LaunchTemplateId": reference.key, "Version": reference.version}
            template = read_of(self.cluster.snapshot.templates, reference.key).value
            if template and template.id == template_id:
                spec["Version"] = str(version)
            return {**reply, key: spec}

        policy = self.reply.get("MixedInstancesPolicy")
        if not policy:
            return Asg(self.cluster, moved(self.reply, "LaunchTemplate"))
        mixed = dict(moved(policy["LaunchTemplate"], _SPEC))
        if overrides := overrides_of(self.reply):
            mixed["Overrides"] = [moved(override, _SPEC) for override in overrides]
        policy = {**policy, "LaunchTemplate": mixed}
        return Asg(self.cluster, {**self.reply, "MixedInstancesPolicy": policy})

    def movers(self) -> list[Suspect]:
        """Return the calls that may have put it on the version that it starts from."""
        reference, launch = template_reference(self.reply), self.launch.value
        if self.override or not (reference and launch and launch.template):
            return []
        pointed = setter(self.trail_name, "launchTemplate.version", reference.version)
        if reference.version.isdecimal():
            return [pointed]
        # An alias moves by itself, so to point at it counts only once the version was there.
        movers = [replace(pointed, after=launch.made_at)]
        if reference.version == "$Default":
            names = Changed.TEMPLATE.named(launch.template.id), Changed.TEMPLATE.named(launch.name)
            movers.append(Suspect(TrailQuery("default", names), launch.version))
        return movers

    def point_at(self, launch: LaunchSpec) -> Command:
        """Return the command that puts the ASG on another version of a template that it uses."""
        assert launch.template and launch.version, "a launch configuration has no versions"
        reply = self.on_version(launch.template.id, launch.version).reply
        # --launch-template would drop a policy, and with it the Spot share and instance types.
        if "MixedInstancesPolicy" in reply:
            policy = json.dumps(reply["MixedInstancesPolicy"], separators=(",", ":"))
            return self.command("update-auto-scaling-group", "--mixed-instances-policy", policy)
        target = f"LaunchTemplateId={launch.template.id},Version={launch.version}"
        return self.command("update-auto-scaling-group", "--launch-template", target)

    @property
    def has_running_warm_pool(self) -> bool:
        """Whether an instance may have run for days before it was put in service."""
        return bool(self.reply.get("WarmPoolConfiguration", {}).get("PoolState") == "Running")

    def image_of(self, record: Reply) -> str | None:
        """Return the id of the image that one of its instances runs."""
        instance = self.cluster.instances.get(record["InstanceId"], {})
        return record.get("ImageId") or instance.get("ImageId")

    def nodes_running(self, image_id: str | None) -> list[Node]:
        """Return its Nodes on this image: all of them, if the image is chosen at each launch."""
        chosen_at_launch = (image_id or "").startswith("resolve:ssm:")
        nodes = []
        for record in self.in_service:
            node = self.cluster.nodes.get(record["InstanceId"])
            if node and (chosen_at_launch or self.image_of(record) == image_id):
                nodes.append(node)
        return nodes

    def current_launch_for(self, started_from: LaunchSpec) -> LaunchSpec | None:
        """Return what an instance that started from this would start from today."""
        # A mixed instances policy may give some instance types a template of their own.
        for override in overrides_of(self.reply):
            launch = launch_of(self.cluster.snapshot, override).value
            if launch and launch.name == started_from.name:
                return launch
        return self.launch.value

    def is_scheduled(self, setting: str, value: Json) -> bool | None:
        """Return whether a scheduled action sets this bound so. None if that was not read."""
        if setting not in SIZE_FIELDS:
            return False
        snapshot = self.cluster.snapshot
        if not (snapshot.scheduled_actions.known and self.known):
            return None
        return any(
            action["AutoScalingGroupName"] == self.name
            and action.get(SIZE_FIELDS[setting]) == value
            for action in snapshot.scheduled_actions.value or []
        )

    def command(self, action: str, *arguments: str) -> Command:
        """Return an `aws autoscaling` command on this ASG."""
        region = self.cluster.place.region or ""
        where = ("--region", region, "--auto-scaling-group-name", self.name)
        return Command.of("aws", "autoscaling", action, *where, *arguments)
