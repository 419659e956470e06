"""What the engine asks of the things that checks look at."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from typing import Protocol

from auditor.core.findings import Place
from auditor.core.snapshot import ClusterSnapshot, reads_in

INTENT = "intent"
SECTIONS = (*(section.name for section in fields(ClusterSnapshot)), INTENT)
"""What a check can declare that it reads: a field of ClusterSnapshot, or the intent."""


class Subject(Protocol):
    """Whatever a check looks at: a group, a template, a cluster's access, a plan."""

    @property
    def place(self) -> Place: ...

    @property
    def resource(self) -> str | None:
        """The one resource that it stands for, if there is one."""


class LiveSubject(ABC):
    """A subject that rests on reads, any of which may have failed or been skipped."""

    @abstractmethod
    def has_read(self, section: str) -> bool:
        """Return whether all is known that this section holds about the subject."""

    @property
    def scope(self) -> Sequence[str]:
        """Globs of the resources that it stands for, if those are several."""
        return ()

    @property
    def sensitive(self) -> bool:
        """Whether Terraform marks a part of its user data, so that no line may be shown."""
        return False


def was_read(snapshot: ClusterSnapshot, section: str) -> bool:
    """Return whether every read in this section of the snapshot was answered."""
    return all(read.known for read in reads_in(getattr(snapshot, section)))
