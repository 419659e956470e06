"""A node group of any kind. Rules ask this class, and only its subclasses know their kind."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from auditor.core.fixes import Fix, Relaunch
from auditor.core.settings import Json, Settings
from auditor.model.nodes.declarable import Declarable, Diagnosis
from auditor.model.nodes.node import Node
from auditor.model.nodes.rollout import Rollout


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeGroup(Declarable):
    """What starts and replaces a set of nodes. Each Node belongs to at most one."""

    rollout_noun: ClassVar[str] = "A rollout"
    worth_declaring: ClassVar[tuple[str, ...]]  # the settings that `init` writes for any group

    def has_read(self, section: str) -> bool:
        if section in ("updates", "refreshes"):
            return not self.rollout.unread
        return super().has_read(section)

    @property
    def launcher(self) -> str:
        """What the inventory calls its kind."""
        return self.kind

    @property
    def image_name(self) -> str | None:
        """The release or the name of its next node's image, if that can be told."""
        return None

    @property
    def nodes(self) -> list[Node] | None:
        """Its Nodes. None if it cannot be told which they are."""
        if not self.has_read("nodes"):
            return None
        return [member.node for member in self.members if member.node]

    @property
    def has_default_security_group(self) -> bool:
        """Whether EKS gave it the cluster's security group, because it names none."""
        return False

    @property
    def rollout(self) -> Rollout:
        return Rollout()

    @property
    @abstractmethod
    def given_by_user(self) -> Settings:
        """What the user set for its nodes to have. What a service adds is not among them."""

    def why_not_on_nodes(self, setting: str) -> Diagnosis | None:
        """Say why its nodes never get a setting that it is given, if that is known."""
        return None

    @abstractmethod
    def replace_nodes(self) -> Fix:
        """Return how to have all its nodes started anew."""

    @property
    def node_identity(self) -> Json:
        """What gives the next node its IAM role."""
        return self.setting("instanceProfile").value

    @abstractmethod
    def after(self, relaunch: Relaunch) -> "NodeGroup":
        """Return the group as a fix would leave it: itself, if that only starts its nodes anew."""
