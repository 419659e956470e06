"""Reads the clusters that were found: by region, in several processes if they are many."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, count
from typing import Any

from auditor.collectors import topics
from auditor.collectors.clients.endpoint import Deadline
from auditor.collectors.clients.errors import not_understood
from auditor.collectors.clients.kube import KubeClient
from auditor.collectors.clients.kubeconfig import Kubeconfig
from auditor.collectors.clients.login import Login
from auditor.collectors.clients.parallel import each, threads
from auditor.collectors.clients.processes import in_processes, usable_processes
from auditor.collectors.discovery import RegionBatch
from auditor.collectors.reads import Trigger
from auditor.collectors.region import RegionCollector, RunContext, kube_client, undescribed
from auditor.collectors.services.iam import with_iam
from auditor.core.findings import Place
from auditor.core.needs import Need, with_answers
from auditor.core.snapshot import ClusterSnapshot, Read, Snapshot
from auditor.core.targets import CollectOptions

_REGIONS_AT_ONCE = 32
_CLUSTERS_A_PROCESS = 5  # fewer wait on the network more than they work

_Region = tuple[RegionBatch, list[ClusterSnapshot]]


class ClusterReader:
    """Keeps each cluster's clients from the first round of reads for the later ones."""

    def __init__(
        self,
        options: CollectOptions,
        deadline: Deadline,
        kubeconfig: Kubeconfig | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._options = options
        self._deadline = deadline
        self._kubeconfig = kubeconfig
        self._progress = progress
        self._clients: dict[Place, tuple[Login, KubeClient]] = {}

    def read(self, batches: list[RegionBatch], taken_at: datetime, *, for_replay: bool) -> Snapshot:
        """Read each region, and then each account's IAM beside the standing needs."""
        total = sum(len(batch.via) for batch in batches)
        run = RunContext(
            self._deadline, self._kubeconfig, total, self._counter(total), self._options.wants
        )
        accounts = self._read_by_account(batches, run)
        clusters = [cluster for regions in accounts for _, found in regions for cluster in found]
        snapshot = Snapshot(taken_at=taken_at, clusters=tuple(clusters))
        triggers = []
        if self._options.kubelet_config:
            triggers.append(Trigger.KUBELET_CONFIG)
        needs = topics.standing_needs(snapshot, triggers, for_replay=for_replay)
        with threads(1) as background:
            answers = background.submit(self.answers, snapshot, needs)
            read = each(partial(_with_iam, run), accounts)
            snapshot = replace(snapshot, clusters=tuple(chain.from_iterable(read)))
            return with_answers(snapshot, answers.result())

    def answers(self, snapshot: Snapshot, needs: Iterable[Need]) -> dict[Need, Read[Any]]:
        """Read what the snapshot lacks of the needs."""
        wanted = [need for need in needs if self._options.wants(need.topic)]
        return topics.answers(snapshot, wanted, self._clients)

    def close(self) -> None:
        """Close the clusters' connections."""
        for _, kube in list(self._clients.values()):
            kube.close()

    def _read_by_account(self, batches: list[RegionBatch], run: RunContext) -> list[list[_Region]]:
        shares = _dealt(batches, self._process_count(run.cluster_count))
        if len(shares) > 1:
            for batch in batches:
                batch.login.hang_up()  # two processes cannot use one connection
        jobs = [partial(self._read_regions, share, run) for share in shares]
        accounts: defaultdict[tuple[Login, bool], list[_Region]] = defaultdict(list)
        for share, results in zip(shares, in_processes(jobs, run.cluster_done), strict=True):
            for batch, clusters in zip(share, results, strict=True):
                accounts[batch.login, "iam" in batch.skip].append((batch, clusters))
                self._add_missing_clients(batch, clusters, run)
        return list(accounts.values())

    def _process_count(self, clusters: int) -> int:
        # What is learnt of a kubeconfig's routes and logins must stay in this process.
        if not self._options.may_fork or self._kubeconfig or clusters < 2 * _CLUSTERS_A_PROCESS:
            return 1
        return min(usable_processes(), clusters // _CLUSTERS_A_PROCESS)

    def _read_regions(
        self, batches: list[RegionBatch], run: RunContext, cluster_done: Callable[[], None]
    ) -> list[list[ClusterSnapshot]]:
        run = replace(run, cluster_done=cluster_done)
        return each(lambda batch: self._read_region(batch, run), batches, _REGIONS_AT_ONCE)

    def _read_region(self, batch: RegionBatch, run: RunContext) -> list[ClusterSnapshot]:
        collector = RegionCollector(batch, run)
        try:
            clusters = collector.collect()
        except Exception as error:
            return _lost([batch], error)
        for place, kube in collector.kube_clients.items():
            self._clients[place] = batch.login, kube
        return clusters

    def _add_missing_clients(
        self, batch: RegionBatch, clusters: list[ClusterSnapshot], run: RunContext
    ) -> None:
        """Let later rounds reach the clusters that another process read."""
        for cluster in clusters:
            if cluster.cluster.value and cluster.place not in self._clients:
                kube = kube_client(batch, run, cluster.cluster.value)
                self._clients[cluster.place] = batch.login, kube

    def _counter(self, total: int) -> Callable[[], None]:
        done = count()
        lock = threading.Lock()

        def step() -> None:
            if self._progress:
                with lock:
                    self._progress(next(done), total)

        step()
        return step


def _dealt(batches: list[RegionBatch], most: int) -> list[list[RegionBatch]]:
    """Deal the regions into at most that many shares, with about as many clusters in each."""
    shares: list[list[RegionBatch]] = [[] for _ in range(most)]
    for batch in sorted(batches, key=lambda batch: len(batch.via), reverse=True):
        smallest = min(shares, key=lambda share: sum(len(dealt.via) for dealt in share))
        smallest.append(batch)
    return [shares[0], *filter(None, shares[1:])]


def _with_iam(run: RunContext, regions: list[_Region]) -> list[ClusterSnapshot]:
    batches = [batch for batch, _ in regions]
    clusters = [cluster for _, in_region in regions for cluster in in_region]
    first = batches[0]
    aws = None
    if "iam" not in first.skip:
        aws = first.login.aws(first.region)
    try:
        return with_iam(aws, first.account, clusters, run.wants)
    except Exception as error:
        return _lost(batches, error)


def _lost(batches: list[RegionBatch], error: Exception) -> list[ClusterSnapshot]:
    """Give up the clusters that were read together with a reply of an unforeseen form."""
    unread = not_understood("collection", error)
    return [undescribed(batch, name, unread) for batch in batches for name in batch.via]
