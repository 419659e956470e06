import math

from auditor.core.findings import Excerpt, Finding, Severity
from auditor.core.fixes import Command, Fix
from auditor.core.resources import Resource
from auditor.rules.after.mask import masked

SECRET, OTHER = "Zq7kXv9mW2pL4tR8nB", "Hn4wYc8dK3sV6bQ1xT"


def finding(fix, **fields):
    return Finding(
        rule="drift/changed",
        severity=Severity.WARNING,
        resource=Resource("nodegroup/web"),
        fix=fix,
        **fields,
    )


def test_no_part_of_a_finding_holds_the_credential():
    result = masked(
        finding(
            Fix(f"Set it to {SECRET}:", (Command.of("aws", "eks", "tag-resource", f"a={SECRET}"),)),
            message=f"It is {OTHER}.",
            setting="tags.licence",
            expected=SECRET,
            actual=[OTHER],
            diff=(f"-echo {SECRET}", f"+echo {OTHER}"),
            excerpt=Excerpt(((3, f"username: x {SECRET}"),)),
        )
    )
    assert SECRET not in repr(result) and OTHER not in repr(result)
    assert result.expected != result.actual[0] and result.diff[0].startswith("-echo ")
    assert not result.fix.commands and "credential" in result.fix.text


def test_a_command_never_writes_a_digest():
    fix = Fix("Put it back:", (Command.of("aws", "eks", "tag-resource", "a=REDACTED0123abcd"),))
    assert not masked(finding(fix, message="")).fix.commands


def test_an_ordinary_finding_stays_as_it_is():
    fix = Fix("Put it back:", (Command.of("aws", "ec2", "x", "--id", "lt-0f1e2d3c4b5a6f7e8"),))
    plain = finding(fix, message="It differs.", setting="imageId", expected="ami-0c7f3e9d1b5a2c4e6")
    assert masked(plain) == plain


def test_a_value_that_is_not_a_number_is_left_as_it_is():
    result = masked(finding(Fix("Set it."), message="It differs.", actual=math.nan))
    assert result.actual is math.nan
