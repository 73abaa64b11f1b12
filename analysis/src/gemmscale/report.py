"""The report's folder: the page, the summary and the figures' files."""

import base64
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gemmscale import labels, tables
from gemmscale.csvfile import write_csv
from gemmscale.figures import FIGURES, FigureSpec
from gemmscale.figures.chart import FORMATS, Chart, encode, house_style
from gemmscale.messages import InputError
from gemmscale.study import Study
from gemmscale.version import VERSION


@dataclass(frozen=True)
class _Picture:
    stem: str
    chart: Chart
    contents: dict[str, bytes]  # by format

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.contents["svg"]).decode()


@dataclass(frozen=True)
class _Section:
    heading: str
    pictures: list[_Picture]
    omissions: list[str]


def write_report(study: Study, folder: Path, x: str = "ranks") -> Path:
    """Write the report and return the page's path. Only files with our names are replaced."""
    figures = folder / "figures"
    try:
        figures.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot make {figures}: {error.strerror}; choose another -o") from error

    sections = [_section(spec, study, x) for spec in FIGURES]
    html = _page(study, sections)

    for stem in (stem for spec in FIGURES for stem in spec.stems):
        for suffix in FORMATS:
            (figures / f"{stem}.{suffix}").unlink(missing_ok=True)
    for picture in (picture for section in sections for picture in section.pictures):
        for suffix, contents in picture.contents.items():
            (figures / f"{picture.stem}.{suffix}").write_bytes(contents)
    with (folder / "summary.csv").open("w", encoding="utf-8", newline="") as stream:
        write_csv(study.summary, stream)
    page = folder / "index.html"
    page.write_text(html, encoding="utf-8")
    return page


def _section(spec: FigureSpec, study: Study, x: str) -> _Section:
    with house_style():
        drawing = spec.draw(study, x)
        pictures = [
            _Picture(spec.stems[part], chart, {suffix: encode(chart, suffix) for suffix in FORMATS})
            for part, chart in enumerate(drawing.charts)
        ]
    return _Section(spec.heading, pictures, drawing.omissions)


def _page(study: Study, sections: list[_Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gemmscale"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        cases=labels.count(len(study.summary), "case"),
        files=labels.count(len(study.results.files), "file"),
        notices=tables.notices(study),
        sections=sections,
        tables=tables.tables(study),
        version=VERSION,
    )
