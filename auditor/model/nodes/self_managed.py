"""A self-managed group: an ASG that the user runs, and whose user data joins the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from auditor.core.findings import Place
from auditor.core.fixes import Fix, Relaunch
from auditor.core.intent import DeclaredGroup
from auditor.core.needs import Need, Topic
from auditor.core.replies import CLUSTER_TAG, profile_name, self_managed_asgs
from auditor.core.resources import ResourceKind
from auditor.core.settings import Cause, Json, Settings, Unknown, flatten
from auditor.core.snapshot import Reply, read_of
from auditor.core.stacks import STACK_NAME_TAG
from auditor.core.trail import Changed
from auditor.core.vocabulary import ASG_OPTIONS, PROPAGATED, SUSPENDED, UNJUDGED_PROCESSES
from auditor.model.compare import Mismatch
from auditor.model.nodes.asg.asg import SIZE_FIELDS, Asg
from auditor.model.nodes.asg.bystander import is_bystander
from auditor.model.nodes.asg.group import AsgGroup
from auditor.model.nodes.asg.launch import LaunchSpec
from auditor.model.nodes.asg.template import AsgTemplate, settings_from
from auditor.model.nodes.live_cluster import LiveCluster
from auditor.model.nodes.rollout import Rollout, RolloutAttempt
from auditor.userdata.boot import BootContext

_REFRESHING = {"Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress"}
_CAPACITY_TYPES = {"spot": "SPOT", "capacity-block": "CAPACITY_BLOCK"}
_LONGEST_PAUSE = timedelta(hours=1)  # between two batches of a CloudFormation rolling update
# An override is there to differ in these.
_OF_ONE_TEMPLATE = ("launchTemplate.", "imageId", "amiType", "instanceTypes")
_NO_DRAIN = (
    "A refresh drains no pods unless a lifecycle hook does, "
    "and it fails on instances that stay protected from scale-in."
)
_NOT_IN_SNAPSHOT = Unknown("the snapshot is too old to hold it")
# The members that older snapshots lack, each with one that AWS always gives and they lack too.
_KEPT_WITH = {
    "CapacityRebalance": "HealthCheckType",
    "CapacityReservationSpecification": "DefaultCooldown",
    "HealthCheckType": "HealthCheckType",
    "MaxInstanceLifetime": "HealthCheckType",
    "NewInstancesProtectedFromScaleIn": "HealthCheckType",
    "PlacementGroup": "DefaultCooldown",
    "TargetGroupARNs": "TargetGroupARNs",
}
_TEMPLATE_UNREAD = Unknown("the template was not read", Cause.UNREAD)


@dataclass(frozen=True, eq=False, kw_only=True)
class SelfManagedGroup(AsgGroup):
    """An ASG of the cluster that belongs to no managed group."""

    kind = "self-managed"
    resource_kind = ResourceKind.ASG
    noun = "ASG"
    rollout_noun = "An instance refresh"
    own_lists = ("tags", "instancesDistribution", ASG_OPTIONS, SUSPENDED)
    found_by_tag = True

    @classmethod
    def find_all(cls, cluster: LiveCluster) -> list["SelfManagedGroup"]:
        asgs = [Asg(cluster, reply) for reply in self_managed_asgs(cluster.snapshot)]
        return [cls(cluster=cluster, name=asg.name, asg=asg) for asg in asgs]

    @classmethod
    def are_all_found(cls, cluster: LiveCluster) -> bool:
        # An ASG may be known only by its instances' tags.
        return cluster.snapshot.asgs.known and cluster.snapshot.instances.known

    @classmethod
    def context_of(cls, declared: DeclaredGroup) -> BootContext:
        return BootContext(declared.os, managed=False, custom_ami=True)

    @classmethod
    def trail_name_of(cls, place: Place, name: str) -> str:
        return Changed.ASG.named(name)

    def would_be_found_in(self, other: LiveCluster) -> bool:
        # One that is known only by its instances goes out of sight whenever it has none.
        is_tagged = f"{CLUSTER_TAG}{self.place.cluster}" in self.asg.tags
        return is_tagged and other.snapshot.asgs.known

    @property
    def is_leaving(self) -> bool:
        return bool(self.asg.reply.get("Status"))  # an ASG has one only while it is deleted

    @cached_property
    def template(self) -> AsgTemplate:
        return AsgTemplate(
            place=self.place,
            resource=self.resource,
            cluster=self.cluster,
            marked_sensitive=self.sensitive,
            asg=self.asg,
            group_reply=self.asg.override or self.asg.reply,
            is_for_nodes=self.is_for_nodes,
        )

    @cached_property
    def overrides(self) -> list["SelfManagedGroup"]:
        return [replace(self, asg=view) for view in self.asg.overrides]

    @cached_property
    def is_for_nodes(self) -> bool:
        return not is_bystander(self.cluster.snapshot, self.asg.reply, self.cluster.nodes)

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        found = super().mismatches
        if not self.asg.override:
            return found
        # A tool declares the ASG's main template. Only the intent file speaks of all its nodes.
        return [
            mismatch
            for mismatch in found
            if self.declared.pins(mismatch.setting)
            and not mismatch.setting.startswith(_OF_ONE_TEMPLATE)
        ]

    @cached_property
    def rollout(self) -> Rollout:
        refresh = super().rollout
        if refresh.holds or refresh.need:
            return refresh
        return self._rolling_update() or refresh

    @property
    def given_by_user(self) -> Settings:
        return self.template.boot_settings

    @cached_property
    def settings(self) -> Settings:
        values: dict[str, Json] = {name: self.asg.reply[key] for name, key in SIZE_FIELDS.items()}
        values |= self.asg.placement
        values |= {
            "capacityType": self._capacity_type(),
            "nodeRole": self._node_role(),
            "amiType": "CUSTOM",
            "version": self.template.version or self.template.unseen_image,
            "releaseVersion": Unknown("a self-managed group has an image, and no release version"),
        }
        values |= flatten("tags", self.asg.tags)
        values |= flatten("instancesDistribution", self._distribution)
        values[SUSPENDED] = sorted(self.asg.suspended_processes.difference(UNJUDGED_PROCESSES))
        values |= self._declared_options()
        return self._settings_from_template() | settings_from(values, self.origin)

    def is_rolling_out(self, mismatch: Mismatch) -> bool:
        """Tools suspend processes for as long as they replace the instances."""
        return mismatch.setting == SUSPENDED and self.rollout.holds

    def replace_nodes(self) -> Fix:
        refresh = self.asg.command("start-instance-refresh")
        relaunch = Relaunch(way_back=self._way_back())
        return Fix("Replace the nodes:", (refresh,), _NO_DRAIN, relaunch)

    def move_to(self, version: LaunchSpec) -> Fix:
        return self._moving(
            version,
            f"Point the ASG at version {version.version}, then replace its instances:",
            self.asg.point_at(version),
            self.asg.command("start-instance-refresh"),
            then=_NO_DRAIN,
        )

    def after(self, relaunch: Relaunch) -> "SelfManagedGroup":
        if not (relaunch.template_id and relaunch.template_version):
            return self
        asg = self.asg.on_version(relaunch.template_id, relaunch.template_version)
        return replace(self, asg=asg)

    def _way_back(self) -> str:
        working = [member.launch.value for member in self.members if member.node and member.behind]
        if newest := max(filter(None, working), key=lambda item: item.version or 0, default=None):
            return f"Or point the ASG back at {newest}, which its working nodes came from."
        return ""

    def _rolling_update(self) -> Rollout | None:
        """CloudFormation rolls an ASG without a refresh, so only the instances can tell."""
        if STACK_NAME_TAG not in self.asg.tags or not self.asg.has_stale_instances:
            return None
        now = self.cluster.now
        ages = [member.age(now) for member in self.members if member.is_current]
        started = [now - age for age in ages if age is not None]
        if not started or now - max(started) > _LONGEST_PAUSE:
            return None
        attempt = RolloutAttempt(min(started), running=True, failed=False)
        rollout = Rollout.of([attempt], now, nodes=len(self.members), busy=False)
        # New instances that keep coming for longer than a rollout may take are an autoscaler's.
        if rollout.running:
            return rollout
        return None

    def _history_need(self) -> Need | None:
        is_paused = self.asg.suspended_processes.difference(UNJUDGED_PROCESSES)
        if self.asg.has_stale_instances or (is_paused and self.sources):
            return Need(self.place, Topic.REFRESHES, self.name)
        return None

    def _attempts(self, history: list[Reply]) -> Iterator[RolloutAttempt]:
        for refresh in history:
            started_at = self.cluster.now  # one that is pending has not started
            if "StartTime" in refresh:
                started_at = datetime.fromisoformat(refresh["StartTime"])
            status = refresh["Status"]
            yield RolloutAttempt(started_at, status in _REFRESHING, status == "Failed")

    def _declared_options(self) -> dict[str, Json]:
        """Return those of the ASG's further fields that intent names."""
        names = [name for name in self.declared_settings if name.startswith(f"{ASG_OPTIONS}.")]
        if not names:
            return {}
        reply = self.asg.reply
        template = reply.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
        held = flatten(ASG_OPTIONS, reply)
        held |= flatten(f"{ASG_OPTIONS}.Overrides", dict(enumerate(template.get("Overrides", []))))
        for tag in reply.get("Tags", []):
            held[f"{PROPAGATED}.{tag['Key']}"] = tag.get("PropagateAtLaunch", _NOT_IN_SNAPSHOT)
        options = {}
        for name in names:
            witness = _KEPT_WITH.get(name.split(".")[1])
            if name in held:
                options[name] = held[name]
            elif witness and witness not in reply:
                options[name] = _NOT_IN_SNAPSHOT
        return options

    def _confirm(self, mismatch: Mismatch) -> Mismatch | None:
        if mismatch.setting.startswith(PROPAGATED) and mismatch.live.value is None:
            return None  # the tag is gone, which `tags.*` tells
        return super()._confirm(mismatch)

    @property
    def _distribution(self) -> Reply:
        policy = self.asg.reply.get("MixedInstancesPolicy", {})
        return dict(policy.get("InstancesDistribution", {}))

    def _capacity_type(self) -> str | Unknown:
        if distribution := self._distribution:
            if distribution.get("OnDemandPercentageAboveBaseCapacity") == 0:
                return "SPOT"
            return "ON_DEMAND"
        launch = self.template.user_launch.value
        if not launch:
            return _TEMPLATE_UNREAD
        market = launch.data.get("InstanceMarketOptions", {}).get("MarketType")
        return _CAPACITY_TYPES.get(market, "ON_DEMAND")

    def _node_role(self) -> str | Unknown | None:
        launch = self.template.user_launch.value
        if not launch:
            return _TEMPLATE_UNREAD
        name = profile_name(launch.data)
        if not name:
            return None
        profile = read_of(self.cluster.snapshot.instance_profiles, name.lower())
        if not profile.known:
            return Unknown("the instance profile was not read", Cause.UNREAD)
        return next((role["Arn"] for role in (profile.value or {}).get("Roles", [])), None)
