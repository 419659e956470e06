"""The start of the pipeline: the first round of reads, which begins before the rest is imported."""

import importlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from auditor.app.declarations import assign
from auditor.app.purposes import Purpose
from auditor.app.request import Request
from auditor.collectors.clients.parallel import Chore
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
    with open_source(targets, options, request.snapshot, progress, _imports(purpose)) as source:
        snapshot = source.collect(for_replay=purpose.for_replay)
        if request.snapshot:
            assignments = assign(request, snapshot)
        from auditor.app.pipeline import judge_fleet

        return judge_fleet(source, snapshot, assignments, request, purpose)


def _imports(purpose: Purpose) -> Iterator[Chore]:
    """Yield the imports that judging needs, in parts of about equal size."""
    for name in "auditor.userdata.reader", "auditor.app.pipeline":
        yield partial(importlib.import_module, name)
    if purpose.with_checks:
        yield _import_checks


def _import_checks() -> None:
    from auditor.rules.registry import all_checks

    all_checks()
