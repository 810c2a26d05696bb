"""Files that hold their features already: .npy arrays and tables."""

from collections.abc import Collection
from pathlib import Path

from boutline.core.arrays import Array, average_to
from boutline.core.errors import InputError
from boutline.core.limits import check_limit
from boutline.data.extractor import Source
from boutline.data.formats.features import read_feature_table, stated_rate, suspect_columns
from boutline.data.formats.npy import check_finite, open_array
from boutline.data.formats.plain import table_of_numbers
from boutline.data.recipe import Recipe
from boutline.data.recording import Recording
from boutline.data.study.description import Description


def stored_array(path: Path) -> Array:
    """A .npy file as it is stored, with one column if it has a single axis."""
    try:
        return open_array(path)
    except InputError as error:
        try:
            return open_array(path, ndim=1)[:, None]
        except InputError:
            raise error from None


class ArrayExtractor:
    description = "an array or table of features"

    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        width = stored_array(source.path).shape[1]
        return Recipe(width=width, fps=source.fps, source_fps=source.fps)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        values = self._checked_values(source, recipe)
        check_finite(values, source.path)
        rows = source.rows(len(values), recipe)
        fps = source.fps and source.fps * rows / len(values)
        return Recording(name, average_to(values, rows), fps, source_frames=len(values))

    def frames(self, source: Source, recipe: Recipe | None) -> int:
        assert recipe
        return len(self._checked_values(source, recipe))

    def _values(self, path: Path, recipe: Recipe) -> Array:
        """(frames, dim), whichever way round the file has it."""
        values = stored_array(path)
        return values.T if values.shape[1] != recipe.width == len(values) else values

    def _checked_values(self, source: Source, recipe: Recipe) -> Array:
        values = self._values(source.path, recipe)
        check_limit("frames", len(values), source.path)
        check_limit("features", values.shape[1], source.path)
        source.check_width(values, recipe)
        return values


class TableExtractor(ArrayExtractor):
    def recipe(self, source: Source, about: Description, behaviours: Collection[str]) -> Recipe:
        table = table_of_numbers(source.path)
        values, columns = read_feature_table(table, about.columns, behaviours)
        if columns and not about.columns:
            suspect = suspect_columns(values, columns, behaviours, source.holds_labels)
            for name, reason in suspect.items():
                source.tell(
                    f"the column '{name}' is no feature, as it {reason}. `columns` can list it"
                )
            if not (columns := tuple(name for name in columns if name not in suspect)):
                raise InputError("every column counts frames or holds labels", source.path)
        width = len(columns) or values.shape[1]
        return Recipe(width=width, fps=source.fps, source_fps=source.fps, columns=columns)

    def read(self, source: Source, name: str, recipe: Recipe) -> Recording:
        source.check_rate(stated_rate(table_of_numbers(source.path)), "its time column has")
        return super().read(source, name, recipe)

    def _values(self, path: Path, recipe: Recipe) -> Array:
        return read_feature_table(table_of_numbers(path), recipe.columns)[0]
