"""`eks-auditor explain`."""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from auditor.cli.options import target_options, view_option


@click.command("explain")
@click.argument("resource")
@click.argument("setting", required=False)
@target_options
@view_option
def command(resource: str, setting: str | None, view: str, **flags: Any) -> None:
    """Follow a group's settings from intent to its Nodes, and show where one is lost.

    RESOURCE is nodegroup/NAME, asg/NAME or just the name; a generated suffix may be left out.
    SETTING is a name, a glob or a family such as `kubelet`.

    \b
      eks-auditor explain nodegroup/web --cluster prod
      eks-auditor explain web kubelet.maxPods --intent infra/eks
    """
    from auditor.app.explain import explain, is_named
    from auditor.app.purposes import EXPLAIN
    from auditor.cli.loading import load, request_from
    from auditor.cli.output import emit, exit_on_gaps
    from auditor.report.json import document
    from auditor.report.views.explain import as_json, as_text, ending

    fleet = load(request_from(**flags), replace(EXPLAIN, only_groups=partial(is_named, resource)))
    explained = explain(fleet, resource, setting)
    for item in explained:
        if item.meant:
            click.echo(
                f"Nothing sets {setting} on this group. Did you mean {item.meant}?", err=True
            )
    if view == "json":
        groups = [as_json(item.group, item.traces, item.findings) for item in explained]
        taken_at = fleet.snapshot.taken_at.isoformat()
        emit(document({"takenAt": taken_at, "groups": groups}, fleet.gaps))
    else:
        texts = [as_text(item.group, item.traces, item.findings) for item in explained]
        emit("\n".join([*texts, ending([item.group for item in explained], fleet.gaps)]))
    exit_on_gaps(fleet.gaps)
