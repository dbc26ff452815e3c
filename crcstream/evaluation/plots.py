"""Charts of results: the ROC, and accuracy against occlusion, corruption and dimension."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from crcstream.errors import InputError
from crcstream.evaluation.experiment import Result

Curves = Mapping[str, Mapping[float, float]]
"""Legend entry -> x -> a rate from 0 to 1."""

_RANK1 = "Rank-1 (%)"


def save_plots(results: Sequence[Result], folder: Path) -> list[Path]:
    """Draw each chart that the results have a curve for, and return the files."""
    charts: dict[str, dict[str, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        label = f"{result.method}, {result.features} {result.dimensions}"
        for kind in ("occlusion", "corruption"):
            if result.damage in (kind, "none"):
                charts[kind][label][100 * result.damage_share] = result.rank1
        if result.damage == "none":
            charts["dimension"][f"{result.method}, {result.features}"][result.dimensions] = result.rank1
            charts["roc"][label] = {100 * rate: named for rate, named in result.roc.items() if rate}
    axes = {
        "roc": ("Strangers named (%)", "Known faces rightly named (%)"),
        "occlusion": ("Area hidden by a block (%)", _RANK1),
        "corruption": ("Pixels replaced by noise (%)", _RANK1),
        "dimension": ("Dimensions", _RANK1),
    }
    files = []
    for name, labels in axes.items():
        if curves := {label: curve for label, curve in charts[name].items() if len(curve) > 1}:
            files.append(draw(curves, *labels, folder / f"{name}.png", logarithmic=name == "roc"))
    return files


def draw(curves: Curves, x_label: str, y_label: str, file: Path, *, logarithmic: bool = False) -> Path:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for number, (label, curve) in enumerate(curves.items()):
        xs = sorted(curve)
        # The colours repeat after ten lines.
        axes.plot(
            xs, [100 * curve[x] for x in xs], marker="osv^D"[number // 10 % 5], markersize=4, label=label
        )
    axes.set(xlabel=x_label, ylabel=y_label, xscale="log" if logarithmic else "linear")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize="small")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, dpi=120)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    return file
