"""100,000 records and 30 layers of 4 million cells, with defaults, on all cores"""

import likelymap as lm
from benchmarks.inputs import simulated_layers, simulated_records
from benchmarks.measuring import header, measured, row


def run(scratch):
    header("Task", "Wall seconds", "CPU seconds", "Peak MB")
    folder = simulated_layers(scratch / "layers", "smooth", 2000, 30)
    records, _ = simulated_records(lm.open_layers(folder), 300_000)
    records[:100_000].assign(found=lambda table: table["response"] > 0.5).to_csv(
        scratch / "all.csv"
    )
    records.nlargest(100_000, "response").to_csv(scratch / "presences.csv")
    for task, (name, *options) in {
        "quantity": ["all.csv", "--response", "response"],
        "presence-absence": ["all.csv", "--response", "found"],
        "presence-only": ["presences.csv"],
    }.items():
        row(task, *measured("run", scratch / name, folder, *options, "-o", scratch / task))
