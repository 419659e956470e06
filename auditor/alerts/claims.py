"""How runs that share a state post each change once.

Before it posts, a run writes a claim on those alerts into the state, and renews it until it is
done. A run that finds a claim on one of its alerts waits, and then decides afresh. A claim that
stands still is a dead run's, and is taken over. No clocks are compared.
"""

import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime

from auditor.alerts.decision import AlertDecision
from auditor.alerts.state import (
    Alerts,
    AlertState,
    Edits,
    UnusableStateError,
    dump_state,
    parse_state,
)
from auditor.alerts.stores import StateStore
from auditor.collectors.clients.parallel import alongside

RENEW_EVERY = 4.0
DEAD_AFTER = 15.0
LOOK_EVERY = 0.5


class PostingClaim:
    """One run's hold on the alerts that it posts. Its methods raise UnusableStateError."""

    def __init__(
        self,
        store: StateStore,
        channel: str | None,
        now: datetime,
        in_use: Collection[str | None] | None,
    ) -> None:
        self._store = store
        self._channel = channel
        self._now = now
        self._in_use = in_use  # the run's channels, or None if it does not know them
        self._run = secrets.token_hex(8)
        self._renewals = 0

    def take(self, decide: Callable[[AlertState], AlertDecision]) -> AlertDecision:
        """Decide on the state as it stands, and store the decision as not yet confirmed."""
        decision = AlertDecision()
        blocking: set[str] = set()
        dead: set[str] = set()

        def claim(content: bytes | None) -> bytes | None:
            nonlocal decision, blocking
            state = parse_state(content)
            decision = decide(state)
            blocking = self._claims_of_others(state, decision) - dead
            if blocking:
                return None
            edits = {**decision.silent, **self._claimed(decision.unconfirmed, self._mark())}
            state = state.edited(self._channel, edits, decision.clusters)
            if self._in_use is not None:
                state = state.without_abandoned(self._in_use, self._now)
            return dump_state(state)

        first_met: dict[str, float] = {}
        while True:
            self._store.update(claim)
            if not blocking:
                return decision
            time.sleep(LOOK_EVERY)
            for mark in blocking:
                if time.monotonic() - first_met.setdefault(mark, time.monotonic()) > DEAD_AFTER:
                    dead.add(mark)

    def kept_alive(self) -> AbstractContextManager[None]:
        """Renew the claim for as long as the body runs."""

        def renew(done: threading.Event) -> None:
            while not done.wait(RENEW_EVERY):
                self._renewals += 1
                with suppress(UnusableStateError):  # at worst, another run posts too
                    self._set_marks(self._mark(), {})

        return alongside(renew)

    def release(self, confirmed: Edits) -> None:
        """Give up the claim, and store what Slack has accepted."""
        self._set_marks(None, confirmed)

    def _set_marks(self, mark: str | None, edits: Edits) -> None:
        def change(content: bytes | None) -> bytes:
            state = parse_state(content)
            alerts = state.of_channel(self._channel).alerts
            held = {key: alert for key, alert in alerts.items() if self._is_own(alert.claim)}
            return dump_state(
                state.edited(self._channel, {**self._claimed(held, mark), **edits}, {})
            )

        self._store.update(change)

    def _claims_of_others(self, state: AlertState, decision: AlertDecision) -> set[str]:
        marks = set()
        for key, alert in state.of_channel(self._channel).alerts.items():
            is_edited = key in decision.silent or key in decision.unconfirmed
            if is_edited and alert.claim and not self._is_own(alert.claim):
                marks.add(alert.claim)
        return marks

    @staticmethod
    def _claimed(alerts: Alerts, mark: str | None) -> Edits:
        return {key: replace(alert, claim=mark) for key, alert in alerts.items()}

    def _mark(self) -> str:
        return f"{self._run}.{self._renewals}"

    def _is_own(self, mark: str | None) -> bool:
        return mark is not None and mark.startswith(self._run)
