"""What a finding is."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Severity = Literal["fault", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("fault", "warning", "info")


@dataclass(frozen=True)
class Finding:
    """One statement about a study. `ranks` and `hosts` are those at fault, never bystanders."""

    kind: str
    text: str
    ranks: list[int] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    severity: Severity = "info"
    evidence: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        """The finding as an entry of `findings.json`."""
        return asdict(self)
