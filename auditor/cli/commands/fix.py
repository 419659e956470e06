"""`eks-auditor fix`."""

import sys
from typing import Any

import click

from auditor.cli.options import fail_on_option, output_option, target_options

_FOR_FILES = ("variables", "var_files", "workspace", "config")


@click.command("fix")
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True), metavar="[PATH]...")
@click.option("--write", is_flag=True, help="Change the files, instead of printing a patch.")
@click.option(
    "--adopt",
    is_flag=True,
    help="Also write each drifted setting's live value into the code. Never for access.",
)
@target_options
@output_option
@fail_on_option
def command(
    paths: tuple[str, ...], write: bool, adopt: bool, output: str | None, fail_on: str, **flags: Any
) -> None:
    """Print a patch that repairs the findings, for `git apply`.

    With PATH it repairs what `lint` finds, and needs no cluster. Without, it works from an audit.
    Each edit is checked: it ends its finding and brings no other. What is left is named on stderr,
    with the reason. Nothing is written to AWS or a cluster.

    \b
      eks-auditor fix . | git apply
      eks-auditor fix infra/eks --write
      eks-auditor fix --intent infra/eks --adopt -o adopt.patch
    """
    from auditor.app.fix import fix, fix_fleet
    from auditor.app.purposes import FIX
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit_patch, failing_severity, protect
    from auditor.core.findings import Severity
    from auditor.core.targets import IntentSource
    from auditor.report.views.patch import render_resolutions

    threshold = failing_severity(fail_on)
    level = Severity.WARNING
    if threshold is Severity.INFO:
        level = threshold
    with_diff = bool(output) or not write
    if paths:
        _refuse_cluster_flags([name for name in (*flags, "adopt") if name not in _FOR_FILES])
        protect([*paths, *flags["var_files"]])
        sources = [
            IntentSource(path, flags["workspace"], flags["var_files"], flags["variables"])
            for path in paths
        ]
        patch = fix(sources, level=level, with_diff=with_diff, config=flags["config"])
    else:
        request = request_from(**flags)
        if not any(target.intent for target in request.targets):
            raise click.UsageError("Name the code to repair: a PATH, or --intent for an audit.")
        fleet = load(request, FIX)
        patch = fix_fleet(fleet, request, adopt=adopt, level=level, with_diff=with_diff)
    if with_diff:
        emit_patch(patch.diff, output)
    if write:
        patch.write()
    click.echo(render_resolutions(patch, written=write), err=True)
    sys.exit(patch.exit_code(threshold))


def _refuse_cluster_flags(names: list[str]) -> None:
    context = click.get_current_context()
    for param in context.command.params:
        source = context.get_parameter_source(param.name or "")
        if param.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"{param.opts[0]} is for an audit, and PATH reads no cluster. "
                "Name the code with --intent instead."
            )
