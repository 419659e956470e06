"""The one place from which Kubernetes requests are sent: allow-listed, retried, paged, trimmed."""

# mypy: allow-untyped-calls

import threading
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from kubernetes.client import ApiException
from pydantic_core import from_json
from urllib3 import exceptions

from auditor.collectors.clients.endpoint import Deadline, Endpoint
from auditor.collectors.clients.errors import (
    CallError,
    NotFoundError,
    RetryableError,
    RouteError,
    brief,
)
from auditor.collectors.clients.parallel import within
from auditor.collectors.clients.routes import Route
from auditor.collectors.clients.trim import trim
from auditor.collectors.reads import KUBE_READS

_PAGE = 500
_RESTARTS = 3  # of a list whose continue token expired
_EXPIRED = "410"
_NO_ROUTE = "a private endpoint needs a route from here, or --skip kube"
_NOT_KUBERNETES = "the reply is not from a Kubernetes API; is a proxy answering in its place?"

Body = dict[str, Any]


class KubeClient:
    """One cluster's API. It finds its route on first use, and each read raises CallError.

    Replies are taken as JSON: the package's models cost several times the CPU and memory.
    """

    def __init__(self, find_route: Callable[[], Route], deadline: Deadline) -> None:
        self._find_route = find_route
        self._timeout = deadline.timeout
        self._endpoint = Endpoint(deadline)
        self._finding = threading.Lock()
        self._refusal: str | None = None
        self.route: Route | None = None

    def refuse(self, reason: str) -> None:
        """Fail every further read with this reason."""
        self._refusal = reason

    def close(self) -> None:
        """Close the connections. A later read opens new ones."""
        if self.route:
            self.route.client.close()

    def get(self, call: str, **names: str) -> Any:
        """Return one object. `names` fill the read's path."""
        reply = trim(call, self._send(call, names, {}))
        if not reply:
            raise CallError(call, _NOT_KUBERNETES)
        return reply

    def items(self, call: str, names: dict[str, str] | None = None, **query: str) -> list[Any]:
        """Return a whole list. `names` fill the read's path, and `query` may hold selectors."""
        for _ in range(_RESTARTS):
            try:
                return self._list(call, names or {}, query)
            except CallError as error:
                if error.code != _EXPIRED:
                    raise
        return self._list(call, names or {}, query)

    def _list(self, call: str, names: dict[str, str], selectors: dict[str, str]) -> list[Any]:
        found = []
        tokens = set()
        query = selectors | {"limit": str(_PAGE)}
        while True:
            page = self._send(call, names, query)
            if "items" not in page:
                raise CallError(call, _NOT_KUBERNETES)
            found += trim(call, page.pop("items") or [])
            token = page.get("metadata", {}).get("continue")
            if not token:
                return found
            if token in tokens:
                raise CallError(call, "the list never ends: the same page came twice")
            tokens.add(token)
            query["continue"] = token

    def _send(self, call: str, names: dict[str, str], query: dict[str, str]) -> Body:
        with self._finding:
            if self.route is None and self._refusal is None:
                try:
                    self.route = self._find_route()
                except RouteError as error:
                    self._refusal = str(error)
        if self._refusal is not None:
            raise CallError(call, self._refusal)
        assert self.route
        return self._endpoint.send(call, partial(self._request, self.route, call, names, query))

    def _request(
        self, route: Route, call: str, names: dict[str, str], query: dict[str, str]
    ) -> Body:
        def fetch() -> Any:
            headers = {"Accept": "application/json", "Accept-Encoding": "gzip"}
            if authorization := route.authorization():
                headers["Authorization"] = authorization
            request = route.client.param_serialize(
                "GET",
                KUBE_READS[call].path,
                path_params=names,
                query_params=list(query.items()),
                header_params=headers,
            )
            response = route.client.call_api(*request, _request_timeout=self._timeout)
            response.read()
            return response

        try:
            response = within(self._timeout, fetch)
        except (ApiException, exceptions.HTTPError, OSError, ValueError) as error:
            raise self._connection_error(route, call, error) from None
        body = _json_object(response.data)
        if response.status != 200:
            retry_after = response.headers.get("Retry-After", "")
            raise _status_error(route, call, response.status, body, retry_after)
        return body

    def _connection_error(self, route: Route, call: str, error: Exception) -> Exception:
        host = urlsplit(route.client.configuration.host).netloc.rpartition("@")[2]
        if isinstance(error, ApiException):  # the package's wrapper for an SSLError
            return CallError(call, f"TLS with {host} failed: {brief(error.reason)}")
        if isinstance(error, exceptions.ProxyError):
            if "failed: 407" in str(error.original_error):  # http.client gives only this text
                reason = "407: the proxy wants a user and a password, or refuses those given"
                return CallError(call, f"{reason}; check HTTPS_PROXY or proxy-url", "407")
            reason = f"the proxy does not connect to {host}; check HTTPS_PROXY and NO_PROXY"
            return RetryableError("broken", reason)
        if isinstance(error, exceptions.NewConnectionError):
            return RetryableError("broken", f"cannot connect to {host}; {_NO_ROUTE}")
        if isinstance(error, exceptions.TimeoutError | TimeoutError):
            reason = f"no answer from {host} in {self._timeout:g} s; {_NO_ROUTE}"
            return RetryableError("silent", reason)
        return RetryableError("broken", f"the connection to {host} broke ({type(error).__name__})")


def _status_error(route: Route, call: str, status: int, body: Body, retry_after: str) -> Exception:
    reason = f"{status}: {brief(body.get('message') or 'no message')}"
    if status == 404 and body.get("reason") == "NotFound":  # a proxy's own 404 proves nothing
        return NotFoundError(call, reason, str(status))
    if status == 429:
        pause = float(retry_after) if retry_after.isdecimal() else 0
        reason = "429: still throttled after retries; raise --timeout"
        return RetryableError("throttled", reason, pause)
    if status >= 500:
        return RetryableError("broken", reason)
    if status == 401:
        reason = (
            f"401: the cluster does not accept {route.who}; "
            "it needs an access entry or an aws-auth entry"
        )
    elif status == 403:
        permission = KUBE_READS[call].permission
        reason = f"403: needs {permission}; `eks-auditor permissions` prints the RBAC"
    return CallError(call, reason, str(status))


def _json_object(content: bytes) -> Body:
    try:
        body = from_json(content)
    except ValueError:
        return {}
    if not isinstance(body, dict):
        return {}
    return body
