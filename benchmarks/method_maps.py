"""Maps of the light methods, file to file, beside reading and writing alone (CPU seconds)"""

import likelymap as lm
from benchmarks.inputs import layer_sets, simulated_layers, simulated_records
from benchmarks.measuring import copy_time, header, map_time, measured, row

METHODS = ("maxent", "weights", "belief", "bioclim")


def run(scratch):
    header(
        "Layers",
        "Method",
        "Python",
        "Reading and writing",
        "Ratio",
        "`predict`, with start-up and report",
    )
    packed = simulated_layers(scratch / "packed", "smooth", 3072, compress="deflate", predictor=3)
    for name, layers in [("smooth, deflate", lm.open_layers(packed)), *layer_sets(scratch, 3072)]:
        presences, floor = (
            simulated_records(layers, 3000)[0].nlargest(300, "response"),
            copy_time(layers, scratch),
        )
        for method in METHODS:
            model = lm.fit(presences, layers, method=method)
            model.save(scratch / "model", overwrite=True)
            ours = map_time(model, layers, scratch / "python")
            options = [
                "--outputs",
                "prediction",
                "--threads",
                1,
                "--overwrite",
                "-o",
                scratch / "command",
            ]
            command = measured("predict", scratch / "model", *layers.recipe["layers"], *options)[1]
            row(name, method, ours, floor, ours / floor, command)
