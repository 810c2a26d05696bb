"""The files that one recording's prediction becomes."""

from typing import NamedTuple, Self

from boutline.data.prediction import Prediction
from boutline.predictions.bouts import PredictedBouts
from boutline.predictions.labels import label_text
from boutline.predictions.manifest import Manifest
from boutline.predictions.origin import Origin
from boutline.predictions.receipts import Contents, Receipt
from boutline.predictions.tables import probability_csv


class Notes(Contents):
    """The receipt of one recording's files."""

    source: str
    """The digest of the input that was predicted."""
    bouts: PredictedBouts
    origin: Origin | None = None
    doubt: str = ""


class Files(NamedTuple):
    """Their contents by path, with what their `Notes` are to say."""

    contents: dict[str, bytes]
    bouts: PredictedBouts
    source: str
    origin: Origin | None
    doubt: str

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        manifest: Manifest,
        source: str,
        origin: Origin | None,
        doubt: str,
    ) -> Self:
        name, classes, fps = prediction.name, prediction.classes, prediction.fps
        bouts = PredictedBouts.of(prediction)
        files = {f"probabilities/{name}.csv": probability_csv(prediction.probabilities, classes)}
        if fps:
            from boutline.data.formats.boris import boris_project
            from boutline.data.formats.elan import elan_document

            intervals = bouts.intervals(classes, fps)
            recording, subject = manifest.parted(name)
            project = boris_project(
                name,
                intervals,
                classes,
                duration=intervals[-1][1],
                fps=fps,
                media=f"{recording}.mp4",
                subject=subject,
            )
            files[f"boris/{name}.boris"] = project.encode()
            files[f"elan/{name}.eaf"] = elan_document(intervals, classes).encode()
        files[f"{name}.txt"] = label_text(prediction.labels, classes).encode()
        return cls(files, bouts, source, origin, doubt)

    @classmethod
    def copied(cls, receipt: Receipt) -> Self:
        notes = receipt.read(Notes)
        return cls(receipt.contents(), notes.bouts, notes.source, notes.origin, notes.doubt)

    def write(self, receipt: Receipt) -> None:
        origin = self.origin and self.origin.model_dump()
        receipt.write(
            self.contents, source=self.source, bouts=self.bouts, origin=origin, doubt=self.doubt
        )
