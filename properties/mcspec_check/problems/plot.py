"""The estimates of a run, drawn against their limit."""

import warnings
from pathlib import Path

from mcspec.control import Table
from mcspec.trajectory import Trajectory
from mcspec_check.errors import InputError
from mcspec_check.problems.printing import label
from mcspec_check.problems.running import Result, Run
from mcspec_check.text import decimal

FORMATS = ("png", "svg", "pdf")
POINTS = 150
PANELS = 8
# Matplotlib's own font has no Chinese, so any of these that is installed stands behind it.
FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Hiragino Sans GB", "SimHei")


class Plot:
    """Keeps the table at a fixed number of episodes, evenly spread on a log scale, and draws them."""

    def __init__(self, run: Run, name: Path) -> None:
        self._format = name.suffix.lower().lstrip(".")
        if self._format not in FORMATS:
            raise InputError(f"--plot needs a file that ends in .png, .svg or .pdf, not {name}")
        try:
            import matplotlib  # noqa: F401 - before the run, not after it
        except ImportError:
            raise InputError("--plot needs matplotlib: pip install matplotlib") from None
        self._run = run
        self._due = {round(run.episodes ** (i / POINTS)) for i in range(POINTS + 1)}
        self._tables: dict[int, Table] = {}

    def watch(self, episode: int, trajectory: Trajectory, Q: Table) -> None:
        if episode in self._due:
            self._tables[episode] = dict(Q)

    def save(self, path: Path, result: Result) -> None:
        from matplotlib import font_manager, rc_context

        fonts = [font for font in FONTS if font in font_manager.get_font_names()]
        as_text = rc_context({"text.parse_math": False, "font.family": [*fonts, "sans-serif"], "svg.fonttype": "none"})
        with as_text, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self._draw(path, result)

    def _draw(self, path: Path, result: Result) -> None:
        from matplotlib.figure import Figure

        run, limit = self._run, result.exact.get("limit", {})
        pairs = [(x, a) for x, row in result.learned.items() for a in row]
        most = set(sorted(pairs, key=lambda pair: -result.visits[pair[0]][pair[1]])[:PANELS])
        columns = min(2, len(most))
        rows = -(-len(most) // columns)
        figure = Figure(figsize=(8, 1.2 + 1.8 * rows), layout="constrained")
        for at, (x, a) in enumerate(filter(most.__contains__, pairs), start=1):
            axes = figure.add_subplot(rows, columns, at, xscale="log", xlim=(0.9, 1.1 * run.episodes))
            key = x, run.problem.actions(x).index(a)
            points = {episode: Q[key] for episode, Q in self._tables.items() if key in Q}
            axes.plot(list(points), list(map(float, points.values())), marker="o", markersize=2, label="learned Q")
            title = f"Q{label((x, a))[:40]} = {result.learned[x][a]:.4g}"
            if a in limit.get(x, {}):
                axes.axhline(float(limit[x][a]), color="C1", linestyle="--", label="limit under the final policy")
                title += f", limit {limit[x][a]:.4g}"
            axes.set_title(title, fontsize=10)
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter("")
            axes.set_xlabel("episodes" if at > len(most) - columns else "")
        which = f": the {len(most)} most visited of {len(pairs):,} pairs" * (len(most) < len(pairs))
        horizon = f", T = {run.horizon}" if run.horizon else ""
        figure.suptitle(f"{label(Path(run.problem.name).name)}{horizon}, ε = {decimal(run.epsilon)}{which}")
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        figure.savefig(path, format=self._format)
