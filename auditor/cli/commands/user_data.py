"""`user-data show` and `user-data diff`."""

import re
import sys
from collections.abc import Callable
from typing import Any

import click

from auditor.cli.options import view_option

_FILE = click.Path(dir_okay=False, allow_dash=True)


def _check_version(
    context: click.Context, option: click.Parameter, value: str | None
) -> str | None:
    if value is not None and not re.fullmatch(r"1\.\d{1,3}", value):
        raise click.BadParameter("give a version such as 1.32")
    return value


def _group_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that describe the group.

    The same bytes are right on one kind of group and fatal on another.
    """
    options = (
        click.option(
            "--os",
            "system",
            type=click.Choice(["al2", "al2023", "bottlerocket", "windows"]),
            help="Default: the OS that the text is written for.",
        ),
        click.option(
            "--kind",
            type=click.Choice(["managed", "self-managed"]),
            help="Default: self-managed if the text names a cluster, else managed.",
        ),
        click.option(
            "--custom-ami",
            is_flag=True,
            help="The launch template names an AMI, so EKS adds nothing.",
        ),
        click.option(
            "--merged", is_flag=True, help="The text is EKS's copy, with EKS's own join step in it."
        ),
        click.option(
            "--base64", "encoded", is_flag=True, help="The file is base64, as the EC2 API gives it."
        ),
        click.option(
            "--kubernetes-version",
            "version",
            metavar="1.N",
            callback=_check_version,
            help="The group's version, by which removed kubelet flags are judged.",
        ),
        view_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group("user-data")
def command() -> None:
    """Read user data as a node would, without running any of it."""


@command.command()
@click.argument("file", type=_FILE)
@_group_options
def show(file: str, view: str, **options: Any) -> None:
    """Show the settings that a node boots with, and what is wrong with its user data.

    FILE holds the bytes that a node receives, or is - for standard input. Secrets are never shown.

    \b
      aws ec2 describe-launch-template-versions --launch-template-name web --versions '$Latest' \\
        --query 'LaunchTemplateVersions[0].LaunchTemplateData.UserData' --output text |
        eks-auditor user-data show - --base64 --os al2023 --kind managed
    """
    from auditor.app import user_data
    from auditor.cli.output import emit
    from auditor.report.views.user_data import how_read, show_json, show_table

    given = user_data.UserDataOptions(**options)
    read, report = user_data.show(file, given)
    if given.leaves_a_guess:
        click.echo(how_read(file, read.context, read.wrapping), err=True)
    if view == "json":
        emit(show_json(read.boot, read.context, read.wrapping, report))
    else:
        emit(show_table(read.boot, report))
    sys.exit(report.exit_code())


@command.command()
@click.argument("before", type=_FILE, metavar="OLD")
@click.argument("after", type=_FILE, metavar="NEW")
@_group_options
def diff(before: str, after: str, view: str, **options: Any) -> None:
    """Show the difference in meaning between two texts, and exit 1 if there is one.

    Encoding, boundaries, comments, and the order of keys and flags do not count.

    \b
      eks-auditor user-data diff version-3.txt version-4.txt
    """
    if before == after == "-":
        raise click.UsageError("Only one of the two can be standard input.")
    from auditor.app import user_data
    from auditor.cli.output import emit
    from auditor.core.report import FINDINGS, INCOMPLETE
    from auditor.report.views.user_data import diff_json, diff_table, how_read

    given = user_data.UserDataOptions(**options)
    found = user_data.diff(before, after, given)
    if given.leaves_a_guess:
        for read in (found.before, found.after):
            click.echo(how_read(read.file, read.context, read.wrapping), err=True)
    if view == "json":
        emit(diff_json(found.changes, found.gaps))
    else:
        emit(diff_table(found.before.boot, found.after.boot, found.changes, found.gaps))
    if found.gaps:
        sys.exit(INCOMPLETE)
    if found.changes:
        sys.exit(FINDINGS)
