"""Cost against accuracy with the Pareto front: pooled, and for each set."""

import math
from itertools import cycle
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from medbench_utils.figures.theme import GREY, INK
from medbench_utils.medagentsbench_paper.cells import ORDERS, in_order
from medbench_utils.medagentsbench_paper.costs import POOLED, cost_points, on_front
from medbench_utils.medagentsbench_paper.drawing import add_key, colours, panels
from medbench_utils.medagentsbench_paper.names import RECOMPUTED, SYSTEM, ZERO_SHOT, system_label

SHAPES = [
    *("circle", "square", "triangle-up", "triangle-down", "triangle-left", "triangle-right"),
    *("pentagon", "cross", "x", "bowtie", "hourglass"),
]
SYMBOLS = dict(zip(ORDERS["method"], SHAPES, strict=True))
OWN_SYMBOLS = ["star", "diamond", "hexagram", "star-square", "star-diamond", "diamond-wide"]
OWN_DASHES = ["dash", "dot", "dashdot", "longdash"]
FRONT = {"color": GREY, "width": 1.2, "shape": "hv"}
UNTIMED_SIZE = 9


def cost_chart(
    attempts: pd.DataFrame, *, per_set: bool = False, zero_shot: bool = False
) -> go.Figure | None:
    """v3 Figure 5, or with both options Figure 4. A run without a price is a level line."""
    points = cost_points(attempts, per_set=per_set)
    if zero_shot:
        points = points[points["method"].map(lambda name: name.startswith(ZERO_SHOT)).astype(bool)]
    if not (points["cost"] > 0).any():
        return None
    titles = [name for name in (POOLED, *ORDERS["set"]) if name in {*points["set"]}]
    figure, places = panels(
        titles,
        "Cost per question (USD, log scale)",
        "Accuracy (%)",
        height=240 if len(titles) > 1 else 520,
    )
    points = _styled(points)
    costs = points["cost"][points["cost"] > 0]
    span = [costs.min() / 2, costs.max() * 2]
    for title, rows in points.groupby("set"):
        _draw(figure, rows, span, places[title])
    _legend(figure, points)
    limits = [math.log10(each) for each in span]
    step = "D2" if limits[1] - limits[0] < 1.5 and len(titles) == 1 else 1
    return figure.update_xaxes(type="log", range=limits, dtick=step, exponentformat="power")


def _size(seconds: float) -> float:
    return UNTIMED_SIZE if math.isnan(seconds) else 4 + 6 * math.log10(1 + seconds)


def _styled(points: pd.DataFrame) -> pd.DataFrame:
    names = [system_label(*row) for row in points[[*SYSTEM, "flag"]].to_numpy()]
    points = points.assign(name=names, own=points["kind"] != RECOMPUTED)
    own = list(dict.fromkeys(points["name"][points["own"]]))
    symbols = points["name"].map(dict(zip(own, cycle(OWN_SYMBOLS))))
    return points.assign(
        colour=points["model"].map(colours(points["model"])),
        symbol=symbols.where(points["own"], points["method"].map(SYMBOLS)),
        dash=points["name"].map(dict(zip(own, cycle(OWN_DASHES)))),
    )


def _draw(figure: go.Figure, rows: pd.DataFrame, span: list[float], place: dict[str, int]) -> None:
    front = rows[on_front(rows)].sort_values("cost")
    plain: dict[str, Any] = {"showlegend": False, **place}
    steps = {"x": front["cost"].clip(lower=span[0]).tolist(), "y": front["accuracy"].tolist()}
    figure.add_scatter(**steps, mode="lines", line=FRONT, hoverinfo="skip", **plain)
    priced = rows[rows["cost"] > 0]
    figure.add_scatter(
        x=priced["cost"].tolist(),
        y=priced["accuracy"].tolist(),
        mode="markers",
        marker={
            "color": priced["colour"].tolist(),
            "symbol": [
                row.symbol + "-open" * math.isnan(row.seconds) for row in priced.itertuples()
            ],
            "size": [_size(seconds) for seconds in priced["seconds"]],
            "line": {"color": INK, "width": [1.2 if own else 0.3 for own in priced["own"]]},
            "opacity": 0.9,
        },
        text=priced["name"].tolist(),
        hovertemplate="%{text}<br>%{y:.1f}%, %{x:.2g} USD<extra></extra>",
        **plain,
    )
    for row in rows.drop(priced.index).itertuples():
        line = {"color": row.colour, "dash": _dash(row), "width": 1.5}
        level = {"x": span, "y": [row.accuracy] * 2, "text": row.name}
        figure.add_scatter(**level, mode="lines", line=line, hoverinfo="text+y", **plain)


def _dash(row: Any) -> str:
    return str(row.dash) if row.own else "solid"


def _legend(figure: go.Figure, points: pd.DataFrame) -> None:
    released = points[~points["own"] & (points["cost"] > 0)]
    for row in released.drop_duplicates("model").itertuples():
        add_key(figure, row.model, color=row.colour)
    methods = in_order(released[["method"]].drop_duplicates())["method"]
    for method in methods if len(methods) > 1 else ():
        add_key(figure, method, symbol=SYMBOLS[method])
    for seconds in (1, 10, 100):
        add_key(figure, f"{seconds} s per question", size=_size(seconds), color="#BBBBBB")
    if points["seconds"][points["cost"] > 0].isna().any():
        add_key(figure, "hollow: no time measured", symbol="circle-open")
    add_key(figure, "Pareto front", FRONT)
    for row in points[points["own"] & (points["cost"] > 0)].drop_duplicates("name").itertuples():
        add_key(figure, row.name, color=row.colour, symbol=row.symbol, size=12)
    for row in points[~(points["cost"] > 0)].drop_duplicates("name").itertuples():
        line = {"color": row.colour, "dash": _dash(row), "width": 1.5}
        add_key(figure, f"{row.name}: {'free' if row.cost == 0 else 'cost unknown'}", line)
