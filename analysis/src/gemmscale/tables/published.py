"""Rates as shares of the data sheet's and of published ones."""

from collections.abc import Sequence

from gemmscale.findings.published import shown
from gemmscale.io.columns import Record
from gemmscale.io.machine_files import KnownMachine
from gemmscale.model import labels, link_cases, names, published, scaling, units
from gemmscale.model.published import Rating, Reference
from gemmscale.model.study import Study
from gemmscale.tables.table import Column, Table, band, build, formatted, sentences, words

SHARE_FIELDS = ("data_sheet_share", "published_share")
SHARES = (
    formatted("Of data sheet", "data_sheet_share", ".0%"),
    formatted("Of published", "published_share", ".0%"),
)
_FIELDS = (
    *("system", "device_name", "machine", "subject", "size", "unit", "rate", "data_sheet"),
    *("published", *SHARE_FIELDS, "source", "remarks", "file", "case"),
)


def table(study: Study) -> Table:
    """The most telling rate of each GEMM type, of the memory, and of each operation on links."""
    lines = [_line(one) for one in study.ratings.telling]
    columns = (
        band("Hardware", "hardware"),
        words("Rate of", "subject"),
        words("Size", "size_text"),
        Column("Measured", lambda line: _shown(line, "rate")),
        Column("Data sheet", lambda line: _shown(line, "data_sheet")),
        SHARES[0],
        Column("Published", lambda line: _shown(line, "published")),
        SHARES[1],
        words("Source", "source"),
        words("Remarks", "remarks"),
    )
    of_links = any(line["kind"] == "links" for line in lines)
    caption = sentences(
        "A GEMM or a copy is that of one GPU alone. A line has a launch's best rate, and of "
        "several launches the lowest",
        "A link's rate is the bus bandwidth at the largest size. An all-reduce can pass the data "
        "sheet's, since switches and trees shorten its path" * of_links,
        f"Far below is under {published.FAR_BELOW:.0%} of the published rate, or without one under "
        f"{published.FAR_BELOW_DATA_SHEET:.0%} of the data sheet's",
        "The machine's file gives each source in full",
    )
    return build("published", "Rates against published figures", caption, lines, columns, _FIELDS)


def _shown(line: Record, field: str) -> str | None:
    return line[field] and shown(line["rating"], line[field])


def _line(rating: Rating) -> Record:
    row, reference = rating.row, rating.reference
    system = row["system"] and f"system {names.of(row, 'system')}"
    link = row["kind"] == "links"
    remarks = (
        "far below" if rating.is_far_below else rating.unjudged,
        f"imported from {link_cases.log(row) or 'a log'}" * (row["mode"] == scaling.IMPORTED),
        f"transport {row['transport']}" * (link and row["transport"] != "nccl"),
        f"over {names.of(row, 'interconnect')}" * (link and row["interconnect"] != "default"),
    )
    sides = labels.extents(",".join(f"{name}={row[name] or row['n']}" for name in "mnk"))
    shared_out = f" on {row['grid']}" * (row["kind"] == "gemm" and row["ranks"] > 1)
    return row | {
        "rating": rating,
        "hardware": labels.join([system, row["device_name"], f"against {reference.machine}"]),
        "machine": reference.machine,
        "subject": rating.subject,
        "size": rating.size,
        "size_text": sides.replace(",", ", ") + shared_out
        if rating.is_gemm
        else units.show("bytes", rating.size),
        "unit": "flop/s" if rating.is_gemm else "B/s",
        "rate": rating.rate,
        "data_sheet": reference.data_sheet,
        "published": reference.published,
        "data_sheet_share": rating.data_sheet_share,
        "published_share": rating.published_share,
        "source": reference.source,
        "remarks": "; ".join(filter(None, remarks)),
        "warnings": rating.is_far_below or row["warnings"],
    }


def add_link_shares(lines: Sequence[Record], study: Study) -> str | None:
    """Give lines of `links` their SHARE_FIELDS, and return a sentence on them if any has one."""
    rated = {(one.row["file"], one.row["case"]): one for one in study.ratings.every}
    machines = {}
    for line in lines:
        rating = rated.get((line["file"], line["case"]))
        line |= {field: rating and getattr(rating, field) for field in SHARE_FIELDS}
        if rating:
            machines[rating.reference.machine] = True
    said = f"The shares are of the links of {' or '.join(machines)}, and of a like run on them"
    return said if machines else None


def add_product_shares(lines: Sequence[Record], stated: KnownMachine | None) -> str | None:
    """Give scaling points their SHARE_FIELDS, and return a sentence on them if any has one."""
    used: dict[Reference, str] = {}
    for line in lines:
        line |= dict.fromkeys(SHARE_FIELDS)
        if reference := published.gemm_reference(line, stated):
            rating = Rating(line, "GEMM", line["tflops"] * 1e12 / line["ranks"], reference, 0)
            line |= {field: getattr(rating, field) for field in SHARE_FIELDS}
            used[reference] = line["type"]
    if not used:
        return None
    figures = "; ".join(f"{_figures(one)} in {element}" for one, element in used.items())
    return (
        "The shares are the rate per GPU over the data sheet's dense peak, and over a published "
        f"large GEMM on one GPU: {figures}"
    )


def _figures(reference: Reference) -> str:
    known = filter(None, (reference.data_sheet, reference.published))
    return " and ".join(labels.significant(rate / 1e12) for rate in known) + " TFLOP/s"
