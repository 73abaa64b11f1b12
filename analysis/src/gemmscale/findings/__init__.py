"""What the results say, in sentences, each with its evidence."""

from gemmscale.findings.finding import Finding
from gemmscale.study import Study

__all__ = ["Finding", "find"]


def find(study: Study) -> list[Finding]:
    """The study's findings, the gravest first."""
    wrong = int((study.summary["status"] == "wrong").sum())
    text = f"{wrong} of {len(study.summary)} cases gave a wrong result."
    return [Finding("wrong-result", text, severity="fault")] if wrong else []
