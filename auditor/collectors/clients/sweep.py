"""An account-wide list, read only as far as that is cheaper than to ask for each item by name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from auditor.collectors.clients.aws import AwsClient
from auditor.collectors.clients.errors import CallError

_LOOKUPS_A_PAGE = 8  # what one page is taken to cost, in reads by name


class Sweep:
    """Keeps the pages that it has read, so that a second `pick` goes on where the first ended."""

    def __init__(
        self, aws: AwsClient, call: str, keys: Callable[[Any], Iterable[str]], **params: Any
    ) -> None:
        self._keys = keys
        self._unread = aws.pages(call, **params)
        self._read: list[list[Any]] = []
        self._failure: CallError | None = None

    def begin(self, expected: int) -> None:
        """Read the first page ahead, if that many items will be wanted and are worth a page."""
        if _is_worth_a_list(expected):
            with suppress(CallError):  # `pick` raises it again
                next(self._pages(), None)

    def pick(self, wanted: set[str]) -> dict[str, Any]:
        """Return the wanted items that were met. Any other may still exist. Raises CallError."""
        found: dict[str, Any] = {}
        if not _is_worth_a_list(len(wanted)):
            return found
        may_waste = len(wanted) // 8  # the first pages may hold none of them
        for number, page in enumerate(self._pages(), 1):
            for item in page:
                found |= {key: item for key in self._keys(item) if key in wanted}
            if len(found) == len(wanted) or number * _LOOKUPS_A_PAGE > len(found) + may_waste:
                break
        return found

    def _pages(self) -> Iterator[list[Any]]:
        yield from self._read
        if self._failure:
            raise self._failure
        try:
            for page, _ in self._unread:
                self._read.append(page)
                yield page
        except CallError as error:
            self._failure = error
            raise


def _is_worth_a_list(wanted: int) -> bool:
    return wanted >= 2 * _LOOKUPS_A_PAGE
