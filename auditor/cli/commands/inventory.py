"""`eks-auditor inventory`."""

from typing import Any

import click

from auditor.cli.options import target_options, view_options


@click.command("inventory")
@target_options
@view_options("table", "json", "csv")
def command(view: str, **flags: Any) -> None:
    """List each cluster and group, with its version, end of support, OS, image and nodes.

    Exits 3 if a part of it could not be read, which is then shown as `?`.

    \b
      eks-auditor inventory --region all
      eks-auditor inventory --snapshot monday.json --format csv -o fleet.csv
    """
    from auditor.app.inventory import take_inventory
    from auditor.app.purposes import INVENTORY
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit, exit_on_gaps
    from auditor.report.views.inventory import as_csv, as_json, as_text

    request = request_from(**flags)
    report = take_inventory(load(request, INVENTORY), request.config)
    render = {"table": as_text, "json": as_json, "csv": as_csv}[view]
    emit(render(report))
    exit_on_gaps(report.gaps)
