"""The `access` command."""

from typing import Any

import click

from auditor.cli.options import target_options, view_options
from auditor.report.views.access import FORMATS, render


@click.command("access")
@target_options
@click.option("--admins", is_flag=True, help="List only admins, and those who may be.")
@view_options(*FORMATS)
def command(view: str, admins: bool, **flags: Any) -> None:
    """Show who can get in, who is an admin, and who would lose access in API mode.

    The review is followed by the `aws eks` commands for leaving aws-auth, and `--format terraform`
    gives those as `access_entries`. It runs none of them. Exits 3 if a part of the answer could not
    be read.

    \b
      eks-auditor access --cluster prod
      eks-auditor access --region all --format html -o review.html
      eks-auditor access --snapshot snapshot.json --admins --format csv
    """
    from auditor.app.access import list_access
    from auditor.app.purposes import ACCESS
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit, exit_on_gaps
    from auditor.report.views.access.table import render_notes

    if admins and view == "terraform":
        raise click.UsageError("Drop --admins: leaving aws-auth takes every principal.")
    request = request_from(**flags)
    fleet = load(request, ACCESS)
    report = list_access(fleet, request.config, admins_only=admins)
    emit(render(report, view))
    if view == "csv":  # which has no place for them
        click.echo(render_notes(report), err=True, nl=False)
    exit_on_gaps(report.gaps)
