"""What intent can declare about nodes: a group of any kind, or a class that pools share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from auditor.core.findings import ChangedBy, Place, Severity
from auditor.core.fixes import Command, Fix
from auditor.core.intent import DeclaredGroup, GroupKind
from auditor.core.resources import Resource, ResourceKind
from auditor.core.settings import Json, Origin, Setting, Settings, lookup
from auditor.core.trail import Suspect
from auditor.core.vocabulary import NODE_SETTINGS, Vocabulary
from auditor.model.compare import NOT_SET, Mismatch, compare, holds
from auditor.model.nodes.declaration import GroupDeclaration, GroupSource, join_sources
from auditor.model.nodes.live_cluster import LiveCluster
from auditor.model.nodes.node import Member, Node
from auditor.model.nodes.template import Disks, LiveTemplate
from auditor.model.nodes.user_data_drift import allowed_texts, user_data_mismatches
from auditor.model.subject import INTENT, LiveSubject
from auditor.userdata.boot import BootContext


@dataclass(frozen=True)
class Diagnosis:
    """Why a declared setting is not in effect, and what to do."""

    message: str
    fix: Fix
    changed_by: ChangedBy | None = None
    brought: tuple[str, ...] = ()  # the other settings that the same edit changed


@dataclass(frozen=True, eq=False, kw_only=True)
class Declarable(LiveSubject):
    """A live group or class beside what was declared for it. `kinds.py` lists the subclasses."""

    kind: ClassVar[GroupKind]
    resource_kind: ClassVar[ResourceKind]
    noun: ClassVar[str]  # what a message calls a group of this kind
    declared_as: ClassVar[str] = "group"  # the same where a declaration may not say the kind
    vocabulary: ClassVar[Vocabulary] = NODE_SETTINGS
    listed_under: ClassVar[str] = "groups"  # its key in a ClusterIntent's `complete`
    hidden_with: ClassVar[tuple[str, ...]] = ()  # other lists whose unread sources may declare it
    undeclared_severity: ClassVar[Severity] = Severity.WARNING
    found_by_tag: ClassVar[bool] = False  # so one that lacks the cluster's tag seems to be missing

    cluster: LiveCluster
    name: str
    sources: tuple[GroupSource, ...] = ()

    @classmethod
    @abstractmethod
    def find_all(cls, cluster: LiveCluster) -> Sequence["Declarable"]:
        """Return the cluster's groups of this kind, with no sources yet."""

    @classmethod
    @abstractmethod
    def are_all_found(cls, cluster: LiveCluster) -> bool:
        """Return whether `find_all` surely misses none."""

    @classmethod
    @abstractmethod
    def context_of(cls, declared: DeclaredGroup) -> BootContext:
        """Return how a declared group of this kind would read its user data."""

    @classmethod
    def disks_of(cls, declared: DeclaredGroup) -> Disks | None:
        """Return a declared one's disks, if this kind can tell them with no image to ask."""
        return None

    @classmethod
    def resource_named(cls, name: str) -> Resource:
        """Return the Resource that one of this kind has under that name."""
        return Resource.of(cls.resource_kind, name)

    @classmethod
    def trail_name_of(cls, place: Place, name: str) -> str | None:
        """Return what `Changed` calls one of this kind, if CloudTrail records changes to it."""
        return None

    def suspects(self, mismatch: Mismatch) -> list[Suspect]:
        """Return the calls that may have given it the live value."""
        return []

    def would_be_found_in(self, other: LiveCluster) -> bool:
        """Return whether another day's replies would surely show it, if it was there that day."""
        return self.are_all_found(other)

    def linked(self, others: Mapping[Resource, "Declarable"]) -> "Declarable":
        """Return it with those of the cluster's others that it refers to."""
        return self

    @classmethod
    def linked_declaration(
        cls, declared: DeclaredGroup, others: Sequence[DeclaredGroup]
    ) -> DeclaredGroup:
        """Return a declared one with what other declarations add to it, for `lint`."""
        return declared

    @property
    def parent(self) -> "Declarable | None":
        """What it takes further settings from, as a pool does from its class."""
        return None

    @property
    def place(self) -> Place:
        return self.cluster.place

    @cached_property
    def resource(self) -> Resource:
        return self.resource_named(self.name)

    @property
    def alias(self) -> str | None:
        """Another name by which a source may declare it."""
        return None

    @property
    def is_described(self) -> bool:
        """False if no more than its name could be read."""
        return True

    @property
    @abstractmethod
    def is_leaving(self) -> bool:
        """Whether it is being deleted."""

    @property
    def can_be_judged(self) -> bool:
        return self.is_described and not self.is_leaving

    @property
    def sensitive(self) -> bool:
        return any(declared.sensitive for _, declared in self.sources)

    def has_read(self, section: str) -> bool:
        if section == INTENT:
            return bool(self.sources)
        return self.template.has_read(section)

    @property
    @abstractmethod
    def template(self) -> LiveTemplate:
        """What its nodes start from."""

    @property
    def overrides(self) -> Sequence["Declarable"]:
        """The group again, as each instance type that has a template of its own sees it."""
        return ()

    @property
    def templates(self) -> list[LiveTemplate]:
        """All that any of its nodes start from."""
        return [part.template for part in (self, *self.overrides)]

    @property
    def is_for_nodes(self) -> bool:
        """False if it only has the cluster's tag, as a bastion may."""
        return True

    @property
    def needs_declaration(self) -> bool:
        """Whether it is drift that a complete list leaves it out."""
        return self.is_for_nodes

    @property
    @abstractmethod
    def members(self) -> Sequence[Member]:
        """The instances that it has in service."""

    @cached_property
    def settled_nodes(self) -> list[Node]:
        """The Nodes that should have all that the group gives them."""
        current = [member.node for member in self.members if member.node and member.is_current]
        return [node for node in current if node.is_settled(self.cluster.now)]

    @property
    @abstractmethod
    def settings(self) -> Settings:
        """What its next node gets."""

    @property
    def own_settings(self) -> Settings:
        """Its settings, less those that it takes from another group or class."""
        return self.settings

    def setting(self, name: str) -> Setting:
        """Return what its next node gets for one setting."""
        return lookup(self.settings, name) or NOT_SET

    def holds(self, name: str, wanted: Json, *, subset: bool = False) -> bool:
        """Return whether its next node is known to get this value."""
        return holds(self.vocabulary, name, wanted, self.setting(name).value, subset=subset)

    def is_scheduled(self, name: str, value: Json) -> bool | None:
        """Return whether a schedule gives a setting this value. None if that was not read."""
        return False

    def is_rolling_out(self, mismatch: Mismatch) -> bool:
        """Return whether a rollout that may be running would account for the mismatch."""
        return False

    @cached_property
    def declared(self) -> GroupDeclaration:
        """What its sources declare. Ask only a group that has some."""
        salt = self.place.account or ""
        return join_sources(self.sources, self.template.context, salt, self.template.pod_disk)

    @property
    def declared_settings(self) -> Settings:
        """The declared settings, which are none for a group that has no sources."""
        if not self.sources:
            return {}
        return self.declared.settings

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        """All that is declared and not known to hold, and all that is live and should not be."""
        if not self.sources:
            return []
        found = compare(
            self.vocabulary,
            self.declared.settings,
            self.settings,
            subsets=self.declared.subsets,
            left_out_of=self._left_out_of,
        )
        confirmed = filter(None, map(self._confirm, found))
        mismatches = [*confirmed, *user_data_mismatches(self.declared, self.template)]
        return mismatches + self._unseen_changes(mismatches)

    def diagnose(self, mismatch: Mismatch) -> Diagnosis:
        """Say where a declared setting came to differ."""
        return Diagnosis(
            f"The {self.noun} was changed since, or the declaration was never applied.",
            self.declared.owner_of(mismatch.setting).restore_settings,
        )

    @property
    def explain_hint(self) -> str:
        """How a sentence refers to this group's `explain`."""
        where = ("--region", self.place.region or "", "--cluster", self.place.cluster or "")
        return f"`{Command.of('eks-auditor', 'explain', self.resource, *where)}`"

    def _confirm(self, mismatch: Mismatch) -> Mismatch | None:
        """Let a kind drop or refine a mismatch that the values alone do not settle."""
        return mismatch

    def _unseen_changes(self, found: Sequence[Mismatch]) -> list[Mismatch]:
        """Let a kind add what has changed since the last apply, beyond what was found."""
        return []

    def _left_out_of(self, name: str) -> Origin | None:
        if self.declared.leaves_open(name):
            return None
        return self._list_without(name) or self._text_without(name)

    def _list_without(self, name: str) -> Origin | None:
        """Return the complete list of labels or taints that would have named this one."""
        if listed := self.declared.completed_by(name):
            return listed[1]
        return None

    def _text_without(self, name: str) -> Origin | None:
        """Return the whole declared user data, if the live text sets this and it does not."""
        whole, boot = self.declared.whole, self.template.boot
        if not (boot and name in boot.settings and self.settings[name].known):
            return None
        if whole and not lookup(whole.boot.settings, name):
            return whole.origin
        if name.startswith("cluster."):
            return None  # the module writes it, and user-data/wrong-cluster judges it
        allowed = allowed_texts(self.declared, self.template)
        if allowed and not any(name in text.boot.settings for text in allowed):
            return allowed[0].origin
        return None
