"""ELAN's .eaf: tiers of annotations between time slots, in milliseconds."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, quoteattr

from boutline.core.errors import InputError
from boutline.data.formats.annotation import FIXED_DATE, Annotation, Bout, Interval
from boutline.data.formats.table import text

Span = tuple[float, float]


def is_elan(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"<?xml", b"<ANNOTATION_DOC"))


def read_elan(path: Path) -> Annotation:
    try:
        root = ElementTree.parse(path).getroot()
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError(f"its root is {root.tag}")
        spans = _spans(root)
        media = root.find("HEADER/MEDIA_DESCRIPTOR")
        about = {} if media is None else media.attrib
        origin = float(about.get("TIME_ORIGIN", 0))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"damaged, or not an ELAN file ({error})", path) from None

    bouts = []
    for tier in root.iter("TIER"):
        name, entries = text(tier.get("TIER_ID", "")), tier.findall("ANNOTATION/*")
        labels = [text(entry.findtext("ANNOTATION_VALUE", "")) for entry in entries]
        if root.get("AUTHOR") == "Boutline" and len(root.findall("TIER")) == 1:
            name = ""  # a corrected prediction is of whichever stream the model learnt
        if not any(labels):  # a tier per behaviour, with nothing typed into its annotations
            labels = [name] * len(labels)
        for entry, label in zip(entries, labels, strict=True):
            start, end = spans[entry.attrib["ANNOTATION_ID"]]
            bouts.append(Bout(label, (start + origin) / 1000, (end + origin) / 1000, name))
    video = PureWindowsPath(unquote(about.get("MEDIA_URL", ""))).name
    return Annotation(
        file=path,
        format="ELAN",
        unit="seconds",
        bouts=bouts,
        media=(video,) if video else (),
    )


def _spans(root: Element) -> dict[str, Span]:
    """When each annotation is. Those with no times of their own share their parent's evenly."""
    slots = root.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    times = {slot.attrib["TIME_SLOT_ID"]: float(slot.attrib["TIME_VALUE"]) for slot in slots}
    spans: dict[str, Span] = {}
    for tier in _parents_first(root):
        aligned = [entry.attrib for entry in tier.iter("ALIGNABLE_ANNOTATION")]
        _align({a["TIME_SLOT_REF1"]: a["TIME_SLOT_REF2"] for a in aligned}, times)
        for a in aligned:
            spans[a["ANNOTATION_ID"]] = times[a["TIME_SLOT_REF1"]], times[a["TIME_SLOT_REF2"]]

        families = defaultdict(list)
        for a in (entry.attrib for entry in tier.iter("REF_ANNOTATION")):
            families[a["ANNOTATION_REF"]].append(a)
        for parent, children in families.items():
            after = {a.get("PREVIOUS_ANNOTATION"): a["ANNOTATION_ID"] for a in children}
            (start, end), child = spans[parent], None
            step = (end - start) / len(children)
            for i, a in enumerate(children):  # in the file's order, if they are not chained
                child = after[child] if len(after) == len(children) else a["ANNOTATION_ID"]
                spans[child] = start + i * step, start + (i + 1) * step
    for entry in root.iterfind("TIER/ANNOTATION/*"):
        if entry.attrib["ANNOTATION_ID"] not in spans:
            raise ValueError(f"annotation {entry.attrib['ANNOTATION_ID']} has no time")
    return spans


def _parents_first(root: Element) -> list[Element]:
    ordered = [tier for tier in root.iter("TIER") if not tier.get("PARENT_REF")]
    rest = [tier for tier in root.iter("TIER") if tier.get("PARENT_REF")]
    for parent in ordered:
        ordered += [tier for tier in rest if tier.get("PARENT_REF") == parent.get("TIER_ID")]
        rest = [tier for tier in rest if tier not in ordered]
    return ordered


def _align(following: dict[str, str], times: dict[str, float]) -> None:
    """Spread the slots that have no time evenly between those that have."""
    for first in [slot for slot in following if slot in times]:
        chain = [following[first]]
        while chain[-1] not in times and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        step = (times[chain[-1]] - times[first]) / len(chain)
        times.update({slot: times[first] + i * step for i, slot in enumerate(chain[:-1], 1)})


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
<ANNOTATION_DOCUMENT AUTHOR="Boutline" DATE="{FIXED_DATE}Z" FORMAT="3.0" VERSION="3.0"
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
