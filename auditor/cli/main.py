"""The `eks-auditor` command: it finds the subcommands, and gives errors and signals exit codes."""

import errno
import gc
import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
import warnings
from types import FrameType
from typing import Any

import click

from auditor.cli import commands
from auditor.cli.options import INPUT_FILES, without_addresses
from auditor.core.errors import InputError
from auditor.core.files import recording_inputs

_log = logging.getLogger("auditor")
_EXIT_CODES = """\b
Exit codes:
  0  everything was checked, and nothing reaches --fail-on
  1  findings, or changes
  2  wrong usage, or a file that cannot be used
  3  incomplete: something could not be checked"""


def _log_everything(ctx: click.Context, param: click.Parameter, debug: bool) -> None:
    # Only our own logger: those of botocore and slack_sdk print user data and the webhook.
    if debug and not _log.handlers:
        _log.addHandler(logging.StreamHandler())
        _log.setLevel(logging.DEBUG)


_debug_option = click.option(
    "--debug",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_log_everything,
    help="Log what the auditor does, and where it failed, to stderr.",
)


def _add_debug(command: click.Command) -> None:
    """Messages say "--debug shows where", and people put it at the end of the line."""
    if not any(param.name == "debug" for param in command.params):
        _debug_option(command)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_debug(subcommand)


class _Commands(click.Group):
    """Each module of `commands` is a command, with its heavy imports inside its function."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(
            f"{commands.__name__}.{cmd_name.replace('-', '_')}"
        ).command
        _add_debug(command)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from auditor.core.text import near_miss

            if meant := near_miss(args[0], names):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {meant}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """click would cut each summary off at the end of its line."""
        found = ((name, self.get_command(ctx, name)) for name in self.list_commands(ctx))
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, command.get_short_help_str(200)) for name, command in found if command]
            )

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[INPUT_FILES] = ctx.with_resource(recording_inputs())
        try:
            return super().invoke(ctx)
        except InputError as error:
            from auditor.core.text import printable

            click.echo(f"Error: {without_addresses(printable(str(error)))}", err=True)
            ctx.exit(2)
        except click.UsageError as error:
            message = without_addresses(error.format_message())
            if message != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise
        except BrokenPipeError:
            # click would exit with 1, which here means findings.
            os._exit(128 + 13)


@click.group(
    cls=_Commands,
    epilog=_EXIT_CODES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="eks-drift-auditor")
@_debug_option
def cli() -> None:
    """Find where live EKS clusters differ from what was declared. Reads only.

    \b
      eks-auditor demo     # needs no AWS account
      eks-auditor audit    # every cluster in the region
    """


class _StoppedError(BaseException):
    """A signal ended the run."""

    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, frame: FrameType | None) -> None:
    raise _StoppedError(number)


def _prepare_streams() -> None:
    """Give a pipe or a file UTF-8, and a terminal an escape for what it cannot show."""
    if sys.stdin is None:  # closed, which some schedulers do
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # The collectors say this once, and in their own words.
    warnings.filterwarnings("ignore", "Unverified HTTPS request")


def _crashed(error: Exception) -> int:
    """Python's own exit code would be 1, which here means findings."""
    _log.debug("the run failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EBADF):
        click.echo(f"Error: the output cannot be written: {error.strerror}", err=True)
        return 2
    # The error's text is left out, as it may quote what was being read.
    click.echo(
        f"Error: the run failed with {type(error).__name__}. This is a bug; --debug shows where.",
        err=True,
    )
    return 3


def main() -> None:
    """Run the command as a process of its own."""
    # A run keeps most of what it allocates, so frequent collections would only rescan it.
    gc.set_threshold(1_000_000)
    # The threads give way whenever they wait on a socket. Forced switches only cost time.
    sys.setswitchinterval(0.1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    _prepare_streams()
    # pydantic would search all packages for plugins, and show them each reply before it is masked.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    try:
        cli(prog_name="eks-auditor")
    except SystemExit:
        gc.freeze()  # or the interpreter walks the whole heap on its way out
        raise
    except _StoppedError as stopped:
        # Drafts were removed on the way here. A normal exit would wait for threads stuck in a read.
        os._exit(128 + stopped.number)
    except Exception as error:
        os._exit(_crashed(error))
