"""`eks-auditor slack-test`."""

import json
import os
from typing import TYPE_CHECKING

import click

from auditor.cli.options import config_option, timeout_option, webhook_option

if TYPE_CHECKING:
    from auditor.config.file import Config


@click.command("slack-test")
@webhook_option
@click.option(
    "--dry-run",
    "--slack-dry-run",
    "dry_run",
    is_flag=True,
    help="Print the payload, and send nothing.",
)
@timeout_option
@config_option
def command(
    slack_webhook: str | None, dry_run: bool, timeout: float, config: "Config | None"
) -> None:
    """Send a test message to the run's webhook, and to that of each target in the config.

    Exits 3 if one is not delivered. To see what an audit would post, use `audit --slack-dry-run`.

    \b
      EKS_AUDITOR_SLACK_WEBHOOK=$(cat webhook.txt) eks-auditor slack-test
    """
    from auditor.app.alerting import post_sample, sample_message
    from auditor.core.report import INCOMPLETE

    if dry_run:
        click.echo(json.dumps(sample_message(), indent=2))
        return
    webhooks = _webhooks(slack_webhook, config)
    if not webhooks:
        raise click.UsageError("Set EKS_AUDITOR_SLACK_WEBHOOK, or give --slack-webhook.")
    failed = False
    for channel, webhook in webhooks.items():
        failure: str | None = "the variable is not set"
        if webhook is not None:
            failure = post_sample(webhook, timeout)
        if failure:
            click.echo(f"Not delivered{channel}: {failure}.", err=True)
            failed = True
        else:
            click.echo(f"Delivered{channel}.", err=True)
    if failed:
        raise SystemExit(INCOMPLETE)


def _webhooks(own: str | None, config: "Config | None") -> dict[str, str | None]:
    """Return the addresses, each under the words that name its channel in a message."""
    webhooks: dict[str, str | None] = {}
    if own:
        webhooks[""] = own
    if config:
        for variable in filter(None, (target.slack_webhook_env for target in config.targets)):
            webhooks[f" to {variable}"] = os.environ.get(variable)
    return webhooks
