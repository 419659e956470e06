"""Bottlerocket's user data as parsed TOML, or the reason why it is none."""

import math
import re
import tomllib

from auditor.core.settings import HOLE, Json
from auditor.userdata import advice
from auditor.userdata.boot import BOOT_SETTINGS, KUBELET_SETTINGS
from auditor.userdata.builder import BootBuilder
from auditor.userdata.formats import TextFormat, format_of
from auditor.userdata.holes import UNDECLARED
from auditor.userdata.limits import MAX_DEPTH, LimitError
from auditor.userdata.rest import verbatim_lines


def parse(builder: BootBuilder) -> dict[str, Json] | None:
    """Return the document. If there is none, report why and return None."""
    text, context = builder.text, builder.context
    if re.search(rf"(?m)^\s*{HOLE}\w*\s*$", text):
        builder.cannot_tell((*KUBELET_SETTINGS, "bottlerocket.*"), UNDECLARED)
    if HOLE in text:
        text = re.sub(
            rf"(?m)^[ \t]*{HOLE}\w*[ \t\r]*$",
            "",
            re.sub(rf"(=[ \t]*)({HOLE}\w*)(?=\s|$)", r'\1"\2"', text),
        )
    # Without EKS's merge, a declared piece continues the module's own table.
    extends = context.fragment and not context.eks_joins and format_of(text) == TextFormat.OTHER
    try:
        if format_of(text) == TextFormat.SCRIPT and "settings" not in text:  # `A=1` is TOML too
            raise ValueError
        # tomllib takes quadratic time over a key of very many parts.
        if any(line.partition("=")[0].count(".") > 16 * MAX_DEPTH for line in builder.lines):
            raise RecursionError
        text = text.removeprefix("\ufeff")
        if extends:
            text = f"[settings.kubernetes]\n{text}"
        return dict(_plain(tomllib.loads(text), 0))
    except RecursionError:
        raise LimitError(f"holds TOML that is nested more than {MAX_DEPTH} levels deep") from None
    except ValueError as error:
        _report_unparsed(builder, str(error), added_lines=int(extends))
        return None


def _plain(value: Json, depth: int) -> Json:
    """Return TOML's values as JSON's."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, int) and value.bit_length() > 64:
        raise ValueError("A number is too large")
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _report_unparsed(builder: BootBuilder, error: str, added_lines: int) -> None:
    # tomllib tells the place and the cause only in its message.
    cause, _, place = error.partition(" (at ")
    line = builder.text.rstrip().count("\n") + 1
    if number := re.match(r"line (\d+)", place):
        line = int(number[1]) - added_lines
    content = format_of(builder.text)
    offending = "".join(builder.lines[line - 1 : line])
    if content not in (
        TextFormat.TOML,
        TextFormat.OTHER,
        TextFormat.EMPTY,
    ) or offending.lstrip().startswith("/etc/eks/"):
        message = (
            f"This is {content}. Bottlerocket reads only TOML, and stops its boot on anything else."
        )
        fix = advice.rewrite(builder.context)
        builder.rest += builder.report_unused(
            "wrong-os", builder.text, message, fix, line=1, fatal=True
        )
        return
    builder.rest += verbatim_lines(builder.text)
    if HOLE in offending:
        builder.cannot_tell((*BOOT_SETTINGS, "bottlerocket.*"), UNDECLARED)
    elif not builder.report_placeholder(offending, line, fatal=True):
        fix = "Mend the TOML."
        if offending.lstrip().startswith("--"):
            fix = (
                "These are arguments for AL2's bootstrap.sh, which Bottlerocket lacks. Write them "
                "as keys under [settings.kubernetes], such as max-pods = 58."
            )
        elif "twice" in cause or "overwrite" in cause:
            fix = "Open each table once, and give each key once."
        message = f"The TOML does not parse, which stops Bottlerocket's boot: {cause}."
        builder.report("malformed", message, fix, line=line, fatal=True)
