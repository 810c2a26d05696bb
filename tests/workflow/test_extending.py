import re
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from boutline.data.benchmarks.simulated import simulate
from boutline.data.labels import find_bouts

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")


def write_mice(folder):
    for part in ("features", "annotations"):
        (folder / part).mkdir(parents=True)
    for mouse in simulate([200] * 6, width=6, classes=3, noise=0.5):
        np.save(folder / f"features/{mouse.name}.npy", mouse.features)
        bouts = find_bouts(mouse.labels)
        names = np.array(["rest", "groom", "rear"])[mouse.labels[bouts.starts]]
        table = pd.DataFrame(
            {"start_s": bouts.starts / 10, "end_s": bouts.ends / 10, "label": names}
        )
        table.to_csv(folder / f"annotations/{mouse.name}.csv", index=False)


def test_following_the_page_puts_a_new_method_and_dataset_in_a_table(checkout, tiny):
    write_mice(checkout.root / "data/mice")
    tiny |= {"benchmarks": [], "behaviour_fractions": [100], "only": None, "variants": {}}
    tiny["settings"]["supervised"]["epochs"] = 25
    for file, kind, block in re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if kind == "sh":
            checkout.run(*block.split())
        elif file and "/" in file:
            (checkout.root / file).write_text(block)
        else:
            for key, value in yaml.safe_load(block).items():
                tiny[key] = tiny[key] | value if isinstance(value, dict) else value
            checkout.configure(tiny)

    table = (checkout.root / "results/tiny/tables/methods.md").read_text(encoding="utf-8")
    assert "Mice" in table
    (row,) = (line for line in table.splitlines() if line.count("Smoothed labels") and "±" in line)
    assert float(re.findall(r"([\d.]+) ±", row)[-1]) > 45  # accuracy, where chance is a third
