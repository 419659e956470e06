"""How a cluster's API is reached: its address, its trust, its credentials and any proxy."""

import base64
import ssl
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from kubernetes.client import ApiClient, Configuration
from urllib3.util import make_headers

from auditor.collectors.clients.errors import RouteError
from auditor.collectors.clients.login import Login
from auditor.core.shapes.eks import ClusterReply

_STRICT_BY_DEFAULT = sys.version_info >= (3, 13)


@dataclass(frozen=True)
class Route:
    """A way to one cluster's API."""

    client: ApiClient
    authorization: Callable[[], str | None]  # asked for each request, so that no token runs out
    who: str
    unproven: bool = False  # nothing says that the server is this cluster's


def signed_route(login: Login, region: str, cluster: ClusterReply) -> Route:
    """Return the default route: the cluster's own endpoint and CA, with a locally signed token."""
    authority = cluster.get("certificateAuthority", {}).get("data")
    if not cluster.get("endpoint") or not authority:
        status = cluster.get("status")
        raise RouteError(f"EKS gives no endpoint or no CA for the cluster, which is {status}")
    configuration = Configuration(host=cluster["endpoint"].rstrip("/"))
    try:
        configuration.ca_cert_data = base64.b64decode(authority).decode("ascii")
        client = api_client(configuration)
    except (ValueError, ssl.SSLError):
        raise RouteError("the CA that DescribeCluster gives is not a certificate") from None
    name = cluster["name"]
    if "outpostConfig" in cluster:
        name = cluster.get("id", name)

    @lru_cache(maxsize=1)
    def bearer(minute: float) -> str:  # EKS takes a token for 15
        return f"Bearer {login.cluster_token(region, name)}"

    return Route(client, lambda: bearer(time.time() // 60), login.caller())


def api_client(configuration: Configuration) -> ApiClient:
    """Return a client that neither retries nor follows redirects, and can use the proxy."""
    configuration.retries = False
    if configuration.proxy:
        _complete_proxy(configuration)
    try:
        client = ApiClient(configuration)
    except ValueError:  # the message would quote the address
        raise RouteError(
            "the proxy's address must read http://HOST:PORT, https://… or socks5://…; "
            "check proxy-url and HTTPS_PROXY"
        ) from None
    client.user_agent = "eks-auditor"
    if _STRICT_BY_DEFAULT and configuration.verify_ssl and configuration.host.startswith("https:"):
        _accept_old_authority(client, configuration)
    return client


def _complete_proxy(configuration: Configuration) -> None:
    """Read a proxy's address as kubectl does."""
    address = str(configuration.proxy)
    if "://" not in address:
        address = f"http://{address}"
    if address.startswith("socks5://"):  # the proxy resolves the name, which may be private
        address = address.replace("socks5", "socks5h", 1)
    configuration.proxy = address
    try:
        parts = urlsplit(address)
    except ValueError:
        return  # ApiClient refuses it, unless NO_PROXY exempts the cluster
    if parts.username and parts.scheme in ("http", "https"):
        user = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        configuration.proxy_headers = make_headers(proxy_basic_auth=user)


def _accept_old_authority(client: ApiClient, configuration: Configuration) -> None:
    """Verify as Python did before 3.13, which began to demand key identifiers.

    The CA of a cluster from before 2020 has none, and Configuration has no setting for this.
    """
    context = ssl.create_default_context(
        cafile=configuration.ssl_ca_cert, cadata=configuration.ca_cert_data
    )
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    # Given the files too, each connection would load them into the context while others use it.
    client.rest_client.pool_manager.connection_pool_kw.update(
        ssl_context=context, ca_certs=None, ca_cert_data=None, cert_file=None, key_file=None
    )
