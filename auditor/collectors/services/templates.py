"""The launch template versions that a region's groups and instances use, the default and latest."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.endpoint import IN_FLIGHT
from auditor.collectors.clients.errors import CallError, NotFoundError, look_up
from auditor.collectors.clients.parallel import by_key
from auditor.collectors.clients.sweep import Sweep
from auditor.collectors.reads import NO_SUCH_VERSION
from auditor.collectors.services.questions import Question, TopicReader
from auditor.collectors.services.user_data import keyed_user_data
from auditor.core.masking import mask_text
from auditor.core.replies import tags_of, template_reference, template_references, values
from auditor.core.shapes.ec2 import TemplateVersionReply
from auditor.core.snapshot import (
    ABSENT,
    ClusterSnapshot,
    OlderVersion,
    Read,
    Reply,
    Template,
    read_of,
    version_key,
)

_VERSIONS = "ec2:DescribeLaunchTemplateVersions"
_ALIASES = ("$Latest", "$Default")
_EARLIER = 10
_ID = re.compile(r"lt-[0-9a-f]{8,}")  # a name may start with `lt-` too


@dataclass
class _WantedVersions:
    """Version numbers of one template."""

    used: set[int] = field(default_factory=set)
    # Intent may name one of these. They are taken where they cost no call.
    earlier: set[int] = field(default_factory=set)
    followed: bool = False  # a group follows an alias, so its earlier numbers are not known yet

    def add(self, version: str, *, chosen_by_user: bool = False) -> None:
        if not version.isdecimal():
            self.followed |= chosen_by_user
            return
        number = int(version)
        self.used.add(number)
        if chosen_by_user:
            self.earlier.update(_before(number))


def _before(number: int) -> range:
    return range(max(number - _EARLIER, 1), number)


def latest_versions(aws: AwsClient, asgs: list[Reply]) -> Sweep:
    """Begin the sweep of the latest versions, for the templates that these ASGs name."""
    sweep = Sweep(aws, _VERSIONS, _keys, Versions=["$Latest"])
    with suppress(CallError):  # the next `pick` raises it again
        sweep.pick({reference.key for asg in asgs for reference in template_references(asg)})
    return sweep


def with_templates(
    aws: AwsClient, snapshots: list[ClusterSnapshot], sweep: Sweep
) -> list[ClusterSnapshot]:
    """Give each cluster the templates of its groups, of their overrides and of their instances."""
    by_cluster = [_wanted(snapshot) for snapshot in snapshots]
    wanted: defaultdict[str, _WantedVersions] = defaultdict(_WantedVersions)
    for own in by_cluster:
        for key, numbers in own.items():
            wanted[key].used |= numbers.used
            wanted[key].earlier |= numbers.earlier
            wanted[key].followed |= numbers.followed
    templates = _read_all(aws, wanted, sweep)
    return [
        replace(snapshot, templates={key: templates[key] for key in sorted(own)})
        for snapshot, own in zip(snapshots, by_cluster, strict=True)
    ]


def _wanted(snapshot: ClusterSnapshot) -> dict[str, _WantedVersions]:
    wanted: defaultdict[str, _WantedVersions] = defaultdict(_WantedVersions)
    for group in values(snapshot.nodegroups.value):
        if reference := template_reference(group):
            wanted[reference.key].add(reference.version, chosen_by_user=True)
    unrecorded = set()  # members whose ASG does not say which version they were started from
    for asg in snapshot.asgs.value or ():
        self_managed = "eks:nodegroup-name" not in tags_of(asg)
        for reference in template_references(asg):
            wanted[reference.key].add(reference.version, chosen_by_user=self_managed)
        for member in asg.get("Instances", ()):
            if reference := template_reference(member):
                wanted[reference.key].add(reference.version)
            if not (reference and reference.version.isdecimal()):
                unrecorded.add(member["InstanceId"])
    # Only of instances in a group: Karpenter deletes its templates as soon as it has used them.
    for instance in snapshot.instances.value or ():
        if instance["InstanceId"] in unrecorded:
            tags = tags_of(instance)
            if key := tags.get("aws:ec2launchtemplate:id"):
                wanted[key].add(tags.get("aws:ec2launchtemplate:version", ""))
    return wanted


def _read_all(
    aws: AwsClient, wanted: dict[str, _WantedVersions], sweep: Sweep
) -> dict[str, Read[Template]]:
    """Ask the account first. That answers for 200 templates, but only of the two aliases."""
    try:
        latest = sweep.pick(set(wanted))
        default = {key: version for key, version in latest.items() if version.get("DefaultVersion")}
        rest = latest.keys() - default.keys()
        default |= Sweep(aws, _VERSIONS, _keys, Versions=["$Default"]).pick(rest)
    except CallError as error:
        return dict.fromkeys(wanted, error.read)

    listed = {key: [latest[key], default[key]] for key in default}
    listed = {key: found for key, found in listed.items() if wanted[key].used <= _numbers(found)}

    def template(key: str) -> Template:
        return _template(listed.get(key) or _ask_for(aws, key, wanted[key]), wanted[key].used)

    def read(key: str) -> Read[Template]:
        return look_up(partial(template, key))

    asked = by_key(read, sorted(wanted.keys() - listed.keys()), IN_FLIGHT)
    return asked | {key: read(key) for key in listed}


def _keys(version: TemplateVersionReply) -> tuple[str, str]:
    return version["LaunchTemplateId"], version["LaunchTemplateName"]


def _numbers(versions: list[TemplateVersionReply]) -> set[int]:
    return {version["VersionNumber"] for version in versions}


def _describe(aws: AwsClient, key: str, *versions: object) -> list[TemplateVersionReply]:
    """Return these versions of a template, or none if one of them is gone."""
    parameter = "LaunchTemplateName"
    if _ID.fullmatch(key):
        parameter = "LaunchTemplateId"
    try:
        return aws.items(_VERSIONS, Versions=list(map(str, versions)), **{parameter: key})
    except NotFoundError as error:
        if error.code == NO_SUCH_VERSION:
            return []
        raise


def _ask_for(aws: AwsClient, key: str, wanted: _WantedVersions) -> list[TemplateVersionReply]:
    ask = partial(_describe, aws, key)
    found = ask(*_ALIASES, *sorted(wanted.used | wanted.earlier))
    if not found:
        # One deleted version fails the whole request, and the error need not say which.
        found = ask(*_ALIASES)
        for number in sorted(wanted.used - _numbers(found)):
            found += ask(number)
    if wanted.followed and found:
        earlier = set(_before(max(_numbers(found)))) - _numbers(found)
        if earlier:
            found += ask(*sorted(earlier))
    return found


def _template(versions: list[TemplateVersionReply], used: set[int]) -> Template:
    defaults = [version for version in versions if version.get("DefaultVersion")]
    if not defaults:
        raise CallError(_VERSIONS, "the reply lacks the template's default version")
    reads: dict[int, Read[Any]] = dict.fromkeys(sorted(used | _numbers(versions)), ABSENT)
    for version in versions:
        if description := version.get("VersionDescription"):
            version = version | {"VersionDescription": mask_text(description)}
        reads[version["VersionNumber"]] = Read("value", version)
    template_id, name = _keys(versions[0])
    return Template(template_id, name, defaults[0]["VersionNumber"], max(_numbers(versions)), reads)


def _older_versions(questions: Sequence[Question]) -> list[Read[Any]]:
    """Answer with one call for each template, unless one of its versions is gone."""
    aws, account = questions[0].aws, questions[0].cluster.place.account or ""
    asked = [question.key.split("/") for question in questions]
    numbers: defaultdict[str, set[str]] = defaultdict(set)
    for template_id, number in asked:
        numbers[template_id].add(number)

    def read(template_id: str) -> dict[str, Read[OlderVersion]]:
        wanted = sorted(numbers[template_id])
        found = _describe(aws, template_id, *wanted)
        if not found and len(wanted) > 1:
            found = [reply for number in wanted for reply in _describe(aws, template_id, number)]
        return {str(reply["VersionNumber"]): _decoded(reply, account) for reply in found}

    templates = by_key(lambda template_id: look_up(lambda: read(template_id)), numbers)
    answers: list[Read[Any]] = []
    for template_id, number in asked:
        template = templates[template_id]
        if template.value is None:
            answers.append(template)
        else:
            answers.append(template.value.get(number, ABSENT))
    return answers


def _decoded(reply: TemplateVersionReply, account: str) -> Read[OlderVersion]:
    launch, user_data = reply["LaunchTemplateData"], None
    if launch.get("UserData"):
        launch["UserData"], user_data = keyed_user_data(account, launch["UserData"])
    return Read("value", OlderVersion(reply, user_data))


def _recent_versions(cluster: ClusterSnapshot) -> Iterator[str]:
    """Yield the versions that intent is likely to name, for a snapshot that is saved."""
    for key, wanted in _wanted(cluster).items():
        if template := read_of(cluster.templates, key).value:
            numbers = set(wanted.earlier)
            if wanted.followed:
                numbers.update(_before(template.latest))
            for number in sorted(numbers - template.versions.keys()):
                yield version_key(template.id, number)


OLDER_VERSIONS = TopicReader(_older_versions, for_replay=_recent_versions)
