"""A managed group's template, which EKS copies with its own join step merged in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.core.settings import OS, Setting, Settings
from auditor.core.values import same
from auditor.model.nodes.asg.content import ContentChange
from auditor.model.nodes.asg.launch import LaunchSpec
from auditor.model.nodes.asg.template import (
    FROM_LAUNCH_DATA,
    TEMPLATE_UNREAD,
    AsgMember,
    AsgTemplate,
)
from auditor.model.nodes.rollout import Rollout
from auditor.userdata.boot import BootContext, BootResult, UserDataProblem
from auditor.userdata.reader import read

SET_THROUGH_API = ("labels.", "taints.")


@dataclass(frozen=True, eq=False, kw_only=True)
class ManagedTemplate(AsgTemplate):
    """The user's template, if there is one, beside EKS's copy, which the ASG points at."""

    rollout: Rollout  # the copy changes during one
    # In a group that is only imagined, the template as it is today: EKS made the copy from that.
    today: "ManagedTemplate | None" = None

    @cached_property
    def custom_ami(self) -> bool:
        launch = self.user_launch.value
        if launch and launch.data.get("ImageId"):
            return True
        return self.group_reply.get("amiType") == "CUSTOM"

    @property
    def has_copy(self) -> bool:
        return self.asg.launch.value is not None

    @cached_property
    def image_id(self) -> str | None:
        if self.today and self.custom_ami and self.user_launch.value:
            return self.user_launch.value.data.get("ImageId")
        return super().image_id

    @cached_property
    def members(self) -> list[AsgMember]:
        if self.today:
            return [replace(member, is_current=False) for member in self.today.members]
        return super().members

    @cached_property
    def os(self) -> OS | None:
        if self.custom_ami:
            return super().os
        return OS.of_ami_type(self.group_reply.get("amiType"))

    @cached_property
    def version(self) -> str | None:
        if self.custom_ami:
            return super().version
        return self.group_reply.get("version")

    @cached_property
    def context(self) -> BootContext:
        return BootContext(self.os, managed=True, custom_ami=self.custom_ami, version=self.version)

    @cached_property
    def effective_context(self) -> BootContext:
        return replace(self.context, merged=not self.custom_ami)

    @cached_property
    def effective_settings(self) -> dict[str, Setting]:
        if self.today:
            return self._next_copy(self.today)
        if self.asg.found or not self.asg.launch.known:
            return super().effective_settings
        # A group that failed to start has no ASG and no copy, and its own template is all there is.
        written = self.settings_of(self.user_launch.value, self.context)
        return dict.fromkeys(FROM_LAUNCH_DATA, TEMPLATE_UNREAD) | written

    @property
    def copied_settings(self) -> Settings | None:
        if self.asg.found:
            return self.effective_settings
        return None

    def change_between(self, before: LaunchSpec, after: LaunchSpec) -> ContentChange:
        change = super().change_between(before, after)
        kept = [item for item in change.changes if not self._is_set_in_place(item.setting)]
        return replace(change, changes=tuple(kept))

    def _next_copy(self, today: "ManagedTemplate") -> dict[str, Setting]:
        """Return today's copy, with each setting changed that the user's version changes."""
        settings = dict(today.effective_settings)
        for name in today.settings.keys() - self.settings.keys():
            settings.pop(name, None)
        for name, setting in self.settings.items():
            if name not in today.settings or today.settings[name].value != setting.value:
                settings[name] = setting
        return settings

    def _is_set_in_place(self, setting: str) -> bool:
        """EKS writes a group's labels and taints into its copy, but also onto the running Nodes."""
        if self.custom_ami or not setting.startswith(SET_THROUGH_API):
            return False
        return self.boot is None or setting not in self.boot.settings

    def _problems(self, boot: BootResult) -> list[UserDataProblem]:
        return [*super()._problems(boot), *self._lost_in_the_merge(boot)]

    def _lost_in_the_merge(self, boot: BootResult) -> Iterator[UserDataProblem]:
        """On AL2, EKS's step comes last. A user's value that loses to it shows only in the copy."""
        copy = self.asg.launch.value
        if self.os is not OS.AL2 or not copy or self.rollout.holds:
            return
        told = {problem.setting for problem in boot.problems}
        for problem in read(copy.user_data, self.effective_context).problems:
            if problem.kind != "ineffective" or not problem.setting or problem.setting in told:
                continue
            written = boot.settings.get(problem.setting)
            if written and same(problem.setting, written.value, problem.expected):
                yield replace(problem, line=written.origin.line)
