"""`eks-auditor snapshot`."""

from typing import Any

import click

from auditor.cli.options import output_option, source_options


@click.command("snapshot")
@source_options
@output_option
def command(output: str | None, **flags: Any) -> None:
    """Save what an audit reads, to audit it later or elsewhere.

    Secrets in user data are replaced by digests before anything is written. Only its owner may
    read the file.

    \b
      eks-auditor snapshot -o monday.json
      eks-auditor audit --snapshot monday.json --intent infra/eks
    """
    from auditor.app.purposes import SNAPSHOT
    from auditor.app.snapshot import snapshot_file
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit_snapshot, exit_on_gaps

    fleet = load(request_from(**flags), SNAPSHOT)
    emit_snapshot(snapshot_file(fleet), output)
    exit_on_gaps(fleet.gaps)
