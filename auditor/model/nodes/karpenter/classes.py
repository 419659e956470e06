"""What pools start nodes from: Karpenter's EC2NodeClass, and Auto Mode's NodeClass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from auditor.core.documents import KeyPath
from auditor.core.findings import Severity
from auditor.core.fixes import Fix
from auditor.core.intent import DeclaredGroup
from auditor.core.karpenter import AUTO_CLASS, CLASSES, EC2_CLASS, POOLS, alias_of, family_system
from auditor.core.resources import ResourceKind
from auditor.core.settings import OS, Layer, Setting, Settings
from auditor.model.compare import Mismatch
from auditor.model.nodes import images
from auditor.model.nodes.karpenter.objects import NodeClaim
from auditor.model.nodes.karpenter.resource import KarpenterResource
from auditor.model.nodes.karpenter.template import (
    ON_NODES,
    ClassTemplate,
    Ec2ClassTemplate,
    boot_context,
    class_disks,
    common_settings,
)
from auditor.model.nodes.rollout import Rollout
from auditor.model.nodes.template import Disks
from auditor.userdata.boot import BootContext

_MANAGED_BY = "app.kubernetes.io/managed-by"


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeClass(KarpenterResource):
    """A class of either kind. Its members are those of all its pools."""

    template_type: ClassVar[type[ClassTemplate]]
    noun = "class"
    declared_as = "class"
    listed_under = CLASSES
    hidden_with = (POOLS,)
    # One that is not declared matters only through a pool, whose own drift is the warning.
    undeclared_severity = Severity.INFO

    @classmethod
    def context_of(cls, declared: DeclaredGroup) -> BootContext:
        return boot_context(
            declared.os,
            declared.settings,
            is_custom=declared.custom_ami,
            is_beta=declared.api_version == "v1beta1",
        )

    @cached_property
    def template(self) -> ClassTemplate:
        return self.template_type(
            place=self.place,
            resource=self.resource,
            cluster=self.cluster,
            marked_sensitive=self.sensitive,
            live=self.live,
        )

    @property
    def claims(self) -> list[NodeClaim]:
        objects = self.cluster.karpenter
        return [claim for pool in self.template.pools for claim in objects.claims_of(pool)]

    @property
    def own_settings(self) -> Settings:
        return self.template.own_settings

    @property
    def settings(self) -> Settings:
        return self.template.settings


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoModeClass(NodeClass):
    """A NodeClass of EKS Auto Mode."""

    kind = "nodeclass"
    resource_kind = ResourceKind.NODE_CLASS
    custom_resource = AUTO_CLASS
    template_type = ClassTemplate

    @property
    def needs_declaration(self) -> bool:
        """False for the class of the built-in pools, which EKS makes."""
        return bool(self.live.reply["metadata"].get("labels", {}).get(_MANAGED_BY) != "eks")


@dataclass(frozen=True, eq=False, kw_only=True)
class Ec2NodeClass(NodeClass):
    """An EC2NodeClass of Karpenter."""

    kind = "ec2nodeclass"
    resource_kind = ResourceKind.EC2_NODE_CLASS
    custom_resource = EC2_CLASS
    takes_user_data = True
    template_type = Ec2ClassTemplate
    rollout: ClassVar[Rollout] = Rollout()  # a change to a class holds for the next node at once

    @classmethod
    def disks_of(cls, declared: DeclaredGroup) -> Disks | None:
        spec = {name: setting.value for name, setting in declared.settings.items()}
        names_its_image = "amiSelectorTerms" in spec and not alias_of(spec)
        if names_its_image and declared.os is not OS.BOTTLEROCKET:
            return None
        return class_disks(declared.settings, declared.os)

    @classmethod
    def linked_declaration(
        cls, declared: DeclaredGroup, others: Sequence[DeclaredGroup]
    ) -> DeclaredGroup:
        pools = []
        for other in others:
            named = other.settings.get("nodeClassRef.name")
            if named and named.value == declared.name:
                pools.append(other.settings)
        shared = common_settings(pools)
        given = {name: setting for name, setting in shared.items() if name.startswith(ON_NODES)}
        return replace(declared, settings={**declared.settings, **given})

    def upgrade_to(self, version: str) -> Fix:
        """Return how to give its nodes that Kubernetes version."""
        if not images.has_image(self.template.os, version):
            return Fix(f"AWS has no AL2 image for {version}. Move the class to AL2023.")
        return Fix(
            f"Select an image for {version} in amiSelectorTerms, and Karpenter replaces the nodes. "
            "An alias follows the cluster's version by itself; an id or a name does not."
        )

    def _set_by_hand(self) -> dict[str, Setting]:
        settings, declared = super()._set_by_hand(), self.declared
        if size := settings.pop(f"volumes.{self.template.pod_disk}.size", None):
            settings["diskSize"] = size
        has_text = any(group.user_data or "userData" in group.settings for _, group in self.sources)
        if has_text or declared.leaves_open("userData"):
            return settings
        if self._is_edited_by_hand(("userData",)):
            for text in self.template.texts:
                settings |= {name: one for name, one in text.settings.items() if one.known}
                if text.boot.rest:
                    settings["userData"] = Setting("\n".join(text.boot.rest), text.origin)
        return settings

    def _path_of(self, mismatch: Mismatch) -> KeyPath | None:
        if mismatch.setting == "userData" or mismatch.live.origin.layer is Layer.USER_DATA:
            return ("userData",)
        if mismatch.setting == "diskSize":
            return ("blockDeviceMappings",)
        return super()._path_of(mismatch)

    def _confirm(self, mismatch: Mismatch) -> Mismatch | None:
        # The conversion from v1beta1 turns a family into an alias.
        has_no_family = mismatch.setting == "amiFamily" and mismatch.live.value is None
        if has_no_family and family_system(str(mismatch.declared.value)) is self.template.os:
            return None
        return super()._confirm(mismatch)
