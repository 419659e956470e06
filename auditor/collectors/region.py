"""Reads one region's clusters: each one's own parts side by side, the rest in shared batches."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from auditor.collectors import topics
from auditor.collectors.clients.endpoint import IN_FLIGHT, Deadline
from auditor.collectors.clients.errors import look_up
from auditor.collectors.clients.kube import KubeClient
from auditor.collectors.clients.kubeconfig import Kubeconfig
from auditor.collectors.clients.login import Login
from auditor.collectors.clients.parallel import each, threads
from auditor.collectors.clients.routes import Route, signed_route
from auditor.collectors.discovery import RegionBatch
from auditor.collectors.reads import READS, SECTION_READS
from auditor.collectors.services import eks, launch
from auditor.collectors.services.compute import ComputeCollector
from auditor.collectors.services.kube import KubeCollector
from auditor.collectors.services.schedules import with_scheduled_actions
from auditor.collectors.services.templates import latest_versions, with_templates
from auditor.collectors.services.user_data import with_user_data_decoded
from auditor.core.findings import Place
from auditor.core.needs import Need, with_answers
from auditor.core.shapes.eks import ClusterReply
from auditor.core.snapshot import (
    ABSENT,
    NOT_ASKED,
    NOT_COLLECTED,
    SKIPPED,
    ClusterSnapshot,
    Read,
    Snapshot,
)
from auditor.core.targets import CollectOptions

# Enough for three reads of each cluster: a private endpoint holds its threads for a whole timeout.
_IN_BACKGROUND = 384


@dataclass(frozen=True)
class RunContext:
    """What all regions of one run share."""

    deadline: Deadline
    kubeconfig: Kubeconfig | None
    cluster_count: int
    cluster_done: Callable[[], None]
    options: CollectOptions
    taken_at: datetime
    for_replay: bool


class RegionCollector:
    """Reads all of the first round but IAM, which is read for the whole account."""

    def __init__(self, batch: RegionBatch, run: RunContext) -> None:
        self.aws = batch.login.aws(batch.region)
        self.clients: dict[Place, tuple[Login, KubeClient]] = {}
        self._batch = batch
        self._run = run
        self._kube_reads: dict[Place, KubeCollector] = {}

    def collect(self) -> list[ClusterSnapshot]:
        """Return each cluster of the batch. One that does not exist has an absent `cluster`."""
        with threads(_IN_BACKGROUND) as background, threads(IN_FLIGHT) as eks_queue:
            compute = ComputeCollector(self.aws, list(self._batch.via), background)
            sweep = background.submit(lambda: latest_versions(self.aws, compute.tagged_asgs()))
            read_eks = partial(self._read_eks, background, eks_queue)
            everything = each(read_eks, self._batch.via, IN_FLIGHT)
            clusters = [cluster for cluster in everything if cluster.cluster.value]
            others = [cluster for cluster in everything if not cluster.cluster.value]
            # The instances tell whether a tunnel's Nodes are this cluster's. The Nodes then lead to
            # the instances and ASGs that have no tag.
            clusters = compute.with_compute(clusters)
            clusters = [self._with_kube(cluster) for cluster in clusters]
            clusters = compute.with_compute(clusters)
            scheduled = background.submit(self._with_scheduled_actions, clusters)
            clusters = with_templates(self.aws, clusters, sweep.result())
            clusters = launch.with_launch_configurations(self.aws, clusters)
            imaged = background.submit(launch.with_images, self.aws, clusters)
            answers = background.submit(self._standing_answers, clusters)
            clusters = with_user_data_decoded(clusters, self._batch.account)
            parts = zip(clusters, imaged.result(), scheduled.result(), strict=True)
            clusters = [
                replace(cluster, images=one.images, scheduled_actions=other.scheduled_actions)
                for cluster, one, other in parts
            ]
            return [*others, *with_answers(self._snapshot(clusters), answers.result()).clusters]

    def _standing_answers(self, clusters: list[ClusterSnapshot]) -> dict[Need, Read[Any]]:
        snapshot = self._snapshot(clusters)
        needs = topics.standing_needs(snapshot, self._run.options, for_replay=self._run.for_replay)
        return topics.answers(snapshot, needs, self.clients)

    def _snapshot(self, clusters: list[ClusterSnapshot]) -> Snapshot:
        return Snapshot(taken_at=self._run.taken_at, clusters=tuple(clusters))

    def _with_scheduled_actions(self, clusters: list[ClusterSnapshot]) -> list[ClusterSnapshot]:
        if self._run.options.wants("scheduled_actions"):
            return with_scheduled_actions(self.aws, clusters)
        return clusters

    def _read_eks(self, background: Executor, eks_queue: Executor, name: str) -> ClusterSnapshot:
        describe = partial(self.aws.get, "eks:DescribeCluster", name=name)
        read = eks_queue.submit(look_up, describe).result()
        if read.value is not None:
            # Only a snapshot of an older release lacks this, and there it means "not kept".
            read.value.setdefault("logging", {})
            cluster = replace(_blank(self._batch, name, self._run.options.wants), cluster=read)
            kube = kube_client(self._batch, self._run, read.value)
            self.clients[cluster.place] = self._batch.login, kube
            if "kube" not in self._batch.skip:
                self._kube_reads[cluster.place] = KubeCollector(kube, background, cluster)
            cluster = eks.with_eks(self.aws, eks_queue, cluster, read.value)
            if not eks.was_deleted_meanwhile(self.aws, cluster):
                return cluster
            read = ABSENT
        self._run.cluster_done()
        return undescribed(self._batch, name, read)

    def _with_kube(self, cluster: ClusterSnapshot) -> ClusterSnapshot:
        if reads := self._kube_reads.get(cluster.place):
            cluster = reads.finish(cluster)
        self._run.cluster_done()
        return eks.without_fargate_if_not_offered(cluster)


def kube_client(batch: RegionBatch, run: RunContext, cluster: ClusterReply) -> KubeClient:
    """Return a client of the cluster's API, which connects on first use."""

    def find_route() -> Route:
        route = None
        if run.kubeconfig:
            route = run.kubeconfig.route(cluster, alone=run.cluster_count == 1)
        return route or signed_route(batch.login, batch.region, cluster)

    return KubeClient(find_route, run.deadline)


def undescribed(batch: RegionBatch, name: str, read: Read[Any]) -> ClusterSnapshot:
    """Return a cluster whose every section carries the one failure."""
    return _filled(_blank(batch, name, lambda section: True), lambda section: read)


def _blank(batch: RegionBatch, name: str, wants: Callable[[str], bool]) -> ClusterSnapshot:
    cluster = ClusterSnapshot(
        place=Place(batch.account, batch.region, name),
        via=batch.via[name],
        caller=batch.login.caller(),
        skipped=tuple(sorted(batch.skip)),
    )

    def initial(section: str) -> Read[Any]:
        if READS[SECTION_READS[section]].skip in batch.skip or not wants(section):
            return SKIPPED
        return NOT_COLLECTED

    return _filled(cluster, initial)


def _filled(cluster: ClusterSnapshot, read_for: Callable[[str], Read[Any]]) -> ClusterSnapshot:
    """Set each section that is not collected yet."""
    blank = (NOT_COLLECTED, NOT_ASKED)
    sections: dict[str, Any] = {
        name: read_for(name) for name in SECTION_READS if getattr(cluster, name) in blank
    }
    return replace(cluster, **sections)
