import base64
import random
import string
import uuid

import pytest

from auditor.core.masking import mask_text, mask_value
from auditor.core.values import same
from tests.userdata.support import bash, boot, known

SECRET = "Zq7kXv9mW2pL4tR8nB"
ALPHANUMERIC = string.ascii_letters + string.digits


def drawn(alphabet, length, prefix=""):
    return lambda rng: prefix + "".join(rng.choices(alphabet, k=length))


# Each shape with the least number of 200 that must be masked with no hint from a name or place.
SHAPES = {
    "12 letters and digits": (drawn(ALPHANUMERIC, 12), 190),
    "16 letters and digits": (drawn(ALPHANUMERIC, 16), 197),
    "32 letters and digits": (drawn(ALPHANUMERIC, 32), 200),
    "24 letters": (drawn(string.ascii_letters, 24), 197),
    "24 small letters": (drawn(string.ascii_lowercase, 24), 190),
    "20 small letters and digits": (drawn(string.ascii_lowercase + string.digits, 20), 196),
    "16 with signs": (drawn(ALPHANUMERIC + "!#%*^_-+", 16), 186),
    "32 of hex": (drawn("0123456789abcdef", 32), 200),
    "base32": (drawn(string.ascii_uppercase + "234567", 32), 198),
    "AWS secret key": (lambda rng: base64.b64encode(rng.randbytes(30)).decode(), 198),
    "URL-safe base64": (lambda rng: base64.urlsafe_b64encode(rng.randbytes(32)).decode(), 198),
    "UUID": (lambda rng: str(uuid.UUID(int=rng.getrandbits(128))), 200),
    "prefixed hex": (drawn("0123456789abcdef", 64, "dop_v1_"), 200),
    "prefixed capitals": (drawn(string.ascii_uppercase + string.digits, 27, "NRAK-"), 198),
    "after plain words": (drawn(ALPHANUMERIC, 40, "service-account-"), 198),
    "in a URL's path": (drawn(ALPHANUMERIC, 32, "https://hooks.example.com/notify/"), 198),
    "in a query": (drawn("0123456789abcdef", 32, "https://example.com/a?b=1&sig="), 200),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_generated_words_are_masked_wherever_they_stand(shape):
    make, least = SHAPES[shape]
    rng = random.Random(1)
    words = [make(rng) for _ in range(200)]
    masked = [mask_text(f"echo {word} | enrol join corp.example") for word in words]
    assert sum(word[-10:] not in line for word, line in zip(words, masked, strict=True)) >= least
    assert all(line.endswith(" | enrol join corp.example") for line in masked)
    assert list(map(mask_text, masked)) == masked


@pytest.mark.parametrize(
    "text",
    [
        "arn:aws:iam::111122223333:role/eksctl-demo-NodeInstanceRole-aB3xQ5fZ7hKj",
        "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab",
        "eksctl-demo-nodegroup-web-NodeInstanceRole-1QX7ZK2J9WV4B",
        "AWSReservedSSO_AdministratorAccess_3f9a2c1d7b8e4f60",
        "HelloEks39C624A1-3f9a2c1d7b8e4f603f9a2c1d7b8e4f60",
        "i-0a1b2c3d4e5f6a7b8 ami-0c7f3e9d1b5a2c4e6 subnet-0a1b2c3d lt-0f1e2d3c4b5a6f7e8",
        "AROAQX7ZK2J9WV4BT5MNC Z0412345QX7ZK2J9WV4B",
        "eks-web-5ac7f3e9-d1b5-a2c4-e6f8-0a1b2c3d4e5f web-2025060112000000000000000a",
        "--kms-key-id 1234abcd-12ab-34cd-56ef-1234567890ab",
        "1.32.3-20250501 v1.32.3-eks-473151a 6.1.134-150.224.amzn2023.x86_64",
        "https://3F9A2C1D7B8E4F603F9A2C1D7B8E4F60.gr7.us-east-1.eks.amazonaws.com",
        "b-1.demo.x7k2qz.c3.kafka.us-east-1.amazonaws.com:9092 d1x7k2qz9wv4bt.cloudfront.net",
        "/dev/nvme10n1p1 /var/lib/kubelet/pods /etc/pki/ca-trust/source/anchors/Root2024G2.crt",
        "602401143452.dkr.ecr.us-east-1.amazonaws.com/eks/pause:3.5-eksbuild.1",
        "ghcr.io/acme/agent:3f9a2c1d7b8e4f603f9a2c1d7b8e4f603f9a2c1d",
        "pause:3.9@sha256:" + "3f9a2c1d7b8e4f60" * 4,
        "imageGCHighThresholdPercent kubeAPIQPS cpuCFSQuota B64_CLUSTER_CA -Base64ClusterCA",
        "AmazonEC2ContainerRegistryReadOnly AL2023_x86_64_STANDARD Ec2LaunchTemplateNotFound",
        "MySQLDBBackup MyAppDBProxy RdsDbProxyArn MemoryGiBPerVCpu",
        "m6i.large,p6e-gb200.36xlarge,u7in-24tb.224xlarge",
        "net.ipv4.tcp_keepalive_time=600 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
        "system:node:{{EC2PrivateDNSName}} sso:bob@example.com 2026-01-02T03:04:05Z",
        "date +%Y%m%dT%H%M%SZ; mkfs.xfs -f $DEV; echo $K8S_API_URL $AWS_DEFAULT_REGION",
        "COMMIT=3f9a2c1d7b8e4f603f9a2c1d7b8e4f603f9a2c1d",
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
    ],
)
def test_names_stay_readable(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    "line",
    [
        'export DB_PASSWORD="{}',
        'https-proxy = "bob:{}@proxy.example"',
        "curl -x bob:{}@proxy.example:3128 https://example.com",
        "[   19.1] cloud-init[2741]: + docker login -u builder -p {} registry.example.com",
    ],
)
@pytest.mark.parametrize("secret", [SECRET, "letmein"])
def test_password_in_a_telling_place(line, secret):
    assert secret not in mask_text(line.format(secret))


@pytest.mark.parametrize(
    "key, value",
    [
        ("licence", SECRET),
        ("db-password", "letmein"),
        ("Api Key", "agent2024"),
        ("api_token", "hunter2"),
    ],
)
def test_masked_values_compare_as_the_values_do(key, value):
    masked = mask_value(key, value)
    assert value not in masked
    assert masked == mask_value(f"tags.{key}", value) == mask_value(key, masked)
    assert masked != mask_value(key, f"{value}x")


@pytest.mark.parametrize(
    "key, value",
    [
        ("metadata.httpTokens", "required"),
        ("needs-token", "true"),
        ("git-commit", "3f9a2c1d7b8e4f603f9a2c1d7b8e4f603f9a2c1d"),
        ("note", 'say="hi"\n'),
        ("subnets", ["subnet-0a1b2c3d4e5f6a7b8"]),
        ("kubelet.maxPods", 58),
    ],
)
def test_ordinary_values_stay(key, value):
    assert mask_value(key, value) == value


@pytest.mark.parametrize("name", [SECRET, "eks-3f9a2c1d7b8e4f603f9a2c1d"])
def test_a_masked_word_of_user_data_is_the_same_as_the_live_value(name):
    flags = f"--node-labels=build-id=$V,auth-token={SECRET}"
    call = f'/etc/eks/bootstrap.sh {name} --kubelet-extra-args "{flags}"'
    settings = known(boot(bash(f"V={name}", call)))
    assert same("cluster.name", settings["cluster.name"], name)
    assert not same("cluster.name", settings["cluster.name"], f"{name}a")
    for key, value in (("build-id", name), ("auth-token", SECRET)):
        assert same(f"labels.{key}", settings[f"labels.{key}"], mask_value(key, value))


@pytest.mark.parametrize("command", ["curl", "docker login", "mysql", "useradd"])
def test_a_command_of_many_continued_lines_is_read_to_its_end(command):
    script = " \\\n  ".join([command, *["-v"] * 60]) + f"\nexport DB_PASSWORD={SECRET}\n"
    masked = mask_text(script)
    assert SECRET not in masked
    assert masked.count("-v") == 60
