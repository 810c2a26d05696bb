import re
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import boutline
from boutline.data.benchmarks.simulated import simulate
from boutline.data.labels import find_bouts

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
BLOCKS = re.compile(r"(?:(?:under `(\w+)` in )?`(\S+/\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def write_mice(folder):
    for part in ("features", "annotations"):
        (folder / part).mkdir(parents=True)
    for mouse in simulate([200] * 6, width=6, classes=3, noise=0.5):
        np.save(folder / f"features/{mouse.name}.npy", mouse.features)
        bouts = find_bouts(mouse.labels)
        names = np.array(["rest", "groom", "rear"])[bouts.labels]
        table = pd.DataFrame(
            {"start_s": bouts.starts / 10, "end_s": bouts.ends / 10, "label": names}
        )
        table.to_csv(folder / f"annotations/{mouse.name}.csv", index=False)


def test_the_pages_method_predictor_and_backbone_train_load_and_reach_a_table(checkout, tiny):
    write_mice(mice := checkout.root / "data/mice")
    checkout.env["PYTHONPATH"] = str(checkout.root / "src")
    tiny |= {"benchmarks": [], "behaviour_fractions": [100], "only": None, "variants": {}}
    tiny["settings"]["supervised"]["epochs"] = tiny["settings"]["classify"]["epochs"] = 25
    for registry, file, kind, block in BLOCKS.findall(PAGE):
        if kind == "sh":
            for line in block.splitlines():
                checkout.run(*line.split())
        elif registry:
            text = (checkout.root / file).read_text(encoding="utf-8")
            opening = re.search(rf"^{registry}\b[^{{]*{{\n", text, re.MULTILINE)[0]
            checkout.edit(file, opening, opening + block)
        elif file:
            (checkout.root / file).write_text(block, encoding="utf-8")
        else:
            for key, value in yaml.safe_load(block).items():
                tiny[key] = tiny[key] | value if isinstance(value, dict) else value
            checkout.configure(tiny)

    for name in ("smoothed", "centroids"):  # chance is a third
        assert boutline.score(mice, checkout.root / f"{name}-labels").metrics["accuracy"] > 80
    table = pd.read_csv(checkout.root / "results/tiny/tables/methods.csv")
    assert table["Method"].tolist() == ["Smoothed labels", "Nearest mean", "Shallow SMC-NCA"]
    assert set(table["Dataset"]) == {"Mice"} and table["Acc"].min() > 45
