"""The table of topics, and the round of reads that answers needs.

To add a topic, give it a member in `core/needs.py`, a field in ClusterSnapshot, its calls in
`reads.py`, a module in `services/` like `history.py`, and a row here.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from auditor.collectors.clients.errors import not_understood
from auditor.collectors.clients.kube import KubeClient
from auditor.collectors.clients.login import Login
from auditor.collectors.clients.parallel import each
from auditor.collectors.reads import READS, SECTION_READS, Trigger
from auditor.collectors.services import (
    addons,
    calendar,
    failures,
    history,
    karpenter,
    kubelet,
    rbac,
    stacks,
    templates,
    vpc,
)
from auditor.collectors.services.questions import Question, TopicReader
from auditor.collectors.trail import topic as trail
from auditor.core.findings import Place
from auditor.core.needs import Need, Topic, unanswered
from auditor.core.snapshot import SKIPPED, Read, Snapshot
from auditor.core.targets import CollectOptions

TOPICS: dict[Topic, TopicReader] = {
    Topic.UPDATES: history.UPDATES,
    Topic.REFRESHES: history.REFRESHES,
    Topic.KUBELET_CONFIGS: kubelet.CONFIGS,
    Topic.ADMIN_BINDINGS: rbac.ADMIN_BINDINGS,
    Topic.PODS: karpenter.PODS,
    Topic.DISRUPTION_BUDGETS: karpenter.DISRUPTION_BUDGETS,
    Topic.LAST_LAUNCHES: failures.LAST_LAUNCHES,
    Topic.CONSOLES: failures.CONSOLES,
    Topic.ROLE_POLICIES: failures.ROLE_POLICIES,
    Topic.NAMED_ASGS: failures.NAMED_ASGS,
    Topic.CALLS: trail.CALLS,
    Topic.OLDER_VERSIONS: templates.OLDER_VERSIONS,
    Topic.ADDONS: addons.ADDONS,
    Topic.ADDON_NAMES: addons.ADDON_NAMES,
    Topic.VPCS: vpc.VPCS,
    Topic.STACKS: stacks.STACKS,
    Topic.CALENDAR: calendar.CALENDAR,
}


def standing_needs(
    snapshot: Snapshot, options: CollectOptions, *, for_replay: bool
) -> Iterator[Need]:
    """Yield the needs that no check has to state."""
    allowed: set[Trigger | None] = {None}
    if options.kubelet_config:
        allowed.add(Trigger.KUBELET_CONFIG)
    described = [cluster for cluster in snapshot.clusters if cluster.cluster.value]
    for topic, reader in TOPICS.items():
        if READS[SECTION_READS[topic]].trigger not in allowed or not options.wants(topic):
            continue
        for cluster in described:
            keys = list(reader.always(cluster))
            if for_replay:
                keys += reader.for_replay(cluster)
            yield from (Need(cluster.place, topic, key) for key in keys)


def answers(
    snapshot: Snapshot,
    needs: Iterable[Need],
    clients: Mapping[Place, tuple[Login, KubeClient]],
) -> dict[Need, Read[Any]]:
    """Read what the snapshot lacks of the needs, in one batch for each topic, login and region."""
    clusters = {cluster.place: cluster for cluster in snapshot.clusters}
    missing = unanswered(snapshot, needs)
    found: dict[Need, Read[Any]] = {}
    batches: defaultdict[Hashable, dict[Need, Question]] = defaultdict(dict)
    for need in missing:
        cluster = clusters[need.place]
        if READS[SECTION_READS[need.topic]].skip in cluster.skipped:
            found[need] = SKIPPED
        elif cluster.cluster.value is None:
            found[need] = cluster.cluster
        else:
            question = Question(cluster, need.key, *clients[need.place])
            if TOPICS[need.topic].spans_regions:
                batches[need.topic][need] = question
            else:
                batches[need.topic, question.aws][need] = question
    for answered in each(_answer_batch, batches.values()):
        found |= answered
    return {need: found[need] for need in missing}


def _answer_batch(questions: dict[Need, Question]) -> dict[Need, Read[Any]]:
    topic = next(iter(questions)).topic
    try:
        return dict(zip(questions, TOPICS[topic].answer(list(questions.values())), strict=True))
    except Exception as error:
        return dict.fromkeys(questions, not_understood(SECTION_READS[topic], error))
