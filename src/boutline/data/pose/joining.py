"""Mending SLEAP's tracks, of which an animal gets a new one whenever the tracker has lost it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boutline.core.arrays import Array
from boutline.core.errors import InputError
from boutline.data.pose.points import Pose

NUMBERED = re.compile(r"track[ _]?\d+", re.IGNORECASE)
"""A name that the tracker gave, and that says nothing of who the animal is."""
HANDOVER = 0.02
"""Tracks still count as one animal's if they share this much of the shorter one's frames."""
MOST_LOST = 0.05
"""A numbered track that is left out may be the only one in this share of the frames."""


@dataclass
class Chain:
    """The tracks of one animal."""

    names: list[str]
    points: Array
    """(frames, parts)"""
    present: Array


def joined(pose: Pose, wanted: Sequence[str], tell: Callable[[str], None]) -> Pose:
    """`pose` without its empty tracks, and with those that never coexist joined into one.

    A file that has no more tracks than the `wanted` animals is left as it is.
    """
    if pose.format != "SLEAP" or len(pose.animals) <= max(1, len(wanted)):
        return pose
    present = np.asarray(np.isfinite(pose.points).any(2))
    chains: list[Chain] = []
    for i in sorted(np.flatnonzero(present.any(0)), key=lambda i: present[:, i].argmax()):
        track = Chain([pose.animals[i]], pose.points[:, i].copy(), present[:, i].copy())
        if free := [chain for chain in chains if _can_follow(track, chain, wanted)]:
            chain = min(free, key=lambda chain: _jump(chain, track))
            chain.points[~chain.present] = track.points[~chain.present]
            chain.present |= track.present
            chain.names += track.names
        else:
            chains.append(track)
    chains.sort(key=lambda chain: pose.animals.index(chain.names[0]))
    empty = [name for name, seen in zip(pose.animals, present.T, strict=True) if not seen.any()]
    for chain in chains:
        if chain.names[1:]:
            tell(f"{pose.file.name}: joined {', '.join(chain.names[:20])}, which never coexist")
    while len(chains) < max(1, len(wanted)):
        name = next((n for n in wanted if n in empty), f"missing animal {len(chains) + 1}")
        chains.append(Chain([name], np.full_like(pose.points[:, 0], np.nan), present[:, 0] & False))
        empty = [other for other in empty if other != name]
    if empty:
        tell(f"{pose.file.name}: left out the empty tracks {', '.join(empty[:20])}")
    names = [next((n for n in chain.names if n in wanted), chain.names[0]) for chain in chains]
    if wanted and len(chains) > len(wanted) and set(wanted) <= set(names):
        _check_left_out(pose, dict(zip(names, chains, strict=True)), wanted, tell)
    return replace(pose, animals=tuple(names), points=np.stack([c.points for c in chains], 1))


def _can_follow(track: Chain, chain: Chain, wanted: Sequence[str]) -> bool:
    """Animals that a person has named are kept apart, once it is known which are `wanted`."""
    named = [name for name in chain.names + track.names if not NUMBERED.fullmatch(name)]
    shared = np.count_nonzero(track.present & chain.present)
    shorter = min(np.count_nonzero(track.present), np.count_nonzero(chain.present))
    return bool(shared <= HANDOVER * shorter) and not (named[1:] and set(named) & set(wanted))


def _jump(chain: Chain, track: Chain) -> float:
    """From where the chain was last seen to where the track begins."""
    first = track.present.argmax()
    last = np.flatnonzero(chain.present[: first + 1])[-1]
    return float(abs(np.nanmean(track.points[first]) - np.nanmean(chain.points[last])))


def _check_left_out(
    pose: Pose, chains: dict[str, Chain], wanted: Sequence[str], tell: Callable[[str], None]
) -> None:
    lost = np.any([~chains[name].present for name in wanted], axis=0)
    for name, chain in chains.items():
        if name not in wanted and NUMBERED.fullmatch(name):
            if (share := (chain.present & lost).mean()) > MOST_LOST:
                cause = (
                    f"expected {len(wanted)} animals, but it has {len(chains)}, and in {share:.0%} "
                    f"of the frames {name} is tracked while an expected one is not. "
                    "Merge or delete tracks in SLEAP."
                )
                raise InputError(cause, pose.file)
            tell(f"{pose.file.name}: left out {name}, beside {', '.join(wanted)}")
