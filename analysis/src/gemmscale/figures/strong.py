"""Strong scaling: one problem on more and more ranks."""

from gemmscale.figures import curves
from gemmscale.figures.axes import log_axis
from gemmscale.figures.chart import Chart, Drawing, panels
from gemmscale.figures.selection import Sheet, select
from gemmscale.study import Study


def strong_scaling(study: Study, x: str) -> Drawing:
    """Time, speed-up and efficiency."""
    points = study.points[study.points["scaling"] == "strong"]
    sheets, omissions = select(points, x, "strong-scaling")
    return Drawing([_chart(sheet) for sheet in sheets], omissions)


def _chart(sheet: Sheet) -> Chart:
    figure, (time, speedup, efficiency) = panels(3)
    points = sheet.points
    ideal_speedup = points["ranks"] / points["baseline_ranks"]

    factor, unit = (1, "s") if points["time_s"].max() >= 1 else (1e3, "ms")
    curves.draw_series(time, sheet, "time_s", factor)
    curves.draw_ideal(time, sheet, points["baseline_time_s"] * factor / ideal_speedup)
    log_axis(time, f"Time per iteration ({unit})")

    curves.draw_series(speedup, sheet, "speedup")
    curves.draw_ideal(speedup, sheet, ideal_speedup)
    log_axis(speedup, "Speed-up over the baseline")

    curves.draw_efficiency(efficiency, sheet)
    return curves.caption(figure, sheet, "Strong scaling", "rate in proportion to the ranks")
