"""From the flags that choose clusters to the clusters, with a progress bar on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from auditor.app.request import Request
from auditor.cli.output import protect

if TYPE_CHECKING:
    from click._termui_impl import ProgressBar

    from auditor.app.load import Progress
    from auditor.app.pipeline import Fleet
    from auditor.app.purposes import Purpose


def request_from(**flags: Any) -> Request:
    """Return the request, having made sure that no output replaces a file that it names."""
    request = Request(**flags, may_fork=True)
    protect(request.input_files())
    return request


def load(request: Request, purpose: "Purpose") -> "Fleet":
    """Read the clusters and the intent under the progress bar."""
    from auditor.app.load import load_fleet  # `permissions` makes a request, and loads nothing

    with progress_bar() as progress:
        return load_fleet(request, purpose, progress)


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """Show how many clusters are read, if stderr is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    with ExitStack() as stack:
        bar: ProgressBar[int] | None = None

        def show(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:  # only now is it known how many clusters there are
                bar = click.progressbar(
                    length=total, label="Reading clusters", show_pos=True, file=sys.stderr
                )
                stack.enter_context(bar)
            bar.update(done - bar.pos)

        yield show
