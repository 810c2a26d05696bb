"""A folder of predictions. It holds one model's work, and can be taken up again after a kill."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import exclusive, real_path
from boutline.data.prediction import Prediction
from boutline.predictions.bouts import PredictedBouts, bout_tables
from boutline.predictions.labels import label_text, predicted_file
from boutline.predictions.manifest import Entry, Manifest, read_manifest
from boutline.predictions.receipts import RECEIPTS, Contents, Receipt
from boutline.predictions.tables import probability_csv


class Notes(Contents):
    """The receipt of one recording's files."""

    source: str
    """The digest of the input that was predicted."""
    bouts: PredictedBouts


class PredictionFolder:
    def __init__(self, path: Path, manifest: Manifest, names: Collection[str]) -> None:
        """Check that `names` can be predicted into `path`. Nothing changes until the first is."""
        self.path, self.manifest = path, manifest
        self.tables = Receipt(path, "tables")
        self.started = False
        earlier = read_manifest(path)
        self.same_model = earlier is not None and earlier.model == manifest.model
        if self.same_model:
            return
        present = (name for name in self.names() if predicted_file(path, name))
        if others := [name for name in present if name not in names]:
            raise InputError(
                f"the folder holds another model's predictions for recordings that this run would "
                f"not replace, such as '{others[0]}'. Choose a new folder.",
                path,
            )
        for receipt in self._receipts():
            receipt.check(receipt.files())

    def names(self) -> list[str]:
        """The recordings that were begun."""
        folder = self.path / RECEIPTS / "recordings"
        paths = [path for path in folder.rglob("*.json") if not _is_draft(path)]
        return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in paths)

    def has(self, name: str, source: str) -> bool:
        """Whether this model has already predicted `name` from input with this digest."""
        receipt = self._receipt(name)
        return self.same_model and receipt.is_complete() and receipt.read(Notes).source == source

    def add(self, prediction: Prediction, source: str) -> None:
        name, classes, fps = prediction.name, prediction.classes, prediction.fps
        bouts = PredictedBouts.of(prediction)
        files = {f"probabilities/{name}.csv": probability_csv(prediction.probabilities, classes)}
        if fps:
            from boutline.data.formats.boris import boris_project
            from boutline.data.formats.elan import elan_document

            intervals = bouts.intervals(classes, fps)
            project = boris_project(name, intervals, classes, duration=intervals[-1][1], fps=fps)
            files[f"boris/{name}.boris"] = project.encode()
            files[f"elan/{name}.eaf"] = elan_document(intervals, classes).encode()
        files[f"{name}.txt"] = label_text(prediction.labels, classes).encode()
        self._start()
        self._receipt(name).write(files, source=source, bouts=bouts)

    def finish(self, order: Collection[str]) -> dict[str, Entry]:
        """Write the tables and the manifest, over every recording in the folder."""
        if not self.same_model:
            return {}
        bouts, entries = {}, {}
        for name in dict.fromkeys([*order, *self.names()]):
            if (receipt := self._receipt(name)).is_complete():
                notes = receipt.read(Notes)
                bouts[name] = found = notes.bouts
                digest = notes.files.get(f"{name}.txt", "")
                entries[name] = Entry(frames=found.ends[-1], fps=found.fps, digest=digest)
        self.tables.write(bout_tables(bouts, self.manifest.classes))
        self.manifest.model_copy(update={"finished": True, "recordings": entries}).write(self.path)
        return entries

    def _start(self) -> None:
        """Mark the folder as unfinished, and clear it of another model's predictions."""
        if self.started:
            return
        if not self.same_model:
            if earlier := read_manifest(self.path):
                earlier.model_copy(update={"finished": False}).write(self.path)
            for receipt in self._receipts():
                receipt.remove()
        self.manifest.write(self.path)
        self.started = self.same_model = True

    def _receipt(self, name: str) -> Receipt:
        return Receipt(self.path, f"recordings/{name}")

    def _receipts(self) -> list[Receipt]:
        return [self.tables, *map(self._receipt, self.names())]


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep `path` for this run alone. A folder of someone else's files is refused."""
    if real_path(path).is_file():
        raise InputError("this is a file, and predictions go into a folder", path)
    loose = sorted(file.name for file in path.glob("[!.]*") if file.is_file())
    if loose and not read_manifest(path):
        raise InputError(f"the folder already holds '{loose[0]}'. Choose a new one.", path)
    busy = InputError("another `boutline predict` is writing to this folder", path)
    with exclusive(path / RECEIPTS / "lock", busy):
        for part in (".", "probabilities", "boris", "elan", RECEIPTS, f"{RECEIPTS}/recordings"):
            for draft in filter(_is_draft, (path / part).glob(".*")):
                draft.unlink()
        yield


def _is_draft(path: Path) -> bool:
    """Whether a killed run left this file half written."""
    return path.match(".????????.partial.*") and path.is_file()
