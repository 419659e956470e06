"""What an instance starts from: a template version, or a launch configuration in the same shape."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from auditor.core.findings import ChangedBy
from auditor.core.replies import template_reference, version_number
from auditor.core.snapshot import (
    ABSENT,
    NOT_COLLECTED,
    ClusterSnapshot,
    Read,
    Reply,
    Template,
    UserData,
    read_of,
    version_key,
)
from auditor.core.trail import Changed, Suspect, TrailQuery

_NO_USER_DATA = UserData("", 0)
_NOT_CONTENT = {"LaunchConfigurationName", "LaunchConfigurationARN", "CreatedTime"}
_TEMPLATE_NAMES = {"SecurityGroups": "SecurityGroupIds", "InstanceMonitoring": "Monitoring"}


@dataclass(frozen=True, eq=False)
class LaunchSpec:
    """One version of a launch template, or a launch configuration."""

    name: str
    data: Reply  # as LaunchTemplateData
    user_data: UserData = _NO_USER_DATA
    template: Template | None = None
    version: int | None = None
    reply: Reply = field(default_factory=dict)  # of the version

    def __str__(self) -> str:
        if self.template:
            return f"template {self.name} version {self.version}"
        return f"launch configuration {self.name}"

    @cached_property
    def changed_by(self) -> ChangedBy | None:
        """Who made this version, and when."""
        who, when = self.reply.get("CreatedBy"), self.reply.get("CreateTime")
        if not (who and self.template):
            return None
        author = ChangedBy(who, description=self.reply.get("VersionDescription") or None)
        if not when:
            return author
        changed = Changed.TEMPLATE.named(self.template.id)
        query = TrailQuery(f"versions.{self.version}", (changed,), at=when)
        return replace(author, when=datetime.fromisoformat(when), call=Suspect(query, value=True))

    @property
    def made_at(self) -> datetime | None:
        """When the version was made."""
        if self.changed_by:
            return self.changed_by.when
        return None

    @property
    def successors(self) -> list[int]:
        """The template's latest and default versions, where they are newer than this one."""
        # Rancher keeps one template for a cluster, and gives each group a version of it.
        if not (self.template and self.version) or self.name.startswith("rancher-managed-lt-"):
            return []
        numbers = self.template.latest, self.template.default
        return [number for number in numbers if number > self.version]


def launch_of(snapshot: ClusterSnapshot, reply: Reply) -> Read[LaunchSpec]:
    """Return what the reply names to start from. It is absent if that is gone, or if none is."""
    if reference := template_reference(reply):
        template = read_of(snapshot.templates, reference.key)
        if not template.value:
            return without_value(template)
        return version_of(snapshot, template.value, reference.version)
    if name := reply.get("LaunchConfigurationName"):
        configuration = read_of(snapshot.launch_configurations, name)
        if not configuration.value:
            return without_value(configuration)
        data = _as_template(configuration.value)
        if user_data := _user_data_in(snapshot, data):
            return Read("value", LaunchSpec(name, data, user_data))
        return NOT_COLLECTED
    return ABSENT


def version_of(
    snapshot: ClusterSnapshot, template: Template, version: str | int
) -> Read[LaunchSpec]:
    """Return a version by its number, or by `latest` or `default` in any spelling."""
    number = version_number(template, version)
    if number not in template.versions:
        return _older_version(snapshot, template, number)
    read = template.versions[number]
    if not read.value:
        return without_value(read)
    if user_data := _user_data_in(snapshot, read.value.get("LaunchTemplateData", {})):
        return Read("value", _launch_spec(template, read.value, user_data))
    return NOT_COLLECTED


def _older_version(snapshot: ClusterSnapshot, template: Template, number: int) -> Read[LaunchSpec]:
    read = read_of(snapshot.older_versions, version_key(template.id, number))
    if not read.value:
        return without_value(read)
    user_data = read.value.user_data or _NO_USER_DATA
    return Read("value", _launch_spec(template, read.value.reply, user_data))


def _launch_spec(template: Template, version: Reply, user_data: UserData) -> LaunchSpec:
    return LaunchSpec(
        template.name,
        version.get("LaunchTemplateData", {}),
        user_data,
        template=template,
        version=version["VersionNumber"],
        reply=version,
    )


def without_value(read: Read[Any]) -> Read[LaunchSpec]:
    """Pass on why a read that a launch rests on has no value."""
    return replace(read, value=None)


def _user_data_in(snapshot: ClusterSnapshot, data: Reply) -> UserData | None:
    """Return the user data that launch data names, or None if the snapshot lacks it."""
    if key := data.get("UserData"):
        return snapshot.user_data.get(key)
    return _NO_USER_DATA


def _as_template(configuration: Reply) -> Reply:
    data: dict[str, Any] = {}
    for key, value in configuration.items():
        if key == "IamInstanceProfile":
            data[key] = {"Name": value}
            if value.startswith("arn:"):
                data[key] = {"Arn": value}
        elif key == "SpotPrice":
            options = {"MarketType": "spot", "SpotOptions": {"MaxPrice": value}}
            data["InstanceMarketOptions"] = options
        elif key not in _NOT_CONTENT:
            data[_TEMPLATE_NAMES.get(key, key)] = value
    return data
