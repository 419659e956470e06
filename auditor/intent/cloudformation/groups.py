"""A managed node group or an ASG of a stack, with the template that it starts from."""

from dataclasses import replace
from functools import cached_property

from auditor.core.intent import DeclaredGroup, DeclaredUserData, GroupKind
from auditor.core.replies import CLUSTER_TAG
from auditor.core.settings import OS, Origin, Setting, Unknown
from auditor.core.stacks import LAUNCH_CONFIGURATION, LAUNCH_TEMPLATE, NODE_GROUP, StackValue
from auditor.core.vocabulary import TARGET_GROUPS
from auditor.intent.cloudformation.attributes import unknown_of
from auditor.intent.cloudformation.resources import LaunchIndex, PlacedResource
from auditor.terraform import further, passed_over, resources
from auditor.terraform.default_os import default_os, image_os

_NO_VALUE = StackValue()


class StackGroup:
    """An AWS::EKS::Nodegroup, or an AWS::AutoScaling::AutoScalingGroup."""

    def __init__(self, group: PlacedResource, launches: LaunchIndex) -> None:
        self._group = group
        self._is_managed = group.type == NODE_GROUP
        self._pointer = resources.template_pointer(group.attributes.plain)
        if self._pointer:
            fields = (self._pointer.id, self._pointer.name, self._pointer.version)
            names = map(group.attributes.value_of, fields)
            self._launch = launches.find(LAUNCH_TEMPLATE, group, *names)
        else:
            name = group.get("LaunchConfigurationName")
            self._launch = launches.find(LAUNCH_CONFIGURATION, group, name)

    @cached_property
    def cluster(self) -> StackValue | None:
        """The name of its cluster. None for an ASG that has no cluster's tag."""
        if self._is_managed:
            return self._group.get("ClusterName")
        tags = list(self._group.get("Tags").items or ())
        for specification in self._launch_value("TagSpecifications").items or ():
            if specification.get("ResourceType").text == "instance":
                tags += specification.get("Tags").items or ()
        for tag in tags:
            key = tag.get("Key")
            if key.text and key.text.startswith(CLUSTER_TAG):
                return replace(key, text=key.text.removeprefix(CLUSTER_TAG))
        return None

    @property
    def has_nodes(self) -> bool:
        """Whether its instances are a cluster's nodes, as those of most ASGs are not."""
        if self.cluster is not None:
            return True
        text = self._user_data
        return isinstance(text, DeclaredUserData) and resources.has_join_step(text.raw)

    def declared(self, cluster_version: str | None) -> DeclaredGroup:
        """Return what it declares."""
        resource = self._group.resource
        settings = self._own_settings()
        kind: GroupKind = "self-managed"
        complete = set()
        if self._is_managed:
            kind = "managed"
            complete = {family for family in ("labels", "taints") if f"{family}.*" not in settings}
        group = DeclaredGroup(
            name=resource.logical_id,
            origin=self._group.origin,
            kind=kind,
            # An ASG without its cluster's tag is seen live only while it has Nodes.
            certain=resource.certain and self.cluster is not None,
            settings=settings,
            passed_over=passed_over.written(self._group.attributes.plain),
            complete=frozenset(complete),
            subsets=frozenset({TARGET_GROUPS}),
            custom_ami=self._has_custom_image,
            os=self._os(cluster_version),
        )
        group = self._named(group)
        if self._launch is None:
            return group
        return self._with_launch(group, self._launch)

    def _named(self, group: DeclaredGroup) -> DeclaredGroup:
        if physical_id := self._group.resource.physical_id:
            if self._is_managed:
                physical_id = physical_id.rpartition("/")[2]
            return replace(group, name=physical_id)
        name = self._group.get("AutoScalingGroupName")
        if self._is_managed:
            name = self._group.get("NodegroupName")
        if name.known_text:
            return replace(group, name=name.known_text)
        if name.unknown:
            group = replace(group, live_name=unknown_of(name))
        return replace(group, logical_id=self._group.resource.logical_id)

    def _own_settings(self) -> dict[str, Setting]:
        if self._is_managed:
            settings = self._group.attributes.settings(further.whole_node_group)
        else:
            settings = self._group.attributes.settings(further.whole_autoscaling_group)
        if self._launch is None:
            return settings
        # A reference to a template of the stack declares its content, and no id or number.
        if self._follows_launch:
            settings.pop("launchTemplate.version", None)
        if not settings.get("launchTemplate.id", Setting(None)).known:
            origin = settings.pop("launchTemplate.id").origin
            if name := self._launch.get("LaunchTemplateName").known_text:
                settings["launchTemplate.name"] = Setting(name, origin)
        return settings

    @cached_property
    def _follows_launch(self) -> bool:
        """False if it names a version by number, whose content the template may have left."""
        if self._pointer is None or self._pointer.version.value in (None, "latest", "default"):
            return True
        return bool(self._group.attributes.value_of(self._pointer.version).refers_to)

    def _with_launch(self, group: DeclaredGroup, launch: PlacedResource) -> DeclaredGroup:
        written, text = self._launch_value("UserData"), self._user_data
        uncompared = group.passed_over | passed_over.written(launch.attributes.plain)
        group = replace(group, sensitive=written.sensitive, passed_over=uncompared)
        if isinstance(text, DeclaredUserData):
            group = replace(group, rendered=text)
        if not self._follows_launch:
            return group
        own = self._group.attributes.plain
        settings = launch.attributes.settings(
            lambda attributes: resources.launched_with(
                own, further.whole_launch_template(attributes)
            )
        )
        if launch.stack.is_deployed:
            # The stack is the record of the whole version, so whatever an edit adds is drift.
            settings.setdefault("keyName", Setting(None, launch.origin))
            text = text or DeclaredUserData(b"", launch.origin)
        if isinstance(text, Unknown):
            settings["userData"] = Setting(text, launch.origin_of(written))
        elif text:
            group = replace(group, user_data=(text,))
            if written.is_word and not text.whole:
                group = replace(group, allowed_user_data=(replace(text, whole=True),))
        return replace(group, settings={**settings, **group.settings})

    @cached_property
    def _user_data(self) -> DeclaredUserData | Unknown | None:
        written = self._launch_value("UserData")
        if self._launch is None or not written.is_set or written.text == "":
            return None
        origin = self._launch.origin_of(written)
        if written.encoded and written.text is not None:
            if written.text_line:
                origin = Origin(origin.file, written.text_line, verbatim=True)
            # A hole may stand for any number of lines, so the rest is only what the live text has.
            raw = written.text.encode(errors="replace")
            whole = written.known_text is not None
            return DeclaredUserData(raw, origin, whole, secret_holes=written.secret_holes)
        if written.known_text is None:
            return unknown_of(written)
        decoded = resources.launch_template_user_data({"user_data": written.text}).value
        if isinstance(decoded, bytes):
            return DeclaredUserData(decoded, origin)
        return Unknown("its UserData is not base64")

    @property
    def _has_custom_image(self) -> bool:
        if not self._is_managed:
            return True
        if self._group.get("AmiType").known_text not in (None, "", "CUSTOM"):
            return False
        image = self._launch_value("ImageId")
        return bool(image.text or image.unknown)

    def _os(self, cluster_version: str | None) -> OS | None:
        if self._has_custom_image:
            image = self._launch_value("ImageId")
            return image_os(image.ssm_path or image.text or "")
        ami_type = self._group.get("AmiType")
        if ami_type.is_set:
            return OS.of_ami_type(ami_type.known_text)
        if not isinstance(self._user_data, DeclaredUserData):
            return None
        version = self._group.get("Version").known_text or cluster_version
        return default_os(version, self._user_data.raw)

    def _launch_value(self, key: str) -> StackValue:
        if self._launch is None:
            return _NO_VALUE
        if self._launch.type == LAUNCH_TEMPLATE:
            return self._launch.get("LaunchTemplateData", key)
        return self._launch.get(key)
