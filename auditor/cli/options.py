"""The flags that several commands share, so that they are spelt and explained alike."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
from click.shell_completion import CompletionItem

from auditor.core.targets import DEFAULT_TIMEOUT, SKIPPABLE, IntentSource
from auditor.report.formats import FORMATS

DEFAULT_CONFIG = "eks-auditor.yaml"
WEBHOOK_VARIABLE = "EKS_AUDITOR_SLACK_WEBHOOK"

# Keys of the context's `meta`.
INPUT_FILES = "auditor.inputs"  # the files that the run reads
OUTPUT_FILES = "auditor.outputs"  # the files that its flags tell it to write
VIEW_OUTPUT = "auditor.output"  # where `view_option` leaves its file for `emit`

F = TypeVar("F", bound=Callable[..., Any])


class Destination(NamedTuple):
    """A format, and the file for it. None is stdout."""

    format: str
    file: str | None


class _Format(click.ParamType):  # type: ignore[type-arg]
    name = "NAME[=FILE]"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Destination:
        name, _, file = value.partition("=")
        if name not in FORMATS:
            self.fail(f"{name!r} is not one of {', '.join(FORMATS)}.", param, ctx)
        if ctx:
            _note_output(ctx, param, file)
        return Destination(name, file or None)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(name) for name in FORMATS if name.startswith(incomplete)]


def _note_output(ctx: click.Context, param: click.Parameter | None, file: str | None) -> str | None:
    if file and file != "-":
        ctx.meta.setdefault(OUTPUT_FILES, []).append(file)
    return file


def _require(values: Iterable[str], pattern: str, wanted: str) -> tuple[str, ...]:
    """Refuse a wrong value. An unset shell variable must not quietly change what is audited."""
    unique = tuple(dict.fromkeys(values))
    for value in unique:
        if not re.fullmatch(pattern, value, re.DOTALL):
            raise click.BadParameter(f"{value!r} is not {wanted}.")
    return unique


def _each(pattern: str, wanted: str) -> Callable[[click.Context, click.Parameter, Any], Any]:
    return lambda ctx, param, values: _require(values, pattern, wanted)


def not_empty(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """Refuse an empty value, which an unset shell variable gives."""
    if value == "":
        raise click.BadParameter("it is empty.")
    return value


def _sources(
    ctx: click.Context, param: click.Parameter, paths: tuple[str, ...]
) -> tuple[IntentSource, ...]:
    return tuple(map(IntentSource, _require(paths, ".+", "a path")))


def _webhook(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """Keep an empty variable, which click takes for an unset one. A missing secret gives that."""
    if value is None:
        return os.environ.get(WEBHOOK_VARIABLE)
    return value


def without_addresses(message: str) -> str:
    """Hide the paths of URLs. A webhook's is a secret, also where it was typed by mistake."""
    return re.sub(r"(https?://[^/\s]+/)[^\s)']+", r"\1...", message)


def _seconds(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if not 0 < value <= 86400:  # also refuses `nan`, which click.FloatRange lets through
        raise click.BadParameter(f"{value:g} is not above 0 and at most 86400.")
    return value


def _shard(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
    if not found or int(found[1]) >= int(found[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 0 to N-1, as in 0/3.")
    return int(found[1]), int(found[2])


def _variables(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("it takes NAME=VALUE.")
    return {name: text for name, _, text in (value.partition("=") for value in values)}


def option(flag: str, *names: str, **settings: Any) -> Callable[[F], F]:
    """Declare a flag that can also be given as `EKS_AUDITOR_<FLAG>`."""
    variable = "EKS_AUDITOR_" + flag.removeprefix("--").upper().replace("-", "_")
    return click.option(flag, *names, envvar=variable, **settings)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _apply_config(ctx: click.Context, param: click.Parameter, path: str | None) -> object:
    """Read the config file first, so that its settings become the other flags' defaults."""
    if ctx.resilient_parsing or not (not_empty(ctx, param, path) or Path(DEFAULT_CONFIG).exists()):
        return None
    from auditor.config.file import load_config

    config = load_config(path or DEFAULT_CONFIG)
    ctx.default_map = dict(config.options)
    return config


config_option = option(
    "--config",
    type=click.Path(),
    metavar="FILE",
    is_eager=True,
    callback=_apply_config,
    help="Targets, ignores and defaults for flags. Default: eks-auditor.yaml, if present.",
)

timeout_option = option(
    "--timeout",
    type=float,
    callback=_seconds,
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    show_default=True,
    help="How long one endpoint may stay silent, retries included.",
)

webhook_option = option(
    "--slack-webhook",
    metavar="URL",
    callback=_webhook,
    help=f"An incoming webhook. Prefer {WEBHOOK_VARIABLE}, which `ps` does not show.",
)

role_option = option(
    "--role-arn",
    "role_arns",
    multiple=True,
    metavar="ARN",
    callback=_each(
        "arn:.+:role/.+", "a role's ARN, such as arn:aws:iam::111122223333:role/auditor"
    ),
    help="A role to assume first. Repeatable.",
)

skip_option = option(
    "--skip",
    multiple=True,
    type=click.Choice(SKIPPABLE),
    help="Leave a source out on purpose. Repeatable. The report says so, and it is no gap.",
)

kubelet_config_option = option(
    "--kubelet-config",
    is_flag=True,
    help="Also read one Node's /configz for each group. Needs nodes/proxy, which grants more "
    "than reading.",
)

intent_option = click.option(
    "--intent",
    multiple=True,
    type=click.Path(allow_dash=True),
    callback=_sources,
    help="What was declared: an intent file, Terraform state (or s3://...), a Terraform or "
    "Terragrunt folder, an eksctl config, a CloudFormation template (or cloudformation://STACK), "
    "a cdk.out folder, a Pulumi export, or manifests of aws-auth or Karpenter. Repeatable.",
)

source_options = _together(
    option(
        "--cluster",
        "clusters",
        multiple=True,
        metavar="NAME",
        callback=_each("[^,:/]+", "a cluster's name or a glob. Repeat the flag for several"),
        help="A cluster, or a glob. Repeatable. Default: those that the intent names, else all "
        "in the region.",
    ),
    option(
        "--region",
        "regions",
        multiple=True,
        metavar="REGION",
        callback=_each("[a-z0-9-]+", "a region such as eu-west-1. Repeat the flag for several"),
        help="An AWS region, or `all`. Repeatable. Default: the intent's region, else that of "
        "your AWS settings.",
    ),
    option(
        "--profile",
        "profiles",
        multiple=True,
        metavar="NAME",
        callback=_each(".+", "a profile's name"),
        help="An AWS profile. Repeatable.",
    ),
    role_option,
    option(
        "--kubeconfig",
        type=click.Path(exists=True, dir_okay=False),
        help="Reach the cluster through this kubeconfig. Default: its EKS endpoint, with a "
        "locally signed token.",
    ),
    option("--context", metavar="NAME", help="Reach the cluster through this kubeconfig context."),
    skip_option,
    kubelet_config_option,
    timeout_option,
    option(
        "--shard",
        metavar="I/N",
        callback=_shard,
        help="Take only part I of N of the clusters, I from 0.",
    ),
    config_option,
)

terraform_options = _together(
    click.option(
        "--var",
        "variables",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_variables,
        help="A variable of a Terraform folder, or a manifest's ${NAME}. Repeatable.",
    ),
    option(
        "--var-file",
        "var_files",
        multiple=True,
        type=click.Path(),
        metavar="FILE",
        help="A tfvars file. Repeatable.",
    ),
    option(
        "--workspace",
        metavar="NAME",
        callback=not_empty,
        help="The Terraform workspace. Default: the one that is selected.",
    ),
)

snapshot_option = option(
    "--snapshot",
    type=click.Path(allow_dash=True),
    callback=not_empty,
    metavar="FILE",
    help="Read a saved snapshot instead of AWS.",
)

backend_state_option = option(
    "--backend-state",
    is_flag=True,
    help="Also read the state that a Terraform folder's or Terragrunt unit's S3 backend names.",
)

target_options = _together(
    intent_option, terraform_options, backend_state_option, source_options, snapshot_option
)

output_option = option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    callback=_note_output,
    help="Write to this file instead of stdout.",
)


def _snapshot_file(ctx: click.Context, param: click.Parameter, file: str | None) -> str | None:
    if file in ("", "-"):
        raise click.BadParameter("it takes a file. `eks-auditor snapshot` prints one.")
    return _note_output(ctx, param, file)


save_snapshot_option = option(
    "--save-snapshot",
    type=click.Path(dir_okay=False),
    callback=_snapshot_file,
    help="Also write what `snapshot` would, for `diff` or a later audit.",
)


def _keep_output(ctx: click.Context, param: click.Parameter, file: str | None) -> None:
    ctx.meta[VIEW_OUTPUT] = _note_output(ctx, param, file)


view_output_option = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    expose_value=False,
    callback=_keep_output,
    help="Write to this file instead of stdout.",
)


def view_options(*views: str) -> Callable[[F], F]:
    """Declare `--format` and `--output` for a command that prints no report."""
    return _together(
        click.option(
            "--format",
            "view",
            type=click.Choice(views),
            default=views[0],
            show_default=True,
            help="For people, or for programs.",
        ),
        view_output_option,
    )


view_option = view_options("table", "json")

format_options = _together(
    option(
        "--format",
        "formats",
        multiple=True,
        type=_Format(),
        help=f"One of {', '.join(FORMATS)}. Default: table. Repeat it as NAME=FILE to write "
        "several.",
    ),
    output_option,
)

fail_on_option = option(
    "--fail-on",
    type=click.Choice(["error", "warning", "info", "never"]),
    default="warning",
    show_default=True,
    help="The least severe finding that makes the exit code 1.",
)

report_options = _together(format_options, fail_on_option)
