"""Naming recordings after their files, and finding the recording that another name means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from boutline.core.errors import InputError, did_you_mean
from boutline.data.formats.annotation import Annotation
from boutline.data.video import SUFFIXES

ENDINGS = SUFFIXES | {
    f".{e}" for e in ("csv", "tsv", "txt", "gz", "xlsx", "eaf", "npy", "h5", "hdf5")
}
ENDINGS |= {".analysis", ".predictions", ".slp", ".boris", ".annot", ".wav", ".nwb"}
NETWORKS = (r"(?:DLC|DeepCut)_?[A-Za-z]*[Nn]et", r"(?:DLC|DeepCut)_.*shuffle\d", "_superanimal_")
"""How the part begins that DeepLabCut appends to a video's name."""
FILLERS = re.compile(
    "annot(s|ations?|ated)?|labels?|boris|elan|events?|bouts|behaviou?rs?|corrected|"
    "poses?|positions?|dlc|sleap|features?|track(s|ed|ing)|filtered"
)
"""Words that say what a file is, rather than which recording it is of."""


def recording_name(file: str) -> str:
    """A file's name without its endings, or what DeepLabCut and SLEAP add to a video's name."""
    name = unicodedata.normalize("NFC", file)
    if ".analysis." in name:
        name = re.sub(r"^.*?\.\d{3}_(?=.+\.analysis\.)", "", name)
    name = re.sub(r"\.\d{6}_\d{6}(?=\.predictions\.)", "", name)  # when SLEAP's window ran it
    while (dot := name.rfind(".")) > 0 and name[dot:].lower() in ENDINGS:
        name = name[:dot]
    matches = (re.match(f"(.+?)_?{network}", name) for network in NETWORKS)
    return next((match[1] for match in matches if match), name)


def name_files(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Files by recording. Namesakes in different folders take their folders' names too."""
    by_name, named = defaultdict(list), defaultdict(list)
    for path in paths:
        by_name[recording_name(path.name)].append(path)
    for name, files in by_name.items():
        common = Path(os.path.commonpath([file.absolute().parent for file in files]))
        for file in files:
            named["_".join([*file.absolute().parent.relative_to(common).parts, name])].append(file)
    return dict(named)


class Matcher:
    """Finds recordings by name, whatever the case, separators and leading zeros."""

    def __init__(self, names: Iterable[str]) -> None:
        self._words = {name: words_of(name) for name in names}
        self._by_words = defaultdict(list)
        for name, words in self._words.items():
            self._by_words[words].append(name)

    def same(self, text: str) -> list[str]:
        """The recordings that `text`, a name or a file's path, names outright."""
        name = text if text in self._words else recording_name(PureWindowsPath(text).name)
        return [name] if name in self._words else self._by_words.get(words_of(name), [])

    def near(self, text: str) -> list[str]:
        """The recordings whose names differ from `text` only by whole words at its ends."""
        words = words_of(recording_name(text))
        extra = {
            name: _extra(*sorted((words, known), key=len)) for name, known in self._words.items()
        }
        fewest = min((count for count in extra.values() if count is not None), default=-1)
        return [name for name, count in extra.items() if count == fewest]

    def pair(self, annotation: Annotation, alone: bool) -> tuple[str, ...]:
        """The recording that an annotation is of, or several that it runs through in turn.

        The file's name counts only if the annotation is `alone` in it.
        """
        file, media = annotation.file, annotation.media
        places = [file.name, f"{file.parent.name}_{file.name}", file.parent.name] if alone else []
        clues = [*places[:2], *media[: len(media) == 1]]
        # These must fit outright, since a title such as "1" is near to much.
        weak = [*filter(None, [annotation.title]), *places[2:]]
        for find, more in ((self.same, weak), (self.near, [] if media else [annotation.title])):
            played = [find(video) for video in media]
            if len(media) > 1 and all(len(names) == 1 for names in played):
                return tuple(dict.fromkeys(names[0] for names in played))
            placed = annotation.media_lengths or annotation.media_events
            if len(media) > 1 and placed and (some := [n[0] for n in played if len(n) == 1]):
                return tuple(dict.fromkeys(some))
            for clue in clues + more:
                if len(names := find(clue)) == 1:
                    return (names[0],)
        what = "it" if alone else f"its observation '{annotation.title}'"
        tried = recording_name(file.name) if alone else annotation.title
        several = self.same(tried) or self.near(tried)
        if several:
            cause = f"{what} fits several recordings: {', '.join(several[:10])}."
        else:
            videos = f", nor do its videos ({', '.join(media)})" if media else ""
            cause = f"{what} pairs with no recording{videos}. {did_you_mean(tried, self._words)}"
        advice = "Name it after its recording, or in the metadata's column `annotation`."
        raise InputError(f"{cause} {advice}", file)


def words_of(name: str) -> tuple[str, ...]:
    words = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    kept = [word for word in words if not FILLERS.fullmatch(word)] or words
    return tuple(word.lstrip("0") or "0" if word.isdigit() else word for word in kept)


def _extra(short: Sequence[str], long: Sequence[str]) -> int | None:
    """How many words `long` adds around `short`. A number or a letter makes it another name."""
    for i in range(len(long) - len(short) + 1 if short else 0):
        rest = [*long[:i], *long[i + len(short) :]]
        if long[i : i + len(short)] == short and all(w.isalpha() and len(w) > 2 for w in rest):
            return len(rest)
    return None
