"""The keys of eksctl's ClusterConfig that are read. eksctl has more, and checks them itself."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, field_validator, model_validator

from auditor.core.schema import Count, Foreign, Name, SchemaError
from auditor.core.settings import Json
from auditor.intent.eksctl.placeholders import stand_in
from auditor.intent.own_format import Taints, TemplateVersion

Number: TypeAlias = Annotated[Count, BeforeValidator(stand_in)]
Flag: TypeAlias = Annotated[bool, BeforeValidator(stand_in)]


class EksctlVolume(Foreign):
    """The keys of a disk, in a group itself or in its `additionalVolumes`."""

    volume_name: str | None = None
    volume_size: Number | None = None
    volume_type: str | None = None
    volume_encrypted: Flag | None = None
    volume_iops: Number | None = Field(default=None, alias="volumeIOPS")
    volume_throughput: Number | None = None
    volume_kms_key_id: str | None = Field(default=None, alias="volumeKmsKeyID")


class Distribution(Foreign):
    """A self-managed group's `instancesDistribution`."""

    instance_types: list[Name] = Field(default=[])
    on_demand_base_capacity: Number | None = None
    on_demand_percentage_above_base_capacity: Number | None = None
    spot_allocation_strategy: str | None = None


class UpdateConfig(Foreign):
    """A managed group's `updateConfig`."""

    max_unavailable: Number | None = None
    max_unavailable_percentage: Number | None = None


class FargateSelector(Foreign):
    """An item of a Fargate profile's `selectors`."""

    namespace: str = ""
    labels: dict[str, str] = Field(default={})


class FargateProfile(Foreign):
    """An item of `fargateProfiles`."""

    name: Name
    selectors: list[FargateSelector] = Field(default=[])
    subnets: list[str] = Field(default=[])
    pod_execution_role_arn: str = Field(default="", alias="podExecutionRoleARN")


class Ssh(Foreign):
    """A group's `ssh`."""

    allow: Flag = True
    public_key_name: str | None = None


class Iam(Foreign):
    """A group's `iam`."""

    instance_role_arn: str | None = Field(default=None, alias="instanceRoleARN")
    instance_profile_arn: str | None = Field(default=None, alias="instanceProfileARN")


class SecurityGroups(Foreign):
    """A group's `securityGroups`."""

    attach_ids: list[Name] = Field(default=[], alias="attachIDs")


class EksctlLaunchTemplate(Foreign):
    """A managed group's own launch template."""

    id: str | None = None
    version: Annotated[TemplateVersion, BeforeValidator(stand_in)] | None = None


class MarketOptions(Foreign):
    """A group's `instanceMarketOptions`."""

    market_type: str | None = None


class Placement(Foreign):
    """A group's `placement`."""

    group_name: str | None = None


class Bottlerocket(Foreign):
    """A group's `bottlerocket`."""

    enable_admin_container: Flag | None = None
    settings: dict[str, Json] = Field(default={})


class Taint(Foreign):
    """An item of `taints`, where that is a list."""

    key: Name
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class EksctlGroup(EksctlVolume):
    """An item of `nodeGroups` or of `managedNodeGroups`."""

    name: str = ""
    ami: str = ""
    ami_family: str = ""
    release_version: str | None = None
    instance_type: str | None = None
    instance_types: list[Name] = Field(default=[])
    instances_distribution: Distribution = Distribution()
    instance_market_options: MarketOptions = MarketOptions()
    spot: Flag | None = None
    cpu_credits: str = ""
    enable_detailed_monitoring: Flag | None = None
    ebs_optimized: Flag | None = None
    placement: Placement = Placement()
    update_config: UpdateConfig = UpdateConfig()
    min_size: Number | None = None
    max_size: Number | None = None
    additional_volumes: list[EksctlVolume] = Field(default=[])
    subnets: list[Name] = Field(default=[])
    security_groups: SecurityGroups = SecurityGroups()
    ssh: Ssh = Ssh()
    iam: Iam = Iam()
    launch_template: EksctlLaunchTemplate = EksctlLaunchTemplate()
    disable_imds_v1: Flag | None = Field(default=None, alias="disableIMDSv1")
    disable_pod_imds: Flag | None = Field(default=None, alias="disablePodIMDS")
    labels: dict[str, str | None] | None = None
    tags: dict[str, str | None] = Field(default={})
    taint_list: list[Taint] | None = Field(default=None, alias="taints")
    taint_map: dict[str, Taints] | None = Field(default=None, alias="taints")
    max_pods_per_node: Number | None = None
    cluster_dns: str | None = Field(default=None, alias="clusterDNS")
    container_runtime: str | None = None
    kubelet_extra_config: dict[str, Json] = Field(default={})
    bottlerocket: Bottlerocket = Bottlerocket()
    pre_bootstrap_commands: list[str] = Field(default=[])
    override_bootstrap_command: str | None = None

    @field_validator("taint_list", mode="before")
    @classmethod
    def _unless_a_map(cls, taints: Json) -> Json:
        if isinstance(taints, dict):
            return None
        return taints

    @field_validator("taint_map", mode="before")
    @classmethod
    def _only_a_map(cls, taints: Json) -> Json:
        if isinstance(taints, dict):
            return taints
        return None


class IdentityMapping(Foreign):
    """An item of `iamIdentityMappings`, which is an entry of aws-auth."""

    arn: str = ""
    account: str = ""
    service_name: str = ""
    username: str | None = None
    groups: list[str] = Field(default=[])

    @model_validator(mode="after")
    def _maps_someone(self) -> Self:
        if not (self.arn or self.account or self.service_name):
            raise SchemaError("needs one of arn, account and serviceName")
        return self


class AccessScope(Foreign):
    """Where an access policy holds. With no namespaces, that is the whole cluster."""

    namespaces: list[Name] = Field(default=[])


class AccessPolicy(Foreign):
    """An item of an access entry's `accessPolicies`."""

    policy_arn: Name = Field(alias="policyARN")
    access_scope: AccessScope = AccessScope()


class EksctlAccessEntry(Foreign):
    """An item of `accessConfig.accessEntries`."""

    principal_arn: Name = Field(alias="principalARN")
    type: str | None = None
    kubernetes_username: str | None = None
    kubernetes_groups: list[str] = Field(default=[])
    access_policies: list[AccessPolicy] = Field(default=[])

    @property
    def is_standard(self) -> bool:
        """Whether it is for a person or a program, and not for nodes."""
        return self.type in (None, "", "STANDARD")


class AccessConfig(Foreign):
    """The cluster's `accessConfig`."""

    authentication_mode: str | None = None
    access_entries: list[EksctlAccessEntry] = Field(default=[])


class Subnet(Foreign):
    """A subnet under `vpc.subnets`. One that eksctl is to create has no id."""

    id: str | None = None


class Subnets(Foreign):
    """The subnets of `vpc`, by the names that groups refer to."""

    private: dict[str, Subnet | None] = Field(default={})
    public: dict[str, Subnet | None] = Field(default={})

    @property
    def ids(self) -> dict[str, str]:
        """The id of each that has one, by its name."""
        named = self.public | self.private
        return {name: subnet.id for name, subnet in named.items() if subnet and subnet.id}


class ClusterEndpoints(Foreign):
    """Who can reach the API server."""

    public_access: Flag | None = None
    private_access: Flag | None = None


class Vpc(Foreign):
    """The cluster's `vpc`."""

    subnets: Subnets = Subnets()
    cluster_endpoints: ClusterEndpoints = ClusterEndpoints()
    public_access_cidrs: list[Name] = Field(default=[], alias="publicAccessCIDRs")


class ClusterLogging(Foreign):
    """The logs of the control plane."""

    enable_types: list[Name] | None = None


class CloudWatch(Foreign):
    """The cluster's `cloudWatch`."""

    cluster_logging: ClusterLogging = ClusterLogging()


class EksctlAddon(Foreign):
    """An item of `addons`."""

    name: Name
    version: str = ""
    configuration_values: str = ""


class EksctlMetadata(Foreign):
    """The cluster's name, region and version of Kubernetes."""

    name: Name
    region: str | None = None
    version: str = ""


class ClusterConfig(Foreign):
    """One document of an eksctl config file."""

    api_version: Literal["eksctl.io/v1alpha5"]
    kind: Literal["ClusterConfig"]
    metadata: EksctlMetadata
    vpc: Vpc = Vpc()
    cloud_watch: CloudWatch = CloudWatch()
    fargate_profiles: list[FargateProfile] = Field(default=[])
    addons: list[EksctlAddon] = Field(default=[])
    managed_node_groups: list[EksctlGroup] | None = None
    node_groups: list[EksctlGroup] | None = None
    iam_identity_mappings: list[IdentityMapping] = Field(default=[])
    access_config: AccessConfig = AccessConfig()
