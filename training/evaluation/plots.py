"""ROC curves and t-SNE maps, as picture files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import auc, roc_curve

from facesift.training.evaluation.metrics import Values
from facesift.training.evaluation.report import MODEL, Scored, slices
from facesift.training.prepared import REAL, Track

TSNE_POINTS = 2000


def _legend(axes: Axes) -> None:
    """Names come from the user's data, so they are not read as formulas."""
    if labels := [str(artist.get_label()) for artist in (*axes.lines, *axes.collections)]:
        legend = axes.legend([*axes.lines, *axes.collections], labels, fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)


def plot_roc(videos: Sequence[Scored], path: Path) -> None:
    """A curve for each set: of videos, and of frames where there are any."""
    videos = [video for video in videos if video.scores]
    levels = ["Videos", "Frames"] if any(v.frames is not None for v in videos) else ["Videos"]
    figure = Figure((5 * len(levels), 5), layout="constrained")
    for level, axes in zip(levels, figure.subplots(1, len(levels), squeeze=False)[0], strict=True):
        for name, method, own in slices(videos):
            if method is None and len({video.label for video in own}) == 2:
                scores = [
                    v.frames if level == "Frames" and v.frames is not None else [v.scores[MODEL]]
                    for v in own
                ]
                labels = np.repeat([video.label for video in own], [len(each) for each in scores])
                false, true, _ = roc_curve(labels, np.concatenate(scores))
                axes.plot(false, true, label=f"{name or 'all'} (AUC {auc(false, true):.3f})")
        _legend(axes)
        axes.axline((0, 0), (1, 1), color="grey", linestyle=":")
        axes.set(title=level, xlabel="False detection rate", ylabel="True detection rate")
    figure.savefig(path, dpi=130)


def plot_tsne(features: Values, tracks: Sequence[Track], path: Path) -> None:
    """A point for each track, coloured by its method of forgery."""
    points = TSNE(perplexity=min(30, (len(tracks) - 1) / 3), random_state=0).fit_transform(features)
    kinds = np.array(["real" if t.label == REAL else t.method or "fake" for t in tracks])
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    for kind in sorted(set(kinds)):
        style = {"color": "black", "marker": "+"} if kind == "real" else {}
        x, y = points[kinds == kind].T
        axes.scatter(x, y, s=16, label=kind, **style)  # type: ignore[arg-type]
    _legend(axes)
    axes.set(title="t-SNE of the representations", xticks=[], yticks=[])
    figure.savefig(path, dpi=130)
