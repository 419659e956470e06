"""Credentials and clients for a profile or a role."""

import base64
import os
import re
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import boto3
import botocore.session
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import CredentialProvider, CredentialResolver, RefreshableCredentials
from botocore.exceptions import BotoCoreError
from botocore.handlers import json_decode_template_body
from botocore.utils import parse_timestamp

from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.endpoint import IN_FLIGHT, Deadline
from auditor.collectors.clients.errors import CallError, brief
from auditor.collectors.clients.parallel import within
from auditor.collectors.clients.service_models import shared_loader
from auditor.core.targets import ALL_REGIONS, Target

CREDENTIALS = "credentials"  # stands in place of a call's name
_NO_CREDENTIALS = (
    "no AWS credentials were found; set AWS_PROFILE or pass --profile, "
    "or run where a role is attached"
)
_FIRST_REGIONS = {"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}
_building = threading.Lock()  # sessions and the loader are not thread-safe; finished clients are


class Login:
    """The credentials of one profile or role. Raises CallError if there are none."""

    def __init__(self, target: Target, deadline: Deadline) -> None:
        self._deadline = deadline
        self._clients: dict[str, AwsClient] = {}
        self._built: list[Any] = []  # boto3's clients
        self._caller = ""
        try:
            self._session = _session(target.profile, deadline.timeout)
            self.default_region: str | None = self._session.region_name
            self._credentials = within(deadline.timeout, partial(_credentials, self._session))
        except TimeoutError:
            reason = (
                f"no AWS credentials came in {deadline.timeout:g} s; "
                "is the profile's credential_process stuck, or waiting for input?"
            )
            raise CallError(CREDENTIALS, reason) from None
        except Exception as error:  # each credential provider has errors of its own
            reason = f"the AWS credentials cannot be loaded: {brief(error)}"
            raise CallError(CREDENTIALS, reason) from None
        if not self._credentials:
            raise CallError(CREDENTIALS, _NO_CREDENTIALS)
        self.home = _home_region(target, self.default_region)  # for calls that have no region
        if target.role_arn:
            self._assume(target.role_arn, target.profile)

    def caller(self) -> str:
        """Return the ARN that requests are made as."""
        if not self._caller:
            self._caller = self.aws(self.home).get("sts:GetCallerIdentity")
        return self._caller

    def aws(self, region: str) -> AwsClient:
        """Return the one client of a region."""
        if region in self._clients:
            return self._clients[region]
        client = AwsClient(self._connector(region), self._deadline)
        return self._clients.setdefault(region, client)

    def hang_up(self) -> None:
        """Close the connections. A later call opens new ones."""
        for client in self._built:
            client.close()

    def cluster_token(self, region: str, cluster: str) -> str:
        """Return what `aws eks get-token` prints.

        EKS accepts only the standard STS host, whatever endpoint is configured.
        """
        url = f"https://sts.{region}.{_domain(region)}/?Action=GetCallerIdentity&Version=2011-06-15"
        request = AWSRequest("GET", url, headers={"x-k8s-aws-id": cluster})
        try:
            keys = self._credentials.get_frozen_credentials()
        except CallError:
            raise
        except Exception as error:
            reason = f"the AWS credentials cannot be renewed: {brief(error)}"
            raise CallError(CREDENTIALS, reason) from None
        SigV4QueryAuth(keys, "sts", region, expires=60).add_auth(request)
        return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")

    def _connector(self, region: str) -> Callable[[str], Any]:
        """Return a function that builds each service's client on first use."""
        session = self._session  # a role is assumed again with the credentials before it
        config = Config(
            retries={"mode": "standard", "total_max_attempts": 1},  # the retries are ours
            max_pool_connections=IN_FLIGHT,
            user_agent_extra="eks-auditor",
        )
        clients: dict[str, Any] = {}

        def connect(service: str) -> Any:
            if service not in clients:  # or a finished client would wait for another to be built
                with _building:
                    if service not in clients:
                        client = session.client(service, region_name=region, config=config)
                        self._built.append(client)
                        clients[service] = client
            return clients[service]

        return connect

    def _assume(self, role_arn: str, profile: str | None) -> None:
        sts = AwsClient(self._connector(self.home), self._deadline)

        def fetch() -> dict[str, str]:
            try:
                reply = sts.get("sts:AssumeRole", RoleArn=role_arn, RoleSessionName="eks-auditor")
            except CallError as error:
                reason = f"cannot assume {role_arn}: {error.reason}"
                raise CallError(error.call, reason) from None
            self._caller = reply["AssumedRoleUser"]["Arn"]
            keys = reply["Credentials"]
            return {
                "access_key": keys["AccessKeyId"],
                "secret_key": keys["SecretAccessKey"],
                "token": keys["SessionToken"],
                "expiry_time": keys["Expiration"],
            }

        self._credentials = RefreshableCredentials.create_from_metadata(
            fetch(), fetch, "assume-role"
        )
        self._session = _session(profile, self._deadline.timeout, self._credentials)


class _FixedProvider(CredentialProvider):  # type: ignore[misc]
    def __init__(self, credentials: Any) -> None:
        self._credentials = credentials

    def load(self) -> Any:
        return self._credentials


def load_model(service: str) -> None:
    """Read a service's model now, so that its first client is built sooner."""
    with _building:
        shared_loader().load_service_model(service, "service-2")


def default_region(profile: str | None) -> str | None:
    """Return the region of a target that names none. No credentials are loaded for it."""
    try:
        region: str | None = _session(profile, timeout=1).region_name
    except BotoCoreError:  # signing in reports it
        return None
    return region


def iso_time(value: Any) -> str:
    """Return any of AWS's timestamps in ISO 8601 and UTC, so that times sort as text."""
    try:
        moment = datetime.fromisoformat(value)  # many times faster than botocore's parser
    except (TypeError, ValueError):
        moment = parse_timestamp(value)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC).isoformat()


def _home_region(target: Target, default: str | None) -> str:
    for region in (*target.regions, default):
        if region and region != ALL_REGIONS:
            return region
    return first_region(target.role_arn or "")


def first_region(arn: str) -> str:
    """Return the region of an ARN's partition in which IAM runs, and its calls are recorded."""
    partition = arn.removeprefix("arn:").partition(":")[0]
    return _FIRST_REGIONS.get(partition, "us-east-1")


def _credentials(session: Any) -> Any:
    credentials = session.get_credentials()
    if credentials:
        credentials.get_frozen_credentials()  # SSO, web identity and role profiles fail only on use
    return credentials


def _session(profile: str | None, timeout: float, credentials: Any = None) -> Any:
    with _building:
        core = botocore.session.Session(profile=profile)
        core.register_component("data_loader", shared_loader())
        core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=iso_time)
        # It would parse a JSON template, and so lose its lines.
        core.unregister("after-call.cloudformation.GetTemplate", json_decode_template_body)
        # Credential providers make clients of their own, which must not outwait the timeout either.
        core.set_default_client_config(Config(connect_timeout=timeout, read_timeout=timeout))
        if credentials:
            resolver = CredentialResolver([_FixedProvider(credentials)])
            core.register_component("credential_provider", resolver)
        # For the AWS CLI this variable beats AWS_DEFAULT_REGION and the profile. boto3 ignores it.
        region = os.environ.get("AWS_REGION") or None
        return boto3.Session(botocore_session=core, region_name=region)


def _domain(region: str) -> str:
    for partition in shared_loader().load_data("partitions")["partitions"]:
        if re.match(partition["regionRegex"], region):
            return str(partition["outputs"]["dnsSuffix"])
    return "amazonaws.com"
