"""The report's charts, as Plotly's JSON. Plotly reads tags in its text, so every name is escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from broadsheet.evaluation.feeds import DIVERSITIES
from broadsheet.evaluation.outcome import Result
from broadsheet.evaluation.plan import CUTOFFS
from broadsheet.metrics.bootstrap import Estimate

Chart = dict[str, Any]

COLOURS = (
    *("#17508c", "#d1495b", "#2a9d8f", "#e09f1f", "#7b4fa3", "#4aa3df", "#8c5a3c"),
    *("#e377c2", "#6a8d1f", "#f06c1d", "#222222", "#17becf", "#8a9199"),
)
_BLUE, _GREY, _RED = COLOURS[0], "#6b737b", "#b3402a"
_LABEL_ROOM = 1.35  # for the name of the rightmost point


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def plain(text: str) -> str:
    return escape(text, quote=False)


def chart(traces: list[Chart], x: Chart, y: Chart, height: int = 300) -> Chart | None:
    """None without a trace."""
    axis = {"automargin": True, "fixedrange": True, "zeroline": False, "gridcolor": "#ebe8e1"}
    layout = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#444"},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": False,
        "hovermode": "closest",
        "xaxis": axis | x,
        "yaxis": axis | y,
    }
    return {"data": traces, "layout": layout} if traces else None


def curves(results: Sequence[Result], key: str) -> Chart | None:
    """A line for each model through `key`@k."""
    traces = []
    for number, result in enumerate(results):
        if points := {k: found.mean for k in CUTOFFS if (found := result.estimates.get(f"{key}@{k}"))}:
            traces.append(
                {
                    "x": list(points),
                    "y": list(points.values()),
                    "mode": "lines",
                    "line": {
                        "color": colour(number),
                        "width": 2,
                        "dash": "solid" if result.manifest else "dot",
                    },
                    "hovertext": [f"{plain(result.name)}: {value:.3f} at {k}" for k, value in points.items()],
                    "hoverinfo": "text",
                }
            )
    return chart(traces, _titled("k") | {"dtick": 1, "showgrid": False}, {}, 230)


def against(results: Sequence[Result], x: tuple[str, str], y: tuple[str, str]) -> Chart | None:
    """A point for each model, with its intervals. An axis is a key and its title."""
    traces = [
        {
            "x": [across.mean],
            "y": [up.mean],
            "error_x": _whiskers(across, colour(number)),
            "error_y": _whiskers(up, colour(number)),
            "mode": "markers",
            "marker": {
                "color": colour(number),
                "size": 11,
                "symbol": "circle" if result.manifest else "diamond",
            },
            "hovertext": [f"{plain(result.name)}: {across.mean:.3f}, {up.mean:.3f}"],
            "hoverinfo": "text",
        }
        for number, result in enumerate(results)
        if (across := result.estimates.get(x[0])) and (up := result.estimates.get(y[0]))
    ]
    return chart(traces, _titled(x[1]), _titled(y[1]))


def trade_off(estimates: Mapping[str, Estimate]) -> Chart | None:
    """Hit rate against similarity for each setting of diversity."""
    if "page_ils" not in estimates:
        return None
    line: Chart = {
        "x": [estimates[f"page_ils/{diversity:g}"].mean for diversity in DIVERSITIES],
        "y": [estimates[f"page_hr@10/{diversity:g}"].mean for diversity in DIVERSITIES],
        "text": ["diversity 1" if diversity == 1 else "" for diversity in DIVERSITIES],
        "mode": "lines+markers+text",
        "textposition": "bottom left",
        "line": {"color": _BLUE},
    }
    marks: list[Chart] = [
        {
            "x": [estimates[f"{name}_ils"].mean],
            "y": [estimates[f"{name}_hr@10"].mean],
            "text": [label],
            "mode": "markers+text",
            "textposition": side,
            "textfont": {"color": ink},
            "marker": {"color": ink, "size": 12, "symbol": "circle-open", "line": {"width": 2}},
        }
        for name, label, ink, side in (
            ("page", "default page", _RED, "bottom right"),
            ("feed", "plain top ten", _GREY, "middle right"),
            ("neighbours", "nearest neighbours", _GREY, "middle left"),
        )
        if f"{name}_ils" in estimates
    ]
    traces: list[Chart] = [trace | {"hoverinfo": "x+y", "cliponaxis": False} for trace in (line, *marks)]
    across = [value for trace in traces for value in trace["x"]]
    room = {"range": [min(0, *across), _LABEL_ROOM * max(across)], "hoverformat": ".3f"}
    from_zero = {"rangemode": "tozero", "hoverformat": ".3f"}
    return chart(traces, _titled("ILS (lower is more varied)") | room, _titled("HR@10") | from_zero, 380)


def _titled(text: str) -> Chart:
    return {"title": {"text": text, "standoff": 8}}


def _whiskers(estimate: Estimate, ink: str) -> Chart:
    if estimate.low is None or estimate.high is None:
        return {"visible": False}
    above, below = estimate.high - estimate.mean, estimate.mean - estimate.low
    return {
        "symmetric": False,
        "array": [above],
        "arrayminus": [below],
        "color": ink,
        "thickness": 1,
        "width": 0,
    }
