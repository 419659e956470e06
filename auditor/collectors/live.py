"""The live source: from targets to a Snapshot, account by account."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from auditor.collectors.clients.endpoint import Deadline
from auditor.collectors.clients.login import load_model
from auditor.collectors.clients.parallel import Chore, dismiss_idle_threads, meanwhile
from auditor.collectors.discovery import Discovery, discover
from auditor.core.findings import Gap, GapSource, Place
from auditor.core.needs import Need
from auditor.core.snapshot import ClusterSnapshot, Snapshot
from auditor.core.targets import CollectOptions, Target

if TYPE_CHECKING:
    from auditor.collectors.clusters import ClusterReader

# What is slowest to load of all that the clusters' reads need.
_OWN_CHORES: list[Chore] = [
    partial(importlib.import_module, "auditor.collectors.clusters"),  # with `kubernetes`
    partial(load_model, "ec2"),
    partial(load_model, "autoscaling"),
]


class LiveSource:
    """Reads AWS and Kubernetes. Only an unusable kubeconfig raises, as an InputError."""

    def __init__(
        self,
        targets: Sequence[Target],
        options: CollectOptions,
        progress: Callable[[int, int], None] | None,
        chores: Iterable[Chore],
    ) -> None:
        self._targets = targets
        self._options = options
        self._progress = progress
        self._chores = chain(_OWN_CHORES, chores)
        self._deadline = Deadline(options.timeout)
        self._reader: ClusterReader | None = None
        self._kubeconfig = None
        if options.kubeconfig or options.context:
            from auditor.collectors.clients.kubeconfig import Kubeconfig

            self._kubeconfig = Kubeconfig(options.kubeconfig, options.context, options.timeout)

    def collect(self, *, for_replay: bool = False) -> Snapshot:
        """Find the targets' clusters, and read what every audit needs."""
        taken_at = datetime.now(UTC)
        with meanwhile(self._chores):
            found = discover(self._targets, self._options.shard, self._deadline)
        from auditor.collectors.clusters import ClusterReader

        self._reader = ClusterReader(
            self._options, self._deadline, self._kubeconfig, self._progress, self._chores
        )
        clusters = self._reader.read(found.batches, taken_at, for_replay=for_replay)
        return self._without_deleted(taken_at, found, clusters)

    def extend(self, snapshot: Snapshot, needs: Iterable[Need]) -> Snapshot:
        """Read what the snapshot, which `collect` gave, lacks of the needs."""
        assert self._reader
        return self._reader.extend(snapshot, needs)

    def close(self) -> None:
        """Stop any read that still waits, and close the clusters' connections."""
        self._deadline.stopped.set()
        if self._reader:
            self._reader.close()
        dismiss_idle_threads()

    def _without_deleted(
        self, taken_at: datetime, found: Discovery, clusters: Sequence[ClusterSnapshot]
    ) -> Snapshot:
        """Strike out the clusters that turned out not to exist. One that was named is a gap."""
        deleted = [cluster.place for cluster in clusters if cluster.cluster.absent]
        present = [cluster for cluster in clusters if not cluster.cluster.absent]
        present.sort(key=lambda cluster: cluster.place.sort_key)
        missed = {name for target in self._targets for name in target.clusters}
        missed -= {cluster.place.cluster for cluster in present}
        gaps = list(found.gaps)
        for place in deleted:
            if place.cluster in missed or not present:
                reason = f"no cluster is named {place.cluster} in {place.region}"
                gap = Gap(what="cluster", reason=reason, source=GapSource.SELECTION, place=place)
                gaps.append(gap)
        listings = []
        for listing in found.listings:
            names = tuple(
                name
                for name in listing.clusters
                if Place(listing.account, listing.region, name) not in deleted
            )
            listings.append(replace(listing, clusters=names))
        return Snapshot(
            taken_at=taken_at, clusters=tuple(present), listings=tuple(listings), gaps=tuple(gaps)
        )
