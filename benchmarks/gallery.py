"""Draws the experiments of the thesis's third chapter, for the manual.

python benchmarks/gallery.py docs/clustering-gallery.png
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

sys.path.append(str(Path(__file__).parents[1] / "tests" / "analysis"))
import thesis_examples as data

from cbic_analysis import MSV, RRA, StructureFinder
from cbic_tools.points.drawing import draw_points

MOSTLY_LINE = partial(data.one_line, on_it=100, outliers=50)
MOSTLY_OUTLIERS = partial(data.one_line, on_it=30, outliers=70)
MIXED = ["point", "line"]
PANELS = [
    ("One line, β = 2", MOSTLY_LINE, RRA(beta=2, n_shapes=1)),
    ("One line, β = 1", MOSTLY_LINE, RRA(beta=1, n_shapes=1)),
    ("70% outliers, β = 1", MOSTLY_OUTLIERS, RRA(beta=1, n_shapes=1)),
    ("70% outliers, β = 0.1", MOSTLY_OUTLIERS, RRA(beta=0.1, n_shapes=1)),
    ("X, random start", data.cross, RRA(start="random")),
    ("S-curve, λ = 50", data.s_curve, RRA(lam=50)),
    ("S-curve, λ = 110, random start", data.s_curve, RRA(lam=110, start="random")),
    ("Lines in space, λ = 50", data.lines_in_space, RRA(lam=50)),
    ("Planes, λ = 50", data.planes, RRA("plane", lam=50)),
    ("Percent, ω = 1", data.percent, RRA(MIXED, omega=[1, 1])),
    ("Percent, ω = 4", data.percent, RRA(MIXED, omega=[1, 4])),
    ("Percent, ω = 15", data.percent, RRA(MIXED, omega=[1, 15])),
    ("Corrupted percent, ω = 4", data.corrupted_percent, RRA(MIXED, omega=[1, 4])),
    *(
        (f"Corrupted percent, MSV of {m}", data.corrupted_percent, MSV(m, lam=60))
        for m in (2, 3)
    ),
    ("Corrupted percent, StructureFinder", data.corrupted_percent, StructureFinder(MIXED)),
    *((f"Mixture, MSV of {m}", data.mixture, MSV(m, lam=60)) for m in (2, 3, 4)),
    ("Mixture, StructureFinder", data.mixture, StructureFinder([*MIXED, "plane"])),
]

if __name__ == "__main__":
    figure = Figure((15, 12), layout="constrained")
    for place, (title, example, estimator) in enumerate(PANELS, start=1):
        points, _ = example(np.random.default_rng(0))
        axes = figure.add_subplot(
            4, 5, place, projection="3d" if points.shape[1] == 3 else None
        )
        draw_points(axes, points, estimator.fit_predict(points), estimator.shapes_)
        axes.set_title(title, fontsize=11)
        axes.tick_params(labelbottom=False, labelleft=False, length=0)
    figure.savefig(sys.argv[1], dpi=75)
