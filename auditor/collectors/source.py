"""Where a Snapshot comes from: the live services, or a saved file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Protocol

from auditor.collectors.clients.parallel import Chore
from auditor.core.needs import Need
from auditor.core.snapshot import Snapshot
from auditor.core.targets import CollectOptions, Target

Progress = Callable[[int, int], None]  # hears how many clusters are read, and of how many


class SnapshotSource(Protocol):
    """Gives a Snapshot in rounds. A read that fails is recorded in it, and raises nothing."""

    def collect(self, *, for_replay: bool = False) -> Snapshot:
        """Read what every audit needs, and with `for_replay` what some intent may need later."""

    def extend(self, snapshot: Snapshot, needs: Iterable[Need]) -> Snapshot:
        """Return the snapshot with each need answered: by a value, a failure, or as skipped."""


@contextmanager
def open_source(
    targets: Sequence[Target],
    options: CollectOptions,
    saved: str | None = None,
    progress: Progress | None = None,
    chores: Iterable[Chore] = (),
) -> Iterator[SnapshotSource]:
    """Open the targets, or the snapshot file `saved`. An unusable file raises InputError.

    `progress` is called from other threads, one at a time. A live source does as many of the
    caller's `chores` as fit into its waits.
    """
    # Each is imported only if it is used: boto3 and kubernetes take most of a second.
    if saved:
        from auditor.collectors.replay import ReplaySource

        yield ReplaySource(saved, targets, options)
    else:
        from auditor.collectors.live import LiveSource

        with closing(LiveSource(targets, options, progress, chores)) as source:
            yield source
