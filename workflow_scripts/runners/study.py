"""Labelling a large study in shards, and then gathering them and writing the report.

A shard predicts into a folder of its own, and ends by writing a marker. The markers' names change
with the model and with any file of the study. A shard that runs again skips what it has.
"""

from pathlib import Path

import boutline
from boutline.core.errors import InputError
from boutline.core.files import write_json
from boutline.core.model_folder import read_card
from boutline.core.track_folders import track_folders
from workflow_scripts.engine.config import Config, Study
from workflow_scripts.engine.keys import digest


def reads_video(study: Study) -> bool:
    return any(card["recipe"].get("video") for card in _cards(study))


def markers(config: Config) -> list[str]:
    study = config.study
    assert study
    from boutline.data.recipe import Recipe

    card = _cards(study)[0]
    recipe, track = Recipe.parse(card["recipe"]), card.get("track") or None
    files = boutline.open_dataset(study.dataset, recipe, fps=study.fps, track=track).files()
    key = digest(study.fps, [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
    folder = _work(config) / key
    return [(folder / f"{i}.json").as_posix() for i in range(study.shards)]


def predict_shard(config: Config, marker: str) -> None:
    """A recording that fails is tried once more, and reported, when the shards are gathered."""
    study = config.study
    assert study
    number = int(Path(marker).stem)
    folder, shard = _work(config) / str(number), (number, study.shards)
    outcome = boutline.predict(study.model, study.dataset, folder, fps=study.fps, shard=shard)
    write_json(Path(marker), {"failed": outcome.failed})


def gather(config: Config) -> None:
    study = config.study
    assert study
    work = _work(config)
    shards = [work / str(number) for number in range(study.shards)]
    outcome = boutline.predict(
        study.model, study.dataset, study.output, fps=study.fps, shards=shards
    )
    if outcome.failed:
        raise InputError(f"could not predict these recordings: {', '.join(outcome.failed)}")
    boutline.make_report(
        study.dataset,
        study.output,
        study.output.with_name(f"{study.output.name}.html"),
        fps=study.fps,
        checks=study.checks,
        by=study.by,
        within=study.within,
    )


def _cards(study: Study) -> list[dict]:
    return [read_card(folder) for folder in track_folders(study.model).values() or [study.model]]


def _work(config: Config) -> Path:
    study = config.study
    assert study
    key = digest(_cards(study), str(study.dataset.resolve()), study.shards)
    return config.work / "study" / key
