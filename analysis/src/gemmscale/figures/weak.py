"""Weak scaling: a problem that grows with the ranks."""

from gemmscale import labels
from gemmscale.figures import curves
from gemmscale.figures.axes import zero_axis
from gemmscale.figures.chart import Chart, Drawing, panels
from gemmscale.figures.selection import Sheet, select
from gemmscale.study import Study


def weak_scaling(study: Study, x: str) -> Drawing:
    """Rate per rank and efficiency. Not time: at constant memory, a rank's work grows."""
    points = study.points[study.points["scaling"].isin(["weak", "weak-work"])]
    sheets, omissions = select(points, x, "weak-scaling")
    return Drawing([_chart(sheet) for sheet in sheets], omissions)


def _chart(sheet: Sheet) -> Chart:
    figure, (rate, efficiency) = panels(2)
    points = sheet.points

    factor, unit = labels.rate_unit(points["tflops_per_rank"].max())
    curves.draw_series(rate, sheet, "tflops_per_rank", factor)
    curves.draw_ideal(rate, sheet, points["baseline_tflops"] / points["baseline_ranks"] * factor)
    zero_axis(rate, f"Rate per rank ({unit})")

    curves.draw_efficiency(efficiency, sheet)
    return curves.caption(figure, sheet, "Weak scaling", "the baseline's rate per rank")
