"""The speed benchmark's tables and chart."""

import re
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from facesift.worker.timings import STAGES

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
CHART = "performance.svg"
BEGIN, END = "<!-- speed: written by tests.benchmarks.speed -->", "<!-- end of speed -->"
HEADINGS = ["Video", "Faces", "Length", "facesift", "Plain", "Papers", "Limit"]
RATIOS = ["× Plain", "× Papers", "Of Limit"]
COLOURS = {"Papers": "#b8b8b8", "Plain": "#7a7a7a", "facesift": "#1464c8", "Limit": "#c9ddf5"}


def cells(row):
    speed, papers = row["ours"].speed, row["papers"]
    return [
        row["name"],
        row["faces"],
        f"{row['ours'].video_s:.0f} s",
        f"**{speed:.1f}**",
        f"{row['plain']:.2f}",
        f"{papers:.2f}" if papers else "",
        f"{row['limit']:.0f}",
        f"{speed / row['plain']:.1f}",
        f"{speed / papers:.0f}" if papers else "",
        f"{speed / row['limit']:.0%}",
    ]


def markdown(rows, start, machine):
    stages = [
        [row["name"], row["faces"], *(f"{row['ours'].stage_ms[stage]:.1f}" for stage in STAGES)]
        for row in _longest(rows)
    ]
    return "\n\n".join(
        [
            f"Measured on {machine}. Speeds are in video-hours per hour.",
            f"![Speed of facesift and the three yardsticks]({CHART})",
            _table([*HEADINGS, *RATIOS], map(cells, rows)),
            f"As a whole process with warm caches, `facesift scan` of five seconds of 720p takes "
            f"{start['ours']:.2f} s, and Plain takes {start['plain']:.2f} s: "
            f"a ratio of {start['ours'] / start['plain']:.2f}.",
            "Milliseconds in each stage for a second of video, summed over threads:",
            _table(["Video", "Faces", *STAGES], stages),
        ]
    )


def write(rows, text):
    section = re.compile(f"{BEGIN}.*{END}", re.DOTALL)
    page = section.sub(lambda _: f"{BEGIN}\n\n{text}\n\n{END}", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "facesift"}):
        chart(_longest(rows)).savefig(PAGE.with_name(CHART), metadata={"Date": None})


def chart(rows):
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(rows))
    for index, (label, colour) in enumerate(COLOURS.items()):
        speeds = [
            row["ours"].speed if label == "facesift" else row[label.lower()] or np.nan
            for row in rows
        ]
        bars = axes.bar(places + 0.21 * (index - 1.5), speeds, 0.2, label=label, color=colour)
        if label == "facesift":
            axes.bar_label(bars, fmt="%.0f", color=colour, weight="bold", fontsize=9)
    faces = {0: "no face", 1: "one face", 4: "four faces"}
    axes.set_xticks(places, [f"{row['name']}\n{faces[row['faces']]}" for row in rows], fontsize=9)
    axes.set(yscale="log", ylabel="Video-hours per hour")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    return figure


def _longest(rows):
    """Of each video's rows, which run from short to long, the last."""
    return list({(row["name"], row["faces"]): row for row in rows}.values())


def _table(headings, rows):
    lines = [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
