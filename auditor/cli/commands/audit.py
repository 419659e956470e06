"""`eks-auditor audit`."""

import re
from datetime import timedelta
from typing import Any

import click

from auditor.cli.failed_start import AnnouncingCommand, announcing_failure
from auditor.cli.options import (
    Destination,
    option,
    report_options,
    save_snapshot_option,
    target_options,
    webhook_option,
)

_UNITS = {
    "s": timedelta(seconds=1),
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
}


def _duration(ctx: click.Context, param: click.Parameter, value: str) -> timedelta:
    if value != "0" and not re.fullmatch(r"(\d{1,6}[smhd])+", value):
        raise click.BadParameter(f"{value!r} is not a duration such as 30m, 2h or 1h30m.")
    total = timedelta()
    for number, unit in re.findall(r"(\d+)(\D)", value):
        total += int(number) * _UNITS[unit]
    return total


def _duration_or_never(ctx: click.Context, param: click.Parameter, value: str) -> timedelta | None:
    if value == "never":
        return None
    return _duration(ctx, param, value)


@click.command("audit", cls=AnnouncingCommand)
@target_options
@report_options
@save_snapshot_option
@webhook_option
@option(
    "--slack-dry-run",
    is_flag=True,
    help="Print the Slack message to stderr. Nothing is sent or stored.",
)
@option(
    "--state",
    metavar="PATH",
    help="A file or s3://... that remembers alerts, so that Slack hears only of changes.",
)
@option(
    "--alert-on",
    type=click.Choice(["error", "warning", "info"]),
    default="warning",
    show_default=True,
    help="The least severe finding that Slack hears of.",
)
@option(
    "--alert-after",
    default="0",
    metavar="DURATION",
    callback=_duration,
    help="How long a warning or gap must last first, such as 30m. Errors never wait.",
)
@option(
    "--remind-after",
    default="7d",
    show_default=True,
    metavar="DURATION|never",
    callback=_duration_or_never,
    help="Post an open error again this long after its last post.",
)
@option(
    "--digest",
    default="never",
    show_default=True,
    metavar="DURATION|never",
    callback=_duration_or_never,
    help="Post the summary after this long with no post, to show that the job still runs.",
)
@option(
    "--quiet",
    "-q",
    is_flag=True,
    help="For cron: print only what went wrong with the run. Files are still written.",
)
def command(
    formats: tuple[Destination, ...],
    output: str | None,
    fail_on: str,
    save_snapshot: str | None,
    slack_webhook: str | None,
    slack_dry_run: bool,
    state: str | None,
    alert_on: str,
    alert_after: timedelta,
    remind_after: timedelta | None,
    digest: timedelta | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Check live clusters, and compare them with what was declared.

    With no --intent it still finds outdated templates, user data that does nothing, nodes that
    differ from their group, and broken access.

    \b
      eks-auditor audit
      eks-auditor audit --intent infra/eks --intent infra/eks/terraform.tfstate
      eks-auditor audit --cluster 'prod-*' --format table --format html=report.html
    """
    from auditor.app.alerting import AlertRequest, alert
    from auditor.app.purposes import AUDIT, SNAPSHOT
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import destinations, emit_snapshot, finish, protect, refuse_shared_file
    from auditor.core.findings import Severity
    from auditor.report.table import render_gaps
    from auditor.report.terminal import paragraph

    with announcing_failure():
        planned = destinations(formats, output)
        if quiet:
            planned = [destination for destination in planned if destination.file]
        refuse_shared_file(save_snapshot, planned)
        protect([state])
        request = request_from(**flags)
        purpose = AUDIT
        if save_snapshot:
            purpose = SNAPSHOT
        fleet = load(request, purpose)
    from auditor.app.pipeline import report_on_fleet  # only now, or the first calls would wait

    audited = report_on_fleet(fleet, request.config)
    alerts = AlertRequest(
        webhook=slack_webhook,
        state=state,
        alert_on=Severity(alert_on),
        alert_after=alert_after,
        remind_after=remind_after,
        digest=digest,
        dry_run=slack_dry_run,
    )
    report = alert(audited, alerts, request, fleet.scopes)
    if save_snapshot:  # after the alert, which a full disk must not hold back
        from auditor.app.snapshot import snapshot_file

        emit_snapshot(snapshot_file(fleet), save_snapshot)

    # What Slack could not be told must reach someone, also when no report goes to stdout.
    untold = [gap for gap in report.gaps if gap not in audited.gaps]
    if quiet and not (slack_webhook or all(target.slack_webhook_env for target in request.targets)):
        untold = list(report.gaps)
    if untold and all(destination.file for destination in planned):
        click.echo(render_gaps(untold), err=True)
    if quiet:
        for note in report.notes[len(audited.notes) :]:
            click.echo(paragraph(note, ""), err=True)
    finish(report, planned, fail_on)
