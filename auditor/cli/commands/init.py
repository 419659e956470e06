"""`eks-auditor init`."""

from pathlib import Path
from typing import Any

import click

from auditor.cli.options import output_option, snapshot_option, source_options


@click.command("init")
@source_options
@snapshot_option
@output_option
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def command(output: str | None, force: bool, **flags: Any) -> None:
    """Print an intent file that describes the live clusters as they are.

    Commit it, and later audits report whatever has changed since. User data that may hold a
    credential, and a malformed aws-auth, are left out and named on stderr.

    \b
      eks-auditor init --cluster prod -o intent.yaml
      eks-auditor audit --intent intent.yaml
    """
    from auditor.app.baseline import baseline
    from auditor.app.purposes import CONFIGURATION
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit, exit_on_gaps
    from auditor.core.errors import InputError
    from auditor.report.terminal import paragraph

    request = request_from(**flags)
    if output and output != "-" and Path(output).is_file() and not force:
        raise InputError("exists already; --force replaces it", output)
    fleet = load(request, CONFIGURATION)
    if fleet.clusters:
        written = baseline(fleet.clusters)
        emit(written.text, output)
        for omission in written.omissions:
            click.echo(paragraph(omission, ""), err=True)
    exit_on_gaps(fleet.gaps)
