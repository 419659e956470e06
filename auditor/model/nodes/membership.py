"""Which live groups each source declares, which it misses, and which nobody declares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.core.findings import Place
from auditor.core.intent import ClusterIntent, DeclaredGroup, GroupKind
from auditor.core.resources import Resource
from auditor.core.settings import Unknown
from auditor.core.stacks import LOGICAL_ID_TAG, STACK_SCHEME
from auditor.core.text import series
from auditor.model.nodes.declarable import Declarable
from auditor.model.nodes.kinds import KINDS, class_of
from auditor.model.nodes.live_cluster import LiveCluster
from auditor.model.pair import By, DeclaredName, LiveName, Pairing, pair
from auditor.model.subject import INTENT, LiveSubject


@dataclass(frozen=True)
class PairedSource:
    """One source's groups against the live ones."""

    intent: ClusterIntent
    pairing: Pairing[DeclaredGroup, Resource]
    nameless: Sequence[DeclaredGroup]  # those whose name in AWS cannot be worked out


@dataclass(frozen=True, eq=False)
class Membership(LiveSubject):
    """A cluster's groups of all the kinds that intent lists together."""

    cluster: LiveCluster
    intents: Sequence[ClusterIntent]
    listed_under: str
    resource = None

    @property
    def place(self) -> Place:
        return self.cluster.place

    @property
    def kinds(self) -> list[type[Declarable]]:
        return [kind for kind in KINDS if kind.listed_under == self.listed_under]

    @property
    def scope(self) -> list[str]:
        return [kind.resource_named("*") for kind in self.kinds]

    def has_read(self, section: str) -> bool:
        if section != INTENT:
            return self.cluster.has_read(section)
        return any(
            self._declared_by(intent) or self._is_complete(intent) for intent in self.intents
        )

    def are_all_found(self, kind: GroupKind | None = None) -> bool:
        """Return whether `found` surely holds every live group of that kind, or of any."""
        classes = [item for item in self.kinds if kind in (None, item.kind)]
        return all(item.are_all_found(self.cluster) for item in classes)

    @cached_property
    def found(self) -> list[Declarable]:
        """Every live group, also one that cannot be judged. They have no sources yet."""
        groups = [group for kind in self.kinds for group in kind.find_all(self.cluster)]
        return sorted(groups, key=lambda group: group.resource)

    @cached_property
    def groups(self) -> list[Declarable]:
        """The groups that can be judged, each with the sources that declare it."""
        groups = []
        for group in self.found:
            if group.can_be_judged:
                sources = tuple(
                    (source.intent.kind, source.pairing.pairs[group.resource])
                    for source in self.sources
                    if group.resource in source.pairing.pairs
                )
                groups.append(replace(group, sources=sources))
        return groups

    @cached_property
    def sources(self) -> list[PairedSource]:
        live = {
            group.resource: LiveName(group.name, group.kind, group.alias, group.is_leaving)
            for group in self.found
        }
        sources = [self._pair(intent, live) for intent in self.intents]
        configurations = [source for source in sources if source.intent.kind.has_state]
        if not configurations:
            return sources
        if any(item.nameless or not self._is_complete(item.intent) for item in configurations):
            return sources
        # A configuration that lists all groups beats its state, which keeps a removed one until
        # the next apply.
        configured = {name for source in configurations for name in source.pairing.claimed}
        for source in sources:
            if source.intent.kind.is_applied:
                source.pairing.unpair(source.pairing.pairs.keys() - configured)
        return sources

    def is_declared(self, group: Declarable) -> bool:
        """Return whether some source declares the group, or may mean it."""
        return any(group.resource in source.pairing.claimed for source in self.sources)

    @property
    def complete_source(self) -> ClusterIntent | None:
        """The source by which a group that nobody declares is drift."""
        complete = [intent for intent in self.intents if self._is_complete(intent)]
        lists = {self.listed_under, *self.kinds[0].hidden_with}
        for source in self.sources:
            hides_some = lists & source.intent.unlisted.keys() or source.nameless
            if hides_some and not any(source.intent.kind.beats(item.kind) for item in complete):
                return None
        return min(complete, key=lambda intent: intent.kind.is_applied, default=None)

    def _is_complete(self, intent: ClusterIntent) -> bool:
        return self.listed_under in intent.complete

    def _declared_by(self, intent: ClusterIntent) -> list[DeclaredGroup]:
        kinds = self.kinds
        return [group for group in intent.groups if class_of(group.kind) in kinds]

    def _pair(self, intent: ClusterIntent, live: dict[Resource, LiveName]) -> PairedSource:
        named, nameless = [], []
        for group in map(self._by_logical_id, self._declared_by(intent)):
            if isinstance(group.live_name, Unknown):
                nameless.append(group)
            else:
                named.append((group, DeclaredName(name_in_aws(group), group.kind)))
        return PairedSource(intent, pair(named, live, (By.NAME, By.STEM, By.GLOB)), nameless)

    def _by_logical_id(self, declared: DeclaredGroup) -> DeclaredGroup:
        """Give a group that its template does not name the name of the one that has its tag."""
        if declared.logical_id is None:
            return declared
        names = self._logical_ids.get((declared.kind, declared.logical_id), [])
        if len(names) == 1:
            return replace(declared, live_name=names[0])
        if names:  # each of those stacks has its own parameters
            reason = f"stacks made {series(names)} of it; give each as {STACK_SCHEME}STACK"
            return replace(declared, live_name=Unknown(reason))
        all_described = all(group.is_described for group in self.found)
        return replace(declared, certain=declared.certain and all_described)

    @cached_property
    def _logical_ids(self) -> dict[tuple[GroupKind | None, object], list[str]]:
        names: dict[tuple[GroupKind | None, object], list[str]] = {}
        for group in self.found:
            if group.can_be_judged:
                tag = group.setting(f"tags.{LOGICAL_ID_TAG}").value
                names.setdefault((group.kind, tag), []).append(group.name)
        return names


def memberships(cluster: LiveCluster, intents: Sequence[ClusterIntent]) -> list[Membership]:
    """Return one for each list of groups that intent can declare."""
    keys = dict.fromkeys(kind.listed_under for kind in KINDS)
    return [Membership(cluster, intents, key) for key in keys]


def name_in_aws(declared: DeclaredGroup) -> str:
    """Return the name that a declared group should have, less any generated suffix."""
    if isinstance(declared.live_name, str):
        return declared.live_name
    return declared.name
