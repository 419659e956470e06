"""The table of reads and the narrowed models, against botocore's own models."""

import pytest
from botocore.loaders import Loader
from botocore.model import ServiceModel
from botocore.parsers import ResponseParserFactory

from auditor.collectors.clients.login import iso_time
from auditor.collectors.clients.service_models import kept_members, shared_loader
from auditor.collectors.clients.trim import trim
from auditor.collectors.reads import AWS_READS
from tests.collectors.fake.protocol import encode, model_of

SAMPLES = {
    "string": "a <b> & é",
    "integer": 7,
    "long": 2**40,
    "boolean": True,
    "timestamp": "2025-06-01T12:00:00.000Z",
}


def sample(shape, name=""):
    """A reply with every member that the model knows."""
    if shape.type_name == "structure":
        return {name: sample(member, name) for name, member in shape.members.items()}
    if shape.type_name == "list":
        return [sample(shape.member)] * 2
    if name == "Version":
        return "$Latest"
    return SAMPLES.get(shape.type_name, 1.5)


def unknown_members(annotation, shape):
    if shape.type_name == "list":
        shape = shape.member
    for name, inner in (kept_members(annotation) or {}).items():
        if name in shape.members:
            yield from unknown_members(inner, shape.members[name])
        else:
            yield name


def narrowed(service):
    return ServiceModel(shared_loader().load_service_model(service, "service-2"))


@pytest.mark.parametrize("call", AWS_READS)
def test_the_table_agrees_with_the_service_model(call):
    read, model = AWS_READS[call], model_of(call)
    takes, gives = model.input_shape.members, model.output_shape.members
    assert model.name.startswith(("Describe", "List", "Get", "Lookup")) or call == "sts:AssumeRole"
    if read.result:
        assert not list(unknown_members(read.shape, gives[read.result]))
    tokens = {"nextToken", "NextToken", "Marker"} & gives.keys()
    if read.paging:
        assert tokens == {read.paging.token}
        if read.paging.size:
            assert read.paging.most <= takes[read.paging.size].metadata.get("max", 1000)
    elif call != "cloudformation:DescribeStacks":  # which is only asked for one stack
        assert not tokens


@pytest.mark.parametrize(
    "call",
    [
        call
        for call, read in AWS_READS.items()
        if read.result and call.startswith(("ec2:", "autoscaling:", "iam:"))
    ],
)
def test_the_narrowed_model_gives_what_the_whole_one_gives(call):
    service, operation = call.split(":")
    whole = model_of(call)
    body = encode(call, sample(whole.output_shape)).encode()
    parsers = ResponseParserFactory()
    parsers.set_parser_defaults(timestamp_parser=iso_time)
    parser = parsers.create_parser(whole.metadata["protocol"])

    def kept(model):
        reply = parser.parse({"status_code": 200, "headers": {}, "body": body}, model.output_shape)
        return trim(call, reply[AWS_READS[call].result])

    assert kept(narrowed(service).operation_model(operation)) == kept(whole) != []


@pytest.mark.parametrize("service", ["eks", "ec2", "autoscaling", "iam", "cloudformation"])
def test_a_client_has_no_operation_outside_the_table(service):
    calls = {f"{service}:{name}" for name in narrowed(service).operation_names}
    assert calls == {call for call in AWS_READS if call.startswith(service)}


@pytest.mark.parametrize(
    "time", [1748779200, 1748779200.0, "2025-06-01T14:00:00+02:00", "Sun, 01 Jun 2025 12:00:00 GMT"]
)
def test_times_are_utc(time):
    assert iso_time(time) == "2025-06-01T12:00:00+00:00"


@pytest.mark.parametrize("service", ["sts", "sso", "sso-oidc", "signin"])
@pytest.mark.parametrize("kind", ["service-2", "endpoint-rule-set-1"])
def test_the_models_that_credentials_need_load_as_botocore_has_them(service, kind):
    ours = shared_loader().load_service_model(service, kind)
    assert ours == Loader().load_service_model(service, kind)
