"""The start of the pipeline: the first round of reads, which begins before the rest is imported."""

import importlib
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.app.declarations import assign
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.collectors.clients.parallel import meanwhile
from auditor.collectors.source import Progress as Progress
from auditor.collectors.source import open_source

if TYPE_CHECKING:
    from auditor.app.pipeline import Fleet


def load_fleet(request: Request, purpose: Purpose, progress: Progress | None = None) -> "Fleet":
    """Read the intent and the clusters, live or from a saved snapshot, and judge them."""
    # Intent says where to search the live clusters. A saved snapshot says where it searched.
    assignments = []
    targets = request.targets
    if not request.snapshot:
        assignments = assign(request)
        targets = [search for assignment in assignments for search in assignment.searches]
    options = replace(request.options, sections=purpose.sections)
    importing = ExitStack()

    def count(done: int, total: int) -> None:
        if done == 0:  # the clusters are found, and any process is forked
            importing.enter_context(meanwhile(lambda: _import_the_rest(purpose)))
        if progress:
            progress(done, total)

    with open_source(targets, options, request.snapshot, count) as source:
        with importing:
            snapshot = source.collect(for_replay=purpose.for_replay)
        if request.snapshot:
            assignments = assign(request, snapshot)
        from auditor.app.pipeline import judge_fleet

        return judge_fleet(source, snapshot, assignments, request, purpose)


def _import_the_rest(purpose: Purpose) -> None:
    importlib.import_module("auditor.app.pipeline")
    if purpose.with_checks:
        from auditor.rules.registry import all_checks

        all_checks()
