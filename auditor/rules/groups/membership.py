"""Groups that are declared and not there, or there and not declared."""

import re
from collections.abc import Iterable, Iterator, Sequence

from auditor.core.findings import Finding, Gap, GapSource, Undecided
from auditor.core.fixes import Fix
from auditor.core.intent import ClusterIntent, DeclaredGroup
from auditor.core.karpenter import UnreadManifest
from auditor.core.names import without_suffix
from auditor.core.needs import Need, Topic
from auditor.core.replies import CLUSTER_TAG, tags_of
from auditor.core.resources import Resource
from auditor.core.settings import Unknown
from auditor.core.snapshot import Reply
from auditor.core.text import count, series
from auditor.core.trail import creation, deletion
from auditor.model.lint import WrittenCluster
from auditor.model.nodes.declarable import Declarable
from auditor.model.nodes.kinds import KINDS, class_of, may_be_found_by_tag
from auditor.model.nodes.membership import Membership, name_in_aws
from auditor.model.subject import INTENT
from auditor.rules.drift_rules import MISSING, UNKNOWN, UNMANAGED
from auditor.rules.registry import Outcome, check


@check(Membership, reads=())
def unseen_groups(membership: Membership) -> Iterator[Undecided]:
    """Leave every rule undecided on a group that could not be seen: it has not gone away."""
    for group in membership.found:
        if not group.can_be_judged:
            yield Undecided(resource=group.resource)
    for kind in membership.kinds:
        if not kind.are_all_found(membership.cluster):
            yield Undecided(resource=kind.resource_named("*"))
    if not membership.has_read(INTENT):
        for glob in membership.scope:
            yield Undecided("drift/*", glob)
            yield Undecided("intent/*", glob)


@check(Membership, MISSING, reads=(INTENT,))
def missing_groups(membership: Membership) -> Iterator[Outcome]:
    """Report each group that is declared and not there."""
    reported: set[str] = set()
    for source in sorted(membership.sources, key=lambda source: source.intent.kind.is_applied):
        kind = source.intent.kind
        for declared in source.pairing.missing:
            resource = class_of(declared.kind).resource_named(name_in_aws(declared))
            if not (declared.certain and membership.are_all_found(declared.kind)):
                yield Undecided(MISSING.id, resource)
                continue
            # A configuration and its state declare the same group twice.
            names = {without_suffix(resource).rstrip("-_"), declared.address or resource}
            if names & reported:
                continue
            reported |= names
            noun = class_of(declared.kind).declared_as
            message = f"The {kind} declares this {noun}, and the cluster does not have it."
            fix = kind.owner.create_missing
            if need := _namesake_need(membership, declared):
                namesakes = need.answer(membership.cluster.snapshot)
                if not namesakes.asked:
                    yield need
                elif any(map(_is_of_no_cluster, namesakes.value or ())):
                    message, fix = _untagged(membership, need.key)
            name = class_of(declared.kind).trail_name_of(membership.place, resource.name)
            yield MISSING.finding(
                resource,
                message,
                fix=fix,
                expected="present",
                source=declared.origin,
                suspects=map(deletion, filter(None, [name])),
            )


def _namesake_need(membership: Membership, declared: DeclaredGroup) -> Need | None:
    """Return the read of the ASG that a declaration may mean. ASGs are listed by their tag."""
    name = name_in_aws(declared)
    if not may_be_found_by_tag(declared.kind) or not re.fullmatch(r"[\w.-]+", name):
        return None
    return Need(membership.place, Topic.NAMED_ASGS, name)


def _is_of_no_cluster(asg: Reply) -> bool:
    return not any(key.startswith(CLUSTER_TAG) for key in tags_of(asg))


def _untagged(membership: Membership, name: str) -> tuple[str, Fix]:
    tag = f"{CLUSTER_TAG}{membership.place.cluster}"
    return (
        f"An ASG named {name} exists, but it lacks the tag {tag}, and none of its instances is a "
        "Node of the cluster.",
        Fix(f"If it is the declared group, tag it {tag} = owned, to propagate at launch."),
    )


@check(Membership, UNMANAGED, reads=(INTENT,))
def unmanaged_groups(membership: Membership) -> Iterator[Outcome]:
    """Report each group that a complete source does not declare."""
    complete = membership.complete_source
    if not complete:
        for glob in membership.scope:
            yield Undecided(UNMANAGED.id, glob)
        return
    for group in membership.groups:
        if group.needs_declaration and not membership.is_declared(group):
            nodes = count(len(group.members), "node")
            noun = group.declared_as
            message = f"The {complete.kind} does not declare this {noun}, which has {nodes}."
            name = group.trail_name_of(group.place, group.name)
            yield UNMANAGED.finding(
                group.resource,
                message,
                severity=group.undeclared_severity,
                actual="present",
                source=complete.origin,
                suspects=map(creation, filter(None, [name])),
            )


@check(Membership, UNKNOWN, reads=(INTENT,))
def unpaired_groups(membership: Membership) -> Iterator[Outcome]:
    """Report the declarations that could not be paired with a live group."""
    for source in membership.sources:
        filled_by_state = any(source.intent.kind.beats(other.kind) for other in membership.intents)
        if not filled_by_state:
            yield from _unlisted(source.intent, membership.kinds[0], membership.groups)
            yield from map(_nameless, source.nameless)
            yield from _not_compared(source.nameless)
        for declared, candidates in source.pairing.ambiguous:
            yield _ambiguous(declared, candidates)


@check(WrittenCluster, UNKNOWN)
def unlisted_groups(cluster: WrittenCluster) -> Iterator[Finding]:
    """Report, for `lint`, each list of groups whose members cannot be worked out."""
    first_kinds = {kind.listed_under: kind for kind in reversed(KINDS)}
    for kind in first_kinds.values():
        yield from _unlisted(cluster.intent, kind)


def _unlisted(
    intent: ClusterIntent, kind: type[Declarable], live: Sequence[Declarable] = ()
) -> Iterator[Finding]:
    groups = intent.unlisted.get(kind.listed_under)
    is_any_undeclared = any(group.needs_declaration and not group.sources for group in live)
    if groups and isinstance(groups.value, UnreadManifest) and not is_any_undeclared:
        return
    if groups and isinstance(groups.value, Unknown):
        message = f"Not all {kind.listed_under} could be listed: {groups.value.reason}."
        yield UNKNOWN.finding(kind.resource_named("*"), message, source=groups.origin)


def _nameless(declared: DeclaredGroup) -> Finding:
    assert isinstance(declared.live_name, Unknown)
    return UNKNOWN.finding(
        class_of(declared.kind).resource_named(declared.name),
        f"Not compared, as its name in AWS cannot be worked out: {declared.live_name.reason}.",
        source=declared.origin,
    )


def _not_compared(nameless: Iterable[DeclaredGroup]) -> Iterator[Gap]:
    """Yield a gap for each group that surely exists. The reader has one for those of a loop."""
    for declared in nameless:
        if declared.certain:
            yield Gap(
                source=GapSource.INTENT,
                what=f"intent {declared.address or declared.name}",
                reason=f"{declared.origin}: its name in AWS cannot be worked out, so it was not "
                "compared. Give the variables, or the state as a second intent",
            )


def _ambiguous(declared: DeclaredGroup, candidates: list[Resource]) -> Gap:
    names = series(candidate.name for candidate in candidates)
    return Gap(
        source=GapSource.INTENT,
        what=f"intent {declared.name}",
        reason=f"{declared.origin} and another declaration fit {names} equally well, "
        "so neither was compared; declare the group by its full name",
        resource=candidates[0],
    )
