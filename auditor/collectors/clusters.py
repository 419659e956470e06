"""Reads the clusters that were found: by region, in several processes if they are many."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, count

from auditor.collectors import topics
from auditor.collectors.clients.endpoint import Deadline
from auditor.collectors.clients.errors import not_understood
from auditor.collectors.clients.kube import KubeClient
from auditor.collectors.clients.kubeconfig import Kubeconfig
from auditor.collectors.clients.login import Login
from auditor.collectors.clients.parallel import Chore, each, meanwhile
from auditor.collectors.clients.processes import Job, in_processes, usable_processes
from auditor.collectors.discovery import RegionBatch
from auditor.collectors.region import RegionCollector, RunContext, kube_client, undescribed
from auditor.collectors.services.iam import IamCollector
from auditor.core.findings import Place
from auditor.core.needs import Need, with_answers
from auditor.core.snapshot import ClusterSnapshot, Snapshot
from auditor.core.targets import CollectOptions

_REGIONS_AT_ONCE = 32
_CLUSTERS_A_PROCESS = 5  # fewer wait on the network more than they work

_ByRegion = dict[RegionBatch, list[ClusterSnapshot]]


class _IamBatch:
    """The regions of one account, whose IAM is read together."""

    def __init__(self, batches: list[RegionBatch], run: RunContext) -> None:
        self._batches = batches
        first = batches[0]
        aws = None
        if "iam" not in first.skip:
            aws = first.login.aws(first.region)
        self._iam = IamCollector(aws, first.account, run.options.wants)

    def begin(self) -> None:
        self._iam.begin(sum(len(batch.via) for batch in self._batches))

    def with_iam(self, found: _ByRegion) -> list[ClusterSnapshot]:
        clusters = [cluster for batch in self._batches for cluster in found[batch]]
        try:
            return self._iam.with_iam(clusters)
        except Exception as error:
            return _lost(self._batches, error)


class ClusterReader:
    """Keeps each cluster's clients from the first round of reads for the later ones."""

    def __init__(
        self,
        options: CollectOptions,
        deadline: Deadline,
        kubeconfig: Kubeconfig | None,
        progress: Callable[[int, int], None] | None,
        chores: Iterator[Chore],
    ) -> None:
        self._options = options
        self._deadline = deadline
        self._kubeconfig = kubeconfig
        self._progress = progress
        self._chores = chores
        self._clients: dict[Place, tuple[Login, KubeClient]] = {}

    def read(
        self, batches: list[RegionBatch], taken_at: datetime, *, for_replay: bool
    ) -> list[ClusterSnapshot]:
        """Read each region, and then IAM once for each account."""
        total = sum(len(batch.via) for batch in batches)
        run = RunContext(
            deadline=self._deadline,
            kubeconfig=self._kubeconfig,
            cluster_count=total,
            cluster_done=self._counter(total),
            options=self._options,
            taken_at=taken_at,
            for_replay=for_replay,
        )
        accounts = _iam_batches(batches, run)
        found = self._read_in_processes(batches, run, lambda: each(_IamBatch.begin, accounts))
        return list(chain(*each(lambda account: account.with_iam(found), accounts)))

    def extend(self, snapshot: Snapshot, needs: Iterable[Need]) -> Snapshot:
        """Read what the snapshot lacks of the needs."""
        wanted = [need for need in needs if self._options.wants(need.topic)]
        return with_answers(snapshot, topics.answers(snapshot, wanted, self._clients))

    def close(self) -> None:
        """Close the clusters' connections."""
        for _, kube in list(self._clients.values()):
            kube.close()

    def _read_in_processes(
        self, batches: list[RegionBatch], run: RunContext, begin_iam: Chore
    ) -> _ByRegion:
        """Read the regions. Chores are done in this process, once the others are forked."""
        shares = _dealt(batches, self._process_count(run.cluster_count))
        if len(shares) > 1:
            for batch in batches:
                batch.login.hang_up()  # two processes cannot use one connection

        def read_here(cluster_done: Callable[[], None]) -> list[list[ClusterSnapshot]]:
            with meanwhile(iter([begin_iam])), meanwhile(self._chores):
                return self._read_regions(shares[0], run, cluster_done)

        jobs: list[Job[list[list[ClusterSnapshot]]]] = [read_here]
        jobs += [partial(self._read_regions, share, run) for share in shares[1:]]
        results = in_processes(jobs, run.cluster_done)
        found = dict(zip(chain(*shares), chain(*results), strict=True))
        for batch, clusters in found.items():
            self._add_missing_clients(batch, clusters, run)
        return found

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
        self._clients.update(collector.clients)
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


def _iam_batches(batches: list[RegionBatch], run: RunContext) -> list[_IamBatch]:
    alike: defaultdict[tuple[Login, bool], list[RegionBatch]] = defaultdict(list)
    for batch in batches:
        alike[batch.login, "iam" in batch.skip].append(batch)
    return [_IamBatch(regions, run) for regions in alike.values()]


def _lost(batches: list[RegionBatch], error: Exception) -> list[ClusterSnapshot]:
    """Give up the clusters that were read together with a reply of an unforeseen form."""
    unread = not_understood("collection", error)
    return [undescribed(batch, name, unread) for batch in batches for name in batch.via]
