"""Intervals as the documents that BORIS and ELAN open. Both keep time to the millisecond."""

import json
from collections.abc import Sequence
from string import ascii_lowercase, digits
from xml.sax.saxutils import escape, quoteattr

Interval = tuple[float, float, str]
"""Start and end in seconds, and a label."""

DATE = "2000-01-01T00:00:00"
"""Both formats require a date. A fixed one lets the same intervals give the same file."""
KEYS = digits[1:] + ascii_lowercase


def boris_project(
    name: str,
    intervals: Sequence[Interval],
    labels: Sequence[str],
    *,
    duration: float,
    fps: float,
    media: str | None = None,
) -> str:
    """A `.boris` project of one observation. A label with intervals of no length is a point event.

    `media` is the video's path, absolute or from the project; by default, `<name>.mp4`.
    """
    media = media or f"{name}.mp4"
    points = {label for start, end, label in intervals if start == end}
    states = [label for label in labels if label not in points]
    ethogram: dict[str, object] = {
        str(i): {
            "type": "Point event" if label in points else "State event",
            "key": KEYS[i : i + 1],
            "code": label,
            "description": "",
            "category": "",
            "modifiers": {},
            "excluded": ",".join(other for other in states if other != label and label in states),
            "coding map": "",
        }
        for i, label in enumerate(labels)
    }
    events = [
        [round(time, 3), "", label, "", ""]
        for start, end, label in intervals
        for time in ((start,) if label in points else (start, end))
    ]
    info = {"length": duration, "fps": fps, "hasVideo": True, "hasAudio": False}
    observation = {
        "type": "MEDIA",
        "date": DATE,
        "description": "Predicted by Boutline",
        "file": {str(player): [media] if player == 1 else [] for player in range(1, 9)},
        "media_info": {key: {media: value} for key, value in info.items()} | {"offset": {"1": 0}},
        "time offset": 0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "close_behaviors_between_videos": False,
        "events": events,
    }
    # Escaped to ASCII, because BORIS reads in the system's own encoding.
    return json.dumps(
        {
            "project_format_version": "7.0",
            "project_name": name,
            "project_date": DATE,
            "project_description": "",
            "time_format": "hh:mm:ss",
            "subjects_conf": {},
            "behaviors_conf": ethogram,
            "behavioral_categories": [],
            "behavioral_categories_config": {},
            "independent_variables": {},
            "coding_map": {},
            "behaviors_coding_map": [],
            "converters": {},
            "observations": {name: observation},
        }
    )


def elan_document(
    intervals: Sequence[Interval], labels: Sequence[str], tier: str = "behaviour"
) -> str:
    """An `.eaf` document of one tier, which offers `labels` to choose from."""
    entries = {label: (f"v{i}", escape(label)) for i, label in enumerate(labels)}
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{i}" TIME_VALUE="{round(1000 * time)}"/>\n'
        for i, time in enumerate((time for interval in intervals for time in interval[:2]), 1)
    )
    annotations = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{i}" CVE_REF="{entries[label][0]}" '
        f'TIME_SLOT_REF1="ts{2 * i - 1}" TIME_SLOT_REF2="ts{2 * i}">'
        f"<ANNOTATION_VALUE>{entries[label][1]}</ANNOTATION_VALUE>"
        "</ALIGNABLE_ANNOTATION></ANNOTATION>\n"
        for i, (_, _, label) in enumerate(intervals, 1)
    )
    vocabulary = "".join(
        f'<CV_ENTRY_ML CVE_ID="{key}"><CVE_VALUE LANG_REF="und">{text}</CVE_VALUE></CV_ENTRY_ML>\n'
        for key, text in entries.values()
    )
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="Boutline" DATE="{DATE}Z" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
<PROPERTY NAME="lastUsedAnnotationId">{len(intervals)}</PROPERTY>
</HEADER>
<TIME_ORDER>
{slots}</TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="label" TIER_ID={quoteattr(tier)}>
{annotations}</TIER>
<LINGUISTIC_TYPE CONTROLLED_VOCABULARY_REF="labels" GRAPHIC_REFERENCES="false"
 LINGUISTIC_TYPE_ID="label" TIME_ALIGNABLE="true"/>
<LANGUAGE LANG_ID="und"/>
<CONTROLLED_VOCABULARY CV_ID="labels">
{vocabulary}</CONTROLLED_VOCABULARY>
</ANNOTATION_DOCUMENT>
"""
