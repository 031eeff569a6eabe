"""Draws throughput against n, as SVG."""

import math
from html import escape

WIDTH, HEIGHT = 820, 420
LEFT, RIGHT, TOP, BOTTOM = 60, 600, 50, 370
COLOURS = ["#0b62a4", "#c8500a", "#2b7d3b", "#7a3fa0"]

Curve = dict[float, float]  # from log2(n) to 10^9 keys a second


def tick_step(greatest: float) -> float:
    """A round step that reaches the greatest value in at most six."""
    unit = 10.0 ** math.floor(math.log10(greatest / 6))
    return next(unit * m for m in (1, 2, 5, 10) if 6 * unit * m >= greatest)


def label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'


def polyline(points: list[tuple[float, float]], style: str) -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" {style}/>'


def draw(title: str, curves: dict[str, dict[str, Curve]]) -> str:
    """The curves are by work, then by library."""
    points = [point for workload in curves.values() for curve in workload.values() for point in curve.items()]
    if len({x for x, _ in points}) < 2:
        raise ValueError("a chart needs a sort at two sizes or more")
    least, most, greatest = min(points)[0], max(points)[0], max(y for _, y in points)
    step = tick_step(greatest)
    ticks = math.ceil(greatest / step)

    def x_of(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - least) / (most - least)

    def y_of(rate: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * rate / (ticks * step)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">',
        "<style>text { font: 13px sans-serif }</style>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        label(LEFT, 20, escape(title), "start"),
        label(LEFT, TOP - 10, "billion keys a second", "start"),
        label((LEFT + RIGHT) / 2, HEIGHT - 8, "keys"),
    ]
    for rate in (tick * step for tick in range(ticks + 1)):
        parts.append(polyline([(LEFT, y_of(rate)), (RIGHT, y_of(rate))], 'stroke="#ddd"'))
        parts.append(label(LEFT - 6, y_of(rate) + 4, f"{rate:g}", "end"))
    for power in range(math.ceil(least), math.floor(most) + 1, 2):
        parts.append(label(x_of(power), BOTTOM + 22, f'2<tspan dy="-6" font-size="10">{power}</tspan>'))
    legend = TOP
    for index, (workload, libraries) in enumerate(curves.items()):
        for library, curve in libraries.items():
            style = f'stroke="{COLOURS[index % len(COLOURS)]}" stroke-width="2"'
            style += ' stroke-dasharray="5 4"' if library == "CUB" else ""
            parts.append(polyline([(x_of(x), y_of(y)) for x, y in sorted(curve.items())], style))
            parts.append(polyline([(RIGHT + 12, legend), (RIGHT + 36, legend)], style))
            parts.append(label(RIGHT + 42, legend + 4, escape(f"{library} {workload}"), "start"))
            legend += 20
    return "\n".join([*parts, "</svg>\n"])
