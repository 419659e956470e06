"""The one way from a Snapshot to a Report: bind, read on, judge, count, apply the ignores."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from auditor.app import stacks
from auditor.app.coverage import coverage_of
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.app.secrets import DeclaredSecrets
from auditor.collectors.gaps import gaps_of, notes_of
from auditor.collectors.shards import shard_of
from auditor.collectors.source import SnapshotSource
from auditor.config.file import Config
from auditor.config.ignores import apply_ignores
from auditor.core.findings import Finding, Gap, Place, Undecided
from auditor.core.intent import ClusterIntent
from auditor.core.inventory import InventoryRow
from auditor.core.needs import Need, Topic
from auditor.core.report import Coverage, Report
from auditor.core.snapshot import Snapshot
from auditor.core.targets import TargetScope
from auditor.core.text import series
from auditor.model.assignment import Assignment
from auditor.model.binding import bind
from auditor.model.cluster import Cluster
from auditor.model.inventory import inventory_rows
from auditor.model.subject import Subject
from auditor.rules.after.blame import blame, needs_of
from auditor.rules.drift_rules import UNKNOWN
from auditor.rules.engine import Verdict, judge
from auditor.rules.registry import all_rules

_MOST_NAMES = 50


@dataclass(frozen=True)
class Fleet:
    """The clusters of a run, each beside its intent, and all that could not be read."""

    snapshot: Snapshot
    clusters: list[Cluster]
    gaps: list[Gap]
    notes: list[str]
    verdicts: list[Verdict]  # what the checks say of each cluster
    scopes: list[TargetScope]


def judge_fleet(
    source: SnapshotSource,
    snapshot: Snapshot,
    assignments: list[Assignment],
    request: Request,
    purpose: Purpose,
) -> Fleet:
    """Bind intent to the first round of reads, read what it and the checks ask for, and judge."""
    binding = bind(
        snapshot, assignments, replayed=bool(request.snapshot), sharded=bool(request.shard)
    )
    # A saved snapshot may hold the clusters of every shard.
    intents = {
        place: declared
        for place, declared in binding.intents.items()
        if _is_in_shard(place, request.shard)
    }
    undeclared = set()
    if purpose.with_stacks and Topic.STACKS in purpose.sections:
        undeclared = stacks.without_intent(intents, binding.scopes)
    wanted = [*_needs_of_intent(intents, purpose), *stacks.stacks_to_read(snapshot, undeclared)]
    snapshot = source.extend(snapshot, wanted)
    found = stacks.intent_of_stacks(snapshot, undeclared)
    intents |= {place: list(intent.clusters) for place, intent in found.items()}
    secrets = DeclaredSecrets(intents)
    snapshot = secrets.hidden_in(snapshot)
    judged = _judge_clusters(snapshot, intents, {}, purpose)
    needs = {need for verdict in judged.values() for need in verdict.needs}
    if needs:  # one more round, and never a loop
        snapshot = secrets.hidden_in(source.extend(snapshot, needs))
        judged = _judge_clusters(snapshot, intents, judged, purpose)
    # These reads only explain, so nothing is judged again. A replay has them or does without.
    if purpose.with_authors and not request.snapshot:
        snapshot = source.extend(snapshot, _author_needs(snapshot, judged, request.config))

    gaps = list(binding.snapshot_gaps)
    notes = list(_notes_on_left_out(binding.left_out))
    for assignment in assignments:
        gaps += assignment.intent.gaps
        notes += assignment.intent.notes
    notes += _note_on_unknowns(assignments, judged.values())
    notes += _note_on_passed_over(judged)
    gaps += binding.gaps
    notes += [note for intent in found.values() for note in intent.notes]
    replies = {cluster.place: cluster for cluster in snapshot.clusters}
    for cluster, verdict in judged.items():
        gaps += gaps_of(replies[cluster.place])
        notes += notes_of(replies[cluster.place])
        verdict.findings = [blame(finding, replies[cluster.place]) for finding in verdict.findings]
    of_other_shards = binding.intents.keys() - intents.keys()
    return Fleet(
        snapshot=replace(snapshot, gaps=tuple(binding.snapshot_gaps)),
        clusters=list(judged),
        gaps=[gap for gap in dict.fromkeys(gaps) if gap.place not in of_other_shards],
        notes=list(dict.fromkeys(notes)),
        verdicts=list(judged.values()),
        scopes=binding.scopes,
    )


def report_on_fleet(fleet: Fleet, config: Config | None = None) -> Report:
    """Return the audit's Report."""
    report = Report(
        taken_at=fleet.snapshot.taken_at,
        clusters=tuple(map(coverage_of, fleet.clusters)),
        gaps=tuple(fleet.gaps),
        notes=tuple(fleet.notes),
        listings=fleet.snapshot.listings,
        inventory=inventory_of(fleet),
        is_audit=True,
    )
    return _concluded(report, fleet.verdicts, config)


def inventory_of(fleet: Fleet) -> tuple[InventoryRow, ...]:
    """Return the rows of all clusters, by account, region, cluster and group."""
    rows = [row for cluster in fleet.clusters for row in inventory_rows(cluster)]
    return tuple(sorted(rows, key=lambda row: (row.place.account or "", row.place.region or "")))


def report_on(
    subjects: Iterable[Subject],
    *,
    clusters: Iterable[Coverage] = (),
    gaps: Iterable[Gap] = (),
    notes: Iterable[str] = (),
    config: Config | None = None,
) -> Report:
    """Return the Report on subjects that need nothing more to be read, such as those of a file."""
    report = Report(
        taken_at=datetime.now(UTC), clusters=tuple(clusters), gaps=tuple(gaps), notes=tuple(notes)
    )
    return _concluded(report, [judge(subjects)], config)


def _needs_of_intent(
    intents: Mapping[Place, list[ClusterIntent]], purpose: Purpose
) -> Iterator[Need]:
    for place, declared in intents.items():
        if purpose.with_addons or any(intent.addons for intent in declared):
            yield Need(place, Topic.ADDONS)
    if purpose.for_replay:
        yield from stacks.stacks_to_save(intents)


def _judge_clusters(
    snapshot: Snapshot,
    intents: Mapping[Place, list[ClusterIntent]],
    earlier: Mapping[Cluster, Verdict],
    purpose: Purpose,
) -> dict[Cluster, Verdict]:
    """Judge the clusters in `intents`. One of which nothing more was read keeps its verdict."""
    known = {cluster.place: cluster for cluster in earlier}
    judged = {}
    for replies in sorted(snapshot.clusters, key=lambda replies: replies.place.sort_key):
        if replies.place not in intents:
            continue
        cluster = known.get(replies.place)
        if cluster and cluster.snapshot is replies:
            judged[cluster] = earlier[cluster]
        else:
            cluster = Cluster(replies, intents[replies.place], snapshot.taken_at)
            judged[cluster] = Verdict()
            if purpose.with_checks:
                judged[cluster] = judge(cluster.subjects(purpose.only_groups))
    return judged


def _author_needs(
    snapshot: Snapshot, judged: Mapping[Cluster, Verdict], config: Config | None
) -> Iterator[Need]:
    """Return the CloudTrail lookups for the findings that no ignore accepts."""
    findings = tuple(finding for verdict in judged.values() for finding in verdict.findings)
    if config:
        report = Report(taken_at=snapshot.taken_at, findings=findings)
        findings = apply_ignores(report, config.ignores).findings
    return needs_of(findings, snapshot.taken_at)


def _concluded(report: Report, verdicts: Iterable[Verdict], config: Config | None) -> Report:
    """Add what the checks said to a report on what was read, and apply the ignores."""
    findings: list[Finding] = []
    gaps = list(report.gaps)
    undecided: dict[Place, list[Undecided]] = {}
    for verdict in verdicts:
        findings += verdict.findings
        gaps += verdict.gaps
        undecided |= verdict.undecided
    report = replace(
        report,
        clusters=tuple(
            replace(cluster, undecided=tuple(undecided.get(cluster.place, ())))
            for cluster in report.clusters
        ),
        findings=tuple(sorted(findings, key=lambda finding: finding.severity.rank)),
        gaps=tuple(sorted(dict.fromkeys(gaps), key=lambda gap: gap.place.sort_key)),
        rules=tuple(all_rules().values()),
    )
    if config is None:
        return report
    return apply_ignores(report, config.ignores)


def _is_in_shard(place: Place, shard: tuple[int, int] | None) -> bool:
    if shard is None:
        return True
    part, parts = shard
    return shard_of(place.account, place.region, place.cluster, parts) == part


def _note_on_unknowns(assignments: Iterable[Assignment], verdicts: Iterable[Verdict]) -> list[str]:
    """Return one note for the whole run, on what would resolve the unknown declared values."""
    remedies = dict.fromkeys(remedy for each in assignments for remedy in each.intent.remedies)
    rules = {finding.rule for verdict in verdicts for finding in verdict.findings}
    if not remedies or UNKNOWN.id not in rules:
        return []
    return [f"Some declared values are unknown, and were not compared: {'; '.join(remedies)}."]


def _note_on_passed_over(clusters: Iterable[Cluster]) -> list[str]:
    """Return one note for the whole run, on the written arguments that nothing compares."""
    intents = [intent for cluster in clusters for intent in cluster.intents]
    names = {name for intent in intents for group in intent.groups for name in group.passed_over}
    if not names:
        return []
    listed = series(sorted(names), most=len(names))
    return [f"The groups declare these too, which were not compared: {listed}."]


def _notes_on_left_out(places: Iterable[Place]) -> Iterator[str]:
    names: dict[Place, list[str]] = {}
    for place in places:
        names.setdefault(replace(place, cluster=None), []).append(place.cluster or "")
    for region, clusters in names.items():
        yield (
            f"Not audited, as no intent names them: {series(clusters, _MOST_NAMES)} ({region}). "
            "--cluster '*', or that glob in a target's `clusters`, takes them in."
        )
