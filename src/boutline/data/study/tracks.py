"""A study with several tracks, each of which is a dataset of its own over the same files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from boutline.data.dataset import Dataset
from boutline.data.labels import Labels
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.folder import StudyFolder


@dataclass(kw_only=True, eq=False)
class StudyWithTracks(Dataset):
    """Its names and features are those of the first track. Another may have other `subjects`."""

    parts: Mapping[str, StudyFolder]

    @classmethod
    def of(cls, parts: Mapping[str, StudyFolder]) -> StudyWithTracks:
        first = next(iter(parts.values()))
        annotated = {name for part in parts.values() for name in part.annotated}
        return cls(
            root=first.root,
            names=first.names,
            annotated=tuple(name for name in first.names if name in annotated),
            tracks={track: part.tracks[track] for track, part in parts.items()},
            splits=first.splits,
            metadata=first.metadata,
            parts=parts,
        )

    def only(self, track: str | None) -> StudyFolder:
        return self.parts[self.track_named(track)]

    @property
    def recipe(self) -> Recipe:
        return self.only(None).recipe

    def _read_features(self, name: str) -> Recording:
        return self.only(None).read(name, labels=False)

    def _read_labels(self, name: str, track: str) -> Labels | None:
        part = self.parts[track]
        known = [n for n in (name, self.recording_of(name)) if n in part.index.views]
        return part.labels(known[0]) if known else None

    def file(self, name: str) -> Path:
        return self.only(None).file(name)

    def files(self) -> list[Path]:
        return list(dict.fromkeys(path for part in self.parts.values() for path in part.files()))

    def fps(self, name: str) -> float | None:
        return self.only(None).fps(name)
