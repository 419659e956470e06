"""A managed node group: EKS runs its ASG, and starts nodes from a copy of its template."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from auditor.core.findings import Place
from auditor.core.fixes import Command, Fix, Relaunch
from auditor.core.intent import DeclaredGroup
from auditor.core.needs import Need, Topic
from auditor.core.replies import asg_names, security_groups, template_reference, version_number
from auditor.core.resources import ResourceKind
from auditor.core.settings import Json, Layer, Origin, Settings, flatten
from auditor.core.snapshot import Reply, read_of
from auditor.core.trail import Changed, Suspect, setter
from auditor.core.vocabulary import OTHER_DATA
from auditor.model.compare import NOT_SET, Mismatch
from auditor.model.nodes.asg.asg import Asg
from auditor.model.nodes.asg.group import AsgGroup
from auditor.model.nodes.asg.launch import LaunchSpec
from auditor.model.nodes.asg.template import settings_from
from auditor.model.nodes.declaration import TEMPLATE_VERSION
from auditor.model.nodes.images import has_image, minor
from auditor.model.nodes.live_cluster import LiveCluster
from auditor.model.nodes.managed_template import SET_THROUGH_API, ManagedTemplate
from auditor.model.nodes.node import taints_of
from auditor.model.nodes.rollout import RolloutAttempt
from auditor.userdata.boot import BootContext

_PLAIN_FIELDS = ("amiType", "capacityType", "version", "releaseVersion", "nodeRole")
_CONFIGS = ("updateConfig", "nodeRepairConfig")


@dataclass(frozen=True, eq=False, kw_only=True)
class ManagedGroup(AsgGroup):
    """A group that EKS lists."""

    kind = "managed"
    resource_kind = ResourceKind.NODE_GROUP
    noun = "node group"
    rollout_noun = "An update"
    own_lists = ("tags", "labels", "taints", "remoteAccess", *_CONFIGS)
    worth_declaring = (*AsgGroup.worth_declaring, "amiType")

    described: Reply  # by DescribeNodegroup; empty if that failed
    today: ManagedTemplate | None = None  # in a group that is only imagined: the real template

    @classmethod
    def find_all(cls, cluster: LiveCluster) -> list["ManagedGroup"]:
        asgs = {asg["AutoScalingGroupName"]: asg for asg in cluster.snapshot.asgs.value or []}
        groups = []
        for name, read in (cluster.snapshot.nodegroups.value or {}).items():
            described: Reply = read.value or {}
            found = (asgs[asg_name] for asg_name in asg_names(described) if asg_name in asgs)
            asg = Asg(cluster, next(found, {}))
            groups.append(cls(cluster=cluster, name=name, asg=asg, described=described))
        return groups

    @classmethod
    def are_all_found(cls, cluster: LiveCluster) -> bool:
        return cluster.snapshot.nodegroups.known

    @classmethod
    def context_of(cls, declared: DeclaredGroup) -> BootContext:
        version = declared.settings.get("version", NOT_SET).value
        if declared.custom_ami or not isinstance(version, str):
            version = None
        return BootContext(
            declared.os, managed=True, custom_ami=declared.custom_ami, version=version
        )

    @classmethod
    def trail_name_of(cls, place: Place, name: str) -> str:
        return Changed.NODE_GROUP.named(place.cluster, name)

    @property
    def status(self) -> str | None:
        return self.described.get("status")

    @property
    def image_name(self) -> str | None:
        release: str | None = self.described.get("releaseVersion")
        if self.template.custom_ami:  # whose release is no more than its id
            return super().image_name or release
        return release

    @property
    def is_described(self) -> bool:
        return bool(self.described)

    @property
    def is_leaving(self) -> bool:
        return self.status == "DELETING"

    @property
    def is_busy(self) -> bool:
        return self.status in ("CREATING", "UPDATING")

    @cached_property
    def template(self) -> ManagedTemplate:
        return ManagedTemplate(
            place=self.place,
            resource=self.resource,
            cluster=self.cluster,
            marked_sensitive=self.sensitive,
            asg=self.asg,
            group_reply=self.described,
            rollout=self.rollout,
            today=self.today,
        )

    @cached_property
    def given_by_user(self) -> Settings:
        values = flatten("labels", self.described.get("labels", {})) | taints_of(self.described)
        return self.template.boot_settings | settings_from(values, self.origin)

    @cached_property
    def settings(self) -> Settings:
        # The copy may lag behind the labels and taints that are set through the API.
        settings = {
            name: setting
            for name, setting in self._settings_from_template().items()
            if not name.startswith(SET_THROUGH_API)
        }
        for name, setting in self.given_by_user.items():
            if name.startswith(SET_THROUGH_API):
                settings[name] = setting
        return settings | settings_from(self._own_values(), self.origin)

    def is_rolling_out(self, mismatch: Mismatch) -> bool:
        """While EKS updates a group it raises the maximum, and describes the old versions."""
        if not self.rollout.holds:
            return False
        wanted, live = mismatch.declared.value, mismatch.live.value
        if mismatch.setting in ("scaling.max", "scaling.desired"):
            return isinstance(live, int) and isinstance(wanted, int) and live > wanted
        if mismatch.setting in (TEMPLATE_VERSION, "version", "releaseVersion"):
            return True
        return not self.is_on_the_group(mismatch)

    def command(self, action: str, *arguments: str) -> Command:
        """Return an `aws eks` command on this group."""
        cluster = ("--region", self.place.region or "", "--cluster-name", self.place.cluster or "")
        return Command.of("aws", "eks", action, *cluster, "--nodegroup-name", self.name, *arguments)

    @property
    def has_default_security_group(self) -> bool:
        if launch := self.template.user_launch.value:
            return not security_groups(launch.data)
        return not self.template.is_named

    def replace_nodes(self) -> Fix:
        update = self.command("update-nodegroup-version", *self._same_image())
        return Fix("Replace the nodes:", (update,), relaunch=Relaunch())

    def move_to(self, version: LaunchSpec) -> Fix:
        assert version.template, "a managed group cannot use a launch configuration"
        if bool(version.data.get("ImageId")) != self.template.custom_ami:
            return Fix(
                f"Replace the group with one on version {version.version}: "
                "EKS cannot move a group between its own image and one that the template names."
            )
        target = "--launch-template", f"id={version.template.id},version={version.version}"
        return self._moving(
            version,
            f"Move the group to version {version.version}. That replaces its nodes:",
            self.command("update-nodegroup-version", *target, *self._same_image()),
        )

    def change_template(self) -> Fix:
        return Fix("Replace the group: EKS cannot move a managed group to another template.")

    def upgrade_to(self, version: str) -> Fix:
        if self.template.custom_ami or not has_image(self.template.os, version):
            return super().upgrade_to(version)
        return Fix(
            "Update the group. That replaces its nodes, and cannot be undone:",
            (self.command("update-nodegroup-version", "--kubernetes-version", version),),
            self._owners_note(),
            Relaunch(kubernetes_version=version),
        )

    @property
    def node_identity(self) -> Json:
        return self.described.get("nodeRole")  # EKS takes no profile from the user's template

    def after(self, relaunch: Relaunch) -> "ManagedGroup":
        described: dict[str, Json] = dict(self.described)
        if relaunch.template_version:
            version = str(relaunch.template_version)
            described["launchTemplate"] = described["launchTemplate"] | {"version": version}
        elif relaunch.kubernetes_version:
            described["version"] = relaunch.kubernetes_version
            described["releaseVersion"] = f"the newest for {relaunch.kubernetes_version}"
        else:
            return self
        return replace(self, described=described, today=self.template)

    def _movers(self) -> list[Suspect]:
        version = self.setting(TEMPLATE_VERSION).value
        return [setter(self.trail_name_of(self.place, self.name), TEMPLATE_VERSION, version)]

    def _trail_names(self, setting: str) -> tuple[str, ...]:
        own = self.trail_name_of(self.place, self.name)
        if setting == "scaling.desired":  # EKS takes this one over from the ASG
            return own, self.asg.trail_name
        return (own,)

    def _same_image(self) -> list[str]:
        """Return the flags without which an update also takes the newest version and image."""
        if self.template.custom_ami:  # EKS refuses both
            return []
        flags = []
        for flag, key in (
            ("--kubernetes-version", "version"),
            ("--release-version", "releaseVersion"),
        ):
            if value := self.described.get(key):
                flags += [flag, str(value)]
        return flags

    def _own_values(self) -> dict[str, Json]:
        described = self.described
        values = {key: described.get(key) for key in _PLAIN_FIELDS}
        for key in ("instanceTypes", "subnets"):
            values[key] = sorted(described.get(key) or [])
        for bound in ("min", "max", "desired"):
            values[f"scaling.{bound}"] = described.get("scalingConfig", {}).get(f"{bound}Size")
        values |= flatten("tags", described.get("tags", {}))
        for key in _CONFIGS:
            values |= flatten(key, described.get(key, {}))
        if not self.template.is_named:
            remote_access = described.get("remoteAccess", {})
            values["diskSize"] = described.get("diskSize")
            values["keyName"] = remote_access.get("ec2SshKey")
            sources = sorted(remote_access.get("sourceSecurityGroups", []))
            values["remoteAccess.sourceSecurityGroups"] = sources
        return values

    def _only_in_copy(self, name: str) -> bool:
        """Tell whether a live field of the template is one that EKS added to its copy."""
        return name.startswith(OTHER_DATA) and name not in self.template.settings

    def _confirm(self, mismatch: Mismatch) -> Mismatch | None:
        # A state has a zero for each argument that is left out, which EKS is free to fill in.
        is_filled_in = mismatch.certain and mismatch.declared.value == 0 and mismatch.live.value
        if is_filled_in and self._only_in_copy(mismatch.setting):
            return None
        return super()._confirm(mismatch)

    def _list_without(self, name: str) -> Origin | None:
        listed = self.declared.completed_by(name)
        if not listed:
            return None
        if self._only_in_copy(name):
            return None
        # Terraform's and eksctl's `labels` are those of the API, and say nothing of user data.
        source, origin = listed
        if source.is_pinned or self.settings[name].origin.layer in (Layer.GROUP, Layer.TEMPLATE):
            return origin
        return None

    def _history_need(self) -> Need | None:
        if self.status == "UPDATING" or self._is_behind() or self._asg_has_moved():
            return Need(self.place, Topic.UPDATES, self.name)
        return None

    def _attempts(self, history: list[Reply]) -> Iterator[RolloutAttempt]:
        for update in history:
            started_at, status = datetime.fromisoformat(update["createdAt"]), update["status"]
            yield RolloutAttempt(started_at, status == "InProgress", status == "Failed")

    def _is_behind(self) -> bool:
        ours = minor(self.described.get("version"))
        theirs = minor(self.cluster.described.get("version"))
        return bool(ours and theirs and ours < theirs)

    def _asg_has_moved(self) -> bool:
        """Return whether the ASG is not as EKS leaves it at rest."""
        asg = self.asg
        if not asg.found:
            return False
        if asg.has_stale_instances or asg.suspended_processes - {"AZRebalance"}:
            return True
        scaling = self.described.get("scalingConfig", {})
        bounds = asg.reply.get("MinSize"), asg.reply.get("MaxSize")
        if bounds != (scaling.get("minSize"), scaling.get("maxSize")):
            return True
        reference = template_reference(asg.reply)
        if reference is None:
            return True
        copy = read_of(self.cluster.snapshot.templates, reference.key).value
        if not (copy and copy.name.startswith("eks-")):
            return True
        is_the_users = copy.id == self.described.get("launchTemplate", {}).get("id")
        return is_the_users or version_number(copy, reference.version) != copy.latest
