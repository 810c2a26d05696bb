from collections import Counter

import numpy as np
import pytest

from boutline.core.errors import InputError
from boutline.data.subsets import activity_of, choose_labelled, labelled_count


@pytest.mark.parametrize(
    ("amount", "available", "count"),
    [("5%", 40, 3), ("10%", 21, 5), ("40%", 40, 16), ("5%", 1460, 73), ("5%", 2, 2), (4, 9, 4)],
)
def test_counts(amount, available, count):
    assert labelled_count(amount, available) == count


@pytest.mark.parametrize("amount", ["0", "0%", "101%", "41", "0.05", "few"])
def test_impossible_counts(amount):
    with pytest.raises(InputError, match="from 1 to 40"):
        labelled_count(amount, 40)


def test_a_rare_covering_subset_is_found():
    labels = {f"v{i:03}": np.array([0, i if i < 5 else 0]) for i in range(200)}
    assert choose_labelled(labels, 4, 1) == ["v001", "v002", "v003", "v004"]
    assert set(choose_labelled(labels, 2, 1)) < {"v001", "v002", "v003", "v004"}


def test_selections_are_seeded_and_stratified():
    labels = {f"P{i}_{'tea' if i % 4 else 'milk'}": np.array([0]) for i in range(40)}
    first, again, second = (choose_labelled(labels, 8, k, by_activity=True) for k in (1, 1, 2))
    assert first == again != second
    assert Counter(map(activity_of, first)) == {"tea": 6, "milk": 2}
