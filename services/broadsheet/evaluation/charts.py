"""The report's charts."""

from collections.abc import Mapping

import plotly.graph_objects as go

from broadsheet.evaluation.feeds import DIVERSITIES

_BLUE, _GREY, _RED = "#17508c", "#6b737b", "#b3402a"


def trade_off(metrics: Mapping[str, float]) -> str:
    """Hit rate against similarity for each setting of diversity, as HTML that holds its own script."""
    figure = go.Figure(
        layout={
            "template": "simple_white",
            "height": 420,
            "margin": {"l": 60, "r": 20, "t": 10, "b": 50},
            "showlegend": False,
            "xaxis": {"title": "Intra-list similarity (lower is more varied)", "rangemode": "tozero"},
            "yaxis": {"title": "HR@10", "rangemode": "tozero"},
        }
    )
    figure.add_scatter(
        x=[metrics[f"page_ils/{diversity:g}"] for diversity in DIVERSITIES],
        y=[metrics[f"page_hr@10/{diversity:g}"] for diversity in DIVERSITIES],
        text=[f"{diversity:g}" for diversity in DIVERSITIES],
        name="diversity",
        mode="lines+markers+text",
        textposition="top center",
        line={"color": _BLUE},
    )
    for name, label, colour, side in (
        ("page", "default page", _RED, "bottom right"),
        ("feed", "plain top ten", _GREY, "middle right"),
        ("neighbours", "nearest neighbours", _GREY, "middle left"),
    ):
        figure.add_scatter(
            x=[metrics[f"{name}_ils"]],
            y=[metrics[f"{name}_hr@10"]],
            text=[label],
            name=label,
            mode="markers+text",
            textposition=side,
            textfont={"color": colour},
            marker={"color": colour, "size": 12, "symbol": "circle-open", "line": {"width": 2}},
        )
    html: str = figure.to_html(full_html=False, div_id="trade-off", config={"displayModeBar": False})
    return html
