"""The one place from which AWS requests are sent: allow-listed, retried, paged and trimmed."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from botocore import exceptions, xform_name

from auditor.collectors.clients.endpoint import Deadline, Endpoint
from auditor.collectors.clients.errors import CallError, NotFoundError, RetryableError, brief
from auditor.collectors.clients.parallel import each, within
from auditor.collectors.clients.trim import trim
from auditor.collectors.reads import AWS_READS

# Stands for the error code of a denial that names no principal and no action. That is how a region
# refuses what it does not offer.
UNNAMED_DENIAL = "UnnamedDenial"

_THROTTLED = re.compile(r"Throttl|TooManyRequests|RequestLimitExceeded|SlowDown")
_DENIED = re.compile(r"AccessDenied|UnauthorizedOperation")
_EXPIRED = re.compile(r"ExpiredToken|RequestExpired")
_INVALID = re.compile(r"InvalidClientTokenId|UnrecognizedClient|AuthFailure|InvalidAccessKeyId")
_SIGNATURE = re.compile(r"SignatureDoesNotMatch|InvalidSignature")
_DENIED_ACTION = re.compile(r"to perform:? ([a-z0-9-]+:[A-Z]\w+)")
_PRINCIPAL_OR_ACTION = re.compile(r"\barn:|\b[a-z0-9-]+:[A-Z]|\bpolicy\b")
_TIMEOUTS = (TimeoutError, exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError)
_BROKEN = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)


class AwsClient:
    """One identity's view of one region. Each method raises CallError."""

    def __init__(self, connect: Callable[[str], Any], deadline: Deadline) -> None:
        self._connect = connect
        self._timeout = deadline.timeout
        self._endpoints = {call.partition(":")[0]: Endpoint(deadline) for call in AWS_READS}

    def get(self, call: str, **params: Any) -> Any:
        """Return the answer of a call that has no pages."""
        result = AWS_READS[call].result
        reply = self._send(call, params)
        if result is None:
            return reply
        return trim(call, reply[result])

    def pages(self, call: str, **params: Any) -> Iterator[tuple[list[Any], bool]]:
        """Yield each page's items, and whether it is the last. A page may be short, or empty."""
        read = AWS_READS[call]
        assert read.paging and read.result
        if read.paging.size:
            params[read.paging.size] = read.paging.most
        tokens = set()
        while True:
            reply = self._send(call, params)
            token = reply.get(read.paging.token)
            yield trim(call, reply[read.result]), not token
            if not token:
                return
            if token in tokens:
                raise CallError(call, "the list never ends: the same page came twice")
            tokens.add(token)
            params[read.paging.token] = token

    def items(self, call: str, **params: Any) -> list[Any]:
        """Return the items of all pages."""
        return [item for page, _ in self.pages(call, **params) for item in page]

    def short_list(self, call: str, most_pages: int) -> list[Any] | None:
        """Return all items, or None if they fill more pages than that."""
        items = []
        for number, (page, last) in enumerate(self.pages(call), 1):
            if not last and number >= most_pages:
                return None
            items += page
        return items

    def batched(
        self,
        call: str,
        values: Iterable[str],
        most: int,
        params: Callable[[list[str]], dict[str, Any]],
    ) -> list[Any]:
        """Return the items for many names or filter values, of which a request takes `most`."""
        ordered = sorted(set(values))
        batches = [ordered[start : start + most] for start in range(0, len(ordered), most)]
        answers = each(lambda batch: self.items(call, **params(batch)), batches)
        return [item for answer in answers for item in answer]

    def _send(self, call: str, params: dict[str, Any]) -> Any:
        result = AWS_READS[call].result  # a KeyError here is the table refusing the call
        endpoint = self._endpoints[call.partition(":")[0]]
        reply = endpoint.send(call, partial(self._request, call, params))
        if result and result not in reply:
            reason = f"the reply has no `{result}`; is a proxy answering in place of AWS?"
            raise CallError(call, reason)
        return reply

    def _request(self, call: str, params: dict[str, Any]) -> Any:
        service, _, operation = call.partition(":")
        try:
            client = self._connect(service)
            return within(self._timeout, partial(_invoke, client, operation, params))
        except CallError:  # the role could not be assumed again
            raise
        except exceptions.ClientError as error:
            raise _service_error(call, error.response) from None
        except _TIMEOUTS:
            raise RetryableError("silent", f"no answer in {self._timeout:g} s") from None
        except _BROKEN as error:
            raise RetryableError("broken", brief(error)) from None
        except Exception as error:  # botocore's parsers and credential providers raise many kinds
            raise CallError(call, brief(error)) from None


def _invoke(client: Any, operation: str, params: dict[str, Any]) -> Any:
    takes = client.meta.service_model.operation_model(operation).input_shape.members
    if "IncludeManagedResources" in takes:  # or EC2 may hide what EKS made
        params = params | {"IncludeManagedResources": True}
    reply = getattr(client, xform_name(operation))(**params)
    if "Body" in reply:
        reply["Body"] = reply["Body"].read()
    return reply


def _service_error(call: str, response: dict[str, Any]) -> Exception:
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    error = response.get("Error", {})
    code = str(error.get("Code") or status)
    message = brief(error.get("Message") or "no message")
    if code in AWS_READS[call].absent:
        return NotFoundError(call, f"{code}: {message}", code)
    if status == 429 or _THROTTLED.search(code):
        advice = "still throttled after retries; raise --timeout, or spread the runs out"
        return RetryableError("throttled", f"{code}: {advice}")
    if status >= 500:
        return RetryableError("broken", f"{code} (HTTP {status}): {message}")
    reason = f"{code}: {_explained(call, code, message)}"
    if _DENIED.search(code) and error.get("Message") and not _PRINCIPAL_OR_ACTION.search(message):
        code = UNNAMED_DENIAL
    return CallError(call, reason, code)


def _explained(call: str, code: str, message: str) -> str:
    if _EXPIRED.search(code) or "token included in the request is expired" in message:
        return "the AWS credentials have expired; renew them, or use a profile that refreshes"
    if _INVALID.search(code):
        return "AWS does not accept the credentials, or the region is not enabled for the account"
    if _SIGNATURE.search(code):  # AWS's own message quotes the session token
        return "AWS does not accept the request's signature; check the secret key and the clock"
    if _DENIED.search(code):
        action = call
        if named := _DENIED_ACTION.search(message):
            action = named[1]
        return f"needs the IAM permission {action} ({message})"
    return message
