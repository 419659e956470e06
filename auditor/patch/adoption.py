"""Writes a live value into the code, at the literal that decides it."""

import re
from collections.abc import Iterator

from auditor.core.findings import Finding
from auditor.core.masking import is_masked, splice
from auditor.core.resources import ResourceKind
from auditor.core.settings import Json, Origin
from auditor.core.text import series, show
from auditor.core.values import same
from auditor.patch.drafts import Drafts
from auditor.patch.labels import LISTS, added, changed_taint
from auditor.patch.references import require_cluster_only
from auditor.patch.review import Difference, Review, source_of
from auditor.patch.source import Edit, NoRepairError, Shape, SourceChange, SourceFile, WrittenValue
from auditor.patch.trials import Applied, BlamedError
from auditor.patch.yaml_file import YamlFile
from auditor.terraform.fields import Field

_ACCESS = (ResourceKind.PRINCIPAL, ResourceKind.AWS_AUTH, ResourceKind.ACCESS_ENTRIES)
_GRANTING = (
    "authenticationMode",
    "endpoint.",
    "instanceProfile",
    "keyName",
    "nodeRole",
    "remoteAccess.",
)
# eksctl has a switch for these.
_SWITCHES = {
    "capacityType": {"SPOT": True, "ON_DEMAND": False},
    "metadata.httpTokens": {"required": True, "optional": False},
}
_DESIRED = ("desired_size", "desired_capacity", "asg_desired_capacity", "desiredCapacity")
_SIZE = re.compile(r"\d+[GT]i?")  # of a Karpenter disk
_CONDITION = re.compile(r"(In|NotIn|Exists|DoesNotExist|[GL]te?)( |$)")  # a requirement in words
_IN_USER_DATA = ("kubelet.", "bottlerocket.", "labels.", "runtime")
_WORD = re.compile(r"[\w.-]+%?", re.ASCII)  # stays one word in shell, TOML and YAML


def require_adoptable(finding: Finding) -> None:
    """Refuse the drift that is never written into code."""
    if not finding.rule.startswith("drift/"):
        raise NoRepairError("no line of the code is known to cause it; `audit` gives its fix")
    setting = finding.setting or ""
    grants = setting.startswith(_GRANTING) or setting.endswith(".podExecutionRole")
    if finding.resource.kind in _ACCESS or grants:
        raise NoRepairError("access is never adopted: who may get in is for the author to write")
    if finding.rule != "drift/changed":
        raise NoRepairError("only the value of a declared setting can be adopted")
    if is_masked(finding.actual) or is_masked(finding.expected):
        raise NoRepairError("the value may be a credential, which is never adopted")
    if finding.setting == "userData":
        raise NoRepairError("live user data is never adopted, as nodes would run it")
    if finding.setting == "configuration":
        raise NoRepairError("an add-on's configuration is never adopted, as its pods would run it")


class Adoption:
    """Answers drift with the live value."""

    follows_up = False

    def changes(self, finding: Finding, review: Review, drafts: Drafts) -> Iterator[SourceChange]:
        """Yield the ways to write a finding's live value into its file."""
        require_adoptable(finding)
        source = source_of(finding)
        file = drafts.open(source.file)
        summary = f"Adopted the live value, {show(finding.actual)}."
        if finding.actual is None:
            summary = "Removed it, as it is not set live."
        guesses = list(_guesses(finding, file, file.on_line(source.line)))
        if not guesses:
            guesses = list(_in_user_data(finding, file, source.line))
        if not guesses and finding.expected is None:
            raise NoRepairError(
                "nothing sets it, and only a label or a taint is added, outside a heredoc"
            )
        if not guesses:
            raise NoRepairError(
                f"the value at {source} is computed, or has a form that cannot hold the live one"
            )
        for member, edits in guesses:
            _require_room_for_desired(finding, member)
            require_cluster_only(drafts, review, source.file or "", member)
            yield SourceChange(summary, tuple(edits), literal=_name(file, member))

    def check(self, applied: Applied, before: Review, after: Review) -> None:
        """Refuse edits that change a setting of more groups than there are edits for it."""
        differences = list(before.differences(after))
        if blamed := [*_shared(applied, differences), *_overriding(applied, before, after)]:
            raise BlamedError(blamed)
        changed: dict[str | None, list[str]] = {}
        for difference in differences:
            changed.setdefault(difference.setting, []).append(difference.name)
        edits: dict[str | None, set[SourceChange]] = {}
        for finding, change in applied:
            edits.setdefault(finding.setting, set()).add(change)
        if applied and not changed:
            raise NoRepairError(
                f"{applied[0][1].literal} does not decide it; a --var or the environment may"
            )
        for setting, changes in edits.items():
            if len(changed.get(setting, ())) > len(changes):
                literal = min(change.literal for change in changes)
                raise NoRepairError(f"{literal} is shared by {series(changed[setting])}")
        meant = {name for setting in edits for name in changed.get(setting, ())}
        if others := {name for names in changed.values() for name in names} - meant:
            raise NoRepairError(f"{applied[0][1].literal} is shared with {series(sorted(others))}")
        for key, (new, *_) in after.findings.items():
            if key not in before.findings and new.rule == "drift/changed" and new.setting in edits:
                raise NoRepairError(f"{applied[0][1].literal} is shared with {new.resource.name}")


def _require_room_for_desired(finding: Finding, member: WrittenValue) -> None:
    """Refuse a maximum below the desired size that is written beside it, as AWS would."""
    if finding.setting != "scaling.max" or not isinstance(finding.actual, int):
        return
    for desired in filter(None, map(member.beside, _DESIRED)):
        size = Field(desired.value).number().value
        if isinstance(size, int) and size > finding.actual:
            raise NoRepairError(f"{desired.key} is {size}, above the live maximum; lower it first")


def _shared(applied: Applied, differences: list[Difference]) -> Iterator[tuple[Finding, str]]:
    """Yield the findings whose edit is the only one on a line from which several groups change."""
    names: dict[Origin | None, dict[str, None]] = {}
    for difference in differences:
        names.setdefault(difference.origin, {})[difference.name] = None
    changes: dict[Origin, set[SourceChange]] = {}
    for finding, change in applied:
        changes.setdefault(source_of(finding), set()).add(change)
    for finding, change in applied:
        sharing = names.get(source_of(finding), {})
        if len(sharing) > 1 and len(changes[source_of(finding)]) == 1:
            yield finding, f"{change.literal} is shared by {series(sharing, 5)}"


def _overriding(applied: Applied, before: Review, after: Review) -> Iterator[tuple[Finding, str]]:
    """Yield the findings whose added label or taint pushes out those that the group inherits."""

    def family(finding: Finding) -> tuple[object, object, str]:
        return finding.place, finding.resource, (finding.setting or "").partition(".")[0]

    lost = {family(new) for key, (new, *_) in after.findings.items() if key not in before.findings}
    for finding, _ in applied:
        if finding.expected is None and family(finding) in lost:
            yield finding, "a list of the group's own would replace the one that it inherits"


def _name(file: SourceFile, member: WrittenValue) -> str:
    """Return what the author calls a literal."""
    if isinstance(file, YamlFile) and (anchor := file.anchor(member)):
        return f"the anchor {anchor}"
    keys = [outer.key for outer in member.lineage() if outer.key][::-1]
    return ".".join(keys).replace(" ", ".") or "the text"


def _guesses(
    finding: Finding, file: SourceFile, on_line: list[WrittenValue]
) -> Iterator[tuple[WrittenValue, list[Edit]]]:
    """Yield the members of a line that may decide the setting, each with its edits."""
    setting, live = finding.setting or "", finding.actual
    family = setting.partition(".")[0]
    on_line = sorted(on_line, key=lambda member: -_likeness(finding, member))
    if finding.expected is None and family in LISTS:
        yield from added(finding, file, on_line)
        return
    if family == "taints":
        yield from changed_taint(finding, file, on_line)
    if family == "requirements" and isinstance(live, list):
        if any(_CONDITION.match(value) for value in live):
            raise NoRepairError("the live requirement is more than a list of values")
        on_line = [values for entry in on_line if (values := entry.get("values"))]
    for member in on_line:
        if member.value is None or any(outer.computed for outer in member.lineage()):
            continue
        switch = _SWITCHES.get(setting, {})
        if isinstance(member.value, bool) and isinstance(live, str) and live in switch:
            yield member, [file.replace(member, switch[live])]
        elif isinstance(live, int) and _is_size(member):
            yield member, [file.replace(member, f"{live}Gi")]
        elif same(setting, member.value, finding.expected):
            yield from ((member, [edit]) for edit in _with_value(file, member, live))


def _is_size(member: WrittenValue) -> bool:
    return member.key in ("volumeSize", "size") and bool(_SIZE.fullmatch(str(member.value)))


def _likeness(finding: Finding, member: WrittenValue) -> int:
    """Rank the members of one line by whether their keys name the group and the setting."""
    keys = [outer.key for outer in member.lineage() if outer.key]
    in_group = any(finding.resource.name.startswith(key) for key in keys)
    word = (finding.setting or "").rpartition(".")[2].lower()
    return 2 * in_group + (word in (member.key or "").lower().replace("_", ""))


def _with_value(file: SourceFile, member: WrittenValue, live: Json) -> Iterator[Edit]:
    if member.shape is Shape.LIST and isinstance(live or [], list):
        yield _with_members(file, member, live or [])
    elif member.shape is Shape.LIST:
        raise NoRepairError("a list is written where one value is live")
    elif live is None:
        if member.container.key in (*LISTS["labels"], "taints", "tags", "Tags"):
            yield file.remove(member)
        elif member.key:
            raise NoRepairError("nothing is set live, and only a label, taint or tag is removed")
    elif isinstance(live, list) and len(live) == 1:
        yield file.replace(member, live[0])
    elif isinstance(live, int) and isinstance(member.value, str):
        yield file.replace(member, show(live))
    elif not isinstance(live, list | dict):
        yield file.replace(member, live)


def _with_members(file: SourceFile, listed: WrittenValue, live: list[Json]) -> Edit:
    """Change a list one member at a time, so that its order, layout and comments stay."""
    gone = [value for value in listed.value if value not in live]
    new = [value for value in live if value not in listed.value]
    draft, members, tail = file, listed, len(file.text) - listed.end
    while gone or new:
        if gone and not isinstance(members.value, list):
            raise NoRepairError("the list cannot be changed one member at a time")
        if gone and new:
            edit = draft.replace(members.members[members.value.index(gone.pop(0))], new.pop(0))
        elif gone:
            edit = draft.remove(members.members[members.value.index(gone.pop(0))])
        else:
            edit = draft.add(members, None, new.pop(0))
        tail = min(tail, len(draft.text) - edit.end)
        draft = type(file)(file.path, splice(draft.text, [(edit.start, edit.end, edit.text)]))
        members = next(one for one in draft.on_line(listed.line) if one.start == listed.start)
    text = draft.text[listed.start : len(draft.text) - tail]
    return Edit(file.path, listed.start, len(file.text) - tail, text)


def _in_user_data(
    finding: Finding, file: SourceFile, line: int | None
) -> Iterator[tuple[WrittenValue, list[Edit]]]:
    """Yield an edit for each place where the value stands as a word in a script or in TOML."""
    if not (finding.setting or "").startswith(_IN_USER_DATA) or finding.actual is None:
        return
    old, new = show(finding.expected), show(finding.actual)
    if not (_WORD.fullmatch(old) and _WORD.fullmatch(new)):
        return
    for string in file.strings_at(line):
        text = file.read(string)
        words = [word for word in _WORD.finditer(text) if word[0] == old]
        lines_in = (line or 1) - string.line
        for word in sorted(
            words, key=lambda word: abs(text.count("\n", 0, word.start()) - lines_in)
        ):
            yield string, [file.replace(string, splice(text, [(*word.span(), new)]))]
