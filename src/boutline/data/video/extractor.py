"""A video as one of a dataset's recordings."""

from collections.abc import Collection
from dataclasses import replace

from boutline.data.extractor import Source
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description
from boutline.data.video import read_video, video_timeline


class VideoExtractor:
    description = "a video"

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        width = read_video(source.path, about.video).features.shape[1]
        return Recipe(width=width, fps=about.video.fps, video=about.video)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        recording = replace(read_video(source.path, recipe.video), name=name)
        source.check_width(recording.features, recipe)
        return recording

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        return video_timeline(source.path).frames
