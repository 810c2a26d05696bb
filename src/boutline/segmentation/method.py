"""What a method is, and how a user's changes become its settings. This imports no torch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

from boutline.core.settings import Section
from boutline.data.labels import Labels
from boutline.segmentation.registry import METHODS, PRETRAININGS
from boutline.segmentation.settings import MethodSettings

if TYPE_CHECKING:
    from boutline.segmentation.context import Context
    from boutline.segmentation.corpus import Corpus


class Fit[Result](Protocol):
    def __call__(
        self, corpus: Corpus, labels: Mapping[str, Labels], settings: Any, context: Context, /
    ) -> Result:
        """Learn from all recordings of the `corpus`, and from the (rows,) `labels` of some.

        A method returns a predictor. A pre-training is given no labels, and returns weights.
        """


@dataclass(frozen=True)
class Method[Result]:
    settings: type[MethodSettings]
    """Declares every setting that `fit` reads, with its default and its presets."""
    fit: Fit[Result]
    revision: int
    """Raise it when the same seed gives other numbers, or when a default changes."""
    pretraining: str | None = None
    """The pre-training whose weights it starts from. Its settings are among this method's."""
    samples: bool = False
    """Whether a part of a large study's unlabelled recordings will do. Then no more are read."""


def resolve_settings[Settings: MethodSettings](
    kind: type[Settings], preset: str | None, *changes: Mapping[str, Any]
) -> tuple[Settings, list[str]]:
    """The defaults, under a preset, under `changes`; and the changed keys that go unread.

    One set of changes may serve several methods, so another method's setting is no error here.
    It is still checked, as that method would check it.
    """
    read, unread = [kind.preset(preset)], []
    for change in changes:
        for key, value in _leaves(change, keys_of(kind)):
            owner = kind if key in keys_of(kind) else _owner_of(key) or kind
            if owner is kind:
                read.append({key: value})
            else:
                owner().changed({key: value})
                unread.append(key)
    return kind().changed(*read), list(dict.fromkeys(unread))


@cache
def keys_of(kind: type[Section]) -> frozenset[str]:
    return frozenset(key for key, _, _ in kind().documented())


def _leaves(change: Mapping[str, Any], keys: frozenset[str], prefix: str = "") -> Iterator[Any]:
    """Nested changes as pairs of a dotted key and a value."""
    for name, value in change.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and key not in keys:
            yield from _leaves(value, keys, f"{key}.")
        else:
            yield key, value


def _owner_of(key: str) -> type[MethodSettings] | None:
    """The first method that has `key`, or else its section, from which to suggest a near one."""
    section, near = key.partition(".")[0], None
    for registry in (METHODS, PRETRAININGS):
        for name in registry:
            kind = registry.find(name).settings
            if key in keys_of(kind):
                return kind
            if section in kind.model_fields:
                near = near or kind
    return near
