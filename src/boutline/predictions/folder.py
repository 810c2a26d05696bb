"""A folder of predictions. It holds one model's work, and can be taken up again after a kill."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from boutline.core.errors import InputError
from boutline.core.files import exclusive, real_path, write_json
from boutline.core.progress import note
from boutline.core.track_folders import list_tracks, track_folders
from boutline.predictions.bout_tables import Listing, bout_tables
from boutline.predictions.files import Files, Notes
from boutline.predictions.labels import predicted_file
from boutline.predictions.manifest import Entry, Manifest, read_manifest
from boutline.predictions.origin import Origin
from boutline.predictions.receipts import RECEIPTS, Receipt


class PredictionFolder:
    def __init__(self, path: Path, manifest: Manifest, names: Collection[str]) -> None:
        """Check that `names` can be predicted into `path`. Nothing changes until the first is."""
        self.path, self.manifest = path, manifest
        self.tables = Receipt(path, "tables")
        self.started = False
        self.listings: list[Listing] = []
        """Every bout in the folder, once it is finished."""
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

    def origin_of(self, name: str, file: Path | None, known: Origin | None = None) -> Origin | None:
        """Of a file to be predicted. One from another folder may not take a namesake's place.

        A file that is as it was `known` is not read again.
        """
        receipt, origin = self._receipt(name), None
        earlier = receipt.read(Notes).origin if receipt.path.exists() else None
        with suppress(OSError):  # reading the recording names the fault
            origin = Origin.of(file, known or earlier) if file else None
        if origin and earlier and not origin.may_replace(earlier):
            cause = f"it holds the labels of another folder's '{name}', which are kept."
            raise InputError(f"{cause} Choose a new folder.", self.path)
        return origin

    def has(self, name: str, source: str, origin: Origin | None = None, doubt: str = "") -> bool:
        """Whether this model has already predicted `name` from input with this digest.

        If so, the receipt takes the present `origin` and `doubt`.
        """
        receipt = self._receipt(name)
        notes = receipt.read(Notes) if self.same_model and receipt.is_complete() else None
        if notes and notes.source != source:
            note(f"'{name}' has changed since it was predicted, so its labels are replaced.")
        elif notes and (notes.origin, notes.doubt) != (origin, doubt):
            current = notes.model_copy(update={"origin": origin, "doubt": doubt})
            write_json(receipt.path, current.model_dump(mode="json"))
        return notes is not None and notes.source == source

    def add(self, name: str, files: Files) -> None:
        self._start()
        files.write(self._receipt(name))

    def finish(self, order: Collection[str]) -> dict[str, Entry]:
        """Write the tables and the manifest, over every recording in the folder."""
        if not self.same_model:
            return {}
        entries = {}
        self.listings = []
        for name in dict.fromkeys([*order, *self.names()]):
            if (receipt := self._receipt(name)).is_complete():
                notes = receipt.read(Notes)
                found = notes.bouts
                self.listings.append(
                    Listing.of(found, *self.manifest.parted(name), self.manifest.classes)
                )
                digest = notes.files.get(f"{name}.txt", "")
                entries[name] = Entry(
                    frames=found.ends[-1],
                    fps=found.fps,
                    digest=digest,
                    origin=notes.origin,
                    doubt=notes.doubt,
                )
        self.tables.write(bout_tables(self.listings))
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


def made_in(folders: Iterable[Path], model: str) -> dict[str, Receipt]:
    """The receipt of each recording that the model with this fingerprint has finished there."""
    return {
        name: Receipt(folder, f"recordings/{name}")
        for folder in folders
        if (manifest := read_manifest(folder)) and manifest.model == model
        for name in manifest.recordings
    }


@contextmanager
def claimed(path: Path, tracks: Collection[str] = ()) -> Iterator[None]:
    """Keep `path` for this run alone. A folder of someone else's files is refused.

    With `tracks`, it is to hold a folder for each.
    """
    if real_path(path).is_file():
        raise InputError("this is a file, and predictions go into a folder", path)
    loose = sorted(file.name for file in path.glob("[!.]*") if file.is_file())
    if loose and not (track_folders(path) if tracks else read_manifest(path)):
        raise InputError(f"the folder already holds '{loose[0]}'. Choose a new one.", path)
    if others := [track for track in track_folders(path) if track not in tracks]:
        raise InputError(f"the folder holds the track '{others[0]}'. Choose a new one.", path)
    busy = InputError("another `boutline predict` is writing to this folder", path)
    with exclusive(path / RECEIPTS / "lock", busy):
        for part in (".", "probabilities", "boris", "elan", RECEIPTS, f"{RECEIPTS}/recordings"):
            for draft in filter(_is_draft, (path / part).glob(".*")):
                draft.unlink()
        if tracks:
            list_tracks(path, tracks)
        yield


def _is_draft(path: Path) -> bool:
    """Whether a killed run left this file half written."""
    return path.match(".????????.partial.*") and path.is_file()
