import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boutline.boundaries.contrast import WIDTH, Contrast, parse_contrasts
from boutline.boundaries.parsing import (
    kernel_scores,
    parse_maxima,
    parse_recursively,
    parse_threshold,
)
from boutline.boundaries.recursion import cut_recursively
from boutline.boundaries.settings import ParsingSettings
from boutline.boundaries.similarity import describe, similarity_band

seeds = st.integers(0, 2**31)


def random_matrix(seed, length):
    rng = np.random.default_rng(seed)
    event = (rng.random(length) < 0.15).cumsum()
    noise = rng.normal(size=(length, length))
    return 2.0 * (event[:, None] == event) + noise + noise.T - 0.5


def band_of(matrix, width):
    padded = np.pad(matrix, ((0, 0), (0, width)))
    return np.array([row[t : t + width] for t, row in enumerate(padded)])


def plain_scores(matrix, reach):
    side = np.sign(np.arange(-reach, reach + 1))
    kernel, padded, size = np.outer(side, side) / reach**2, np.pad(matrix, reach), len(side)
    return np.array(
        [(padded[t : t + size, t : t + size] * kernel).sum() for t in range(len(matrix))]
    )


def plain_parse(matrix, settings, padding, start, stop, level=1):
    if stop - start < settings.shortest:
        return []
    if padding:
        scores = plain_scores(matrix[start:stop, start:stop], settings.reach)
    else:
        scores = plain_scores(matrix, settings.reach)[start:stop]
    if scores.max() - scores.mean() < settings.contrast:
        return []
    cut = start + scores.round(9).argmax()
    return [
        *plain_parse(matrix, settings, padding, start, cut, level + 1),
        (cut, pytest.approx(scores.max()), level),
        *plain_parse(matrix, settings, padding, cut + 1, stop, level + 1),
    ]


def rows(found):
    return list(zip(found.times, found.strengths, found.levels, strict=True))


@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=4),
    seeds,
    st.integers(1, 6),
    st.integers(1, 8),
    st.booleans(),
)
def test_batched_parser_equals_a_plain_recursion(lengths, seed, reach, shortest, padding):
    settings = ParsingSettings(reach=reach, shortest=shortest, contrast=0.7)
    matrices = [random_matrix(seed + i, length) for i, length in enumerate(lengths)]
    band = np.concatenate([band_of(matrix, 2 * reach + 1) for matrix in matrices])
    stops = np.cumsum(lengths)
    expected = [
        (start + cut, *rest)
        for matrix, start in zip(matrices, stops - lengths, strict=True)
        for cut, *rest in plain_parse(matrix, settings, padding, 0, len(matrix))
    ]
    parts = stops - lengths, stops
    found = parse_recursively(band, settings, parts=parts, padding=padding)
    assert rows(found) == expected
    # Sampling from one candidate is the same parse, by the other route.
    only_best, rng = settings.changed({"top": 1e-9}), np.random.default_rng(0)
    found = parse_recursively(band, only_best, parts=parts, padding=padding, rng=rng)
    assert rows(found) == expected


def test_kernel_on_a_hand_worked_matrix():
    matrix = np.kron([[1.0, -1], [-1, 1]], np.ones((2, 2)))
    assert kernel_scores(band_of(matrix, 3), 1).tolist() == [1, 4, 4, 1]


def test_first_cut_is_drawn_by_softmax_among_the_top_fifth():
    matrix, draws = random_matrix(3, 20), 4000
    scores = plain_scores(matrix, 4)
    odds = np.exp(scores) * (scores >= np.sort(scores)[-4])
    starts = 20 * np.arange(draws)
    found = parse_recursively(
        np.tile(band_of(matrix, 9), (draws, 1)),
        ParsingSettings(contrast=0.01),
        parts=(starts, starts + 20),
        rng=np.random.default_rng(0),
    )
    shares = np.bincount(found.times[found.levels == 1] % 20, minlength=20) / draws
    assert shares == pytest.approx(odds / odds.sum(), abs=0.025)
    assert not shares[odds == 0].any()


def test_a_lopsided_recursion_scores_each_step_a_bounded_number_of_times():
    length, scored = 3000, []
    falling = np.where(np.arange(length) % 10 == 9, length - np.arange(length), 0.0)

    def score(steps, starts, stops):
        scored.append(steps.size)
        return falling[steps]

    parts = np.array([0]), np.array([length])
    found = cut_recursively(score, 4, parts, shortest=5, worth=lambda best, _: best > 0, skip=1)
    assert found.levels.tolist() == list(range(1, 301))
    assert sum(scored) < 4 * length


def test_threshold_and_maxima():
    scores = np.array([0, 3, 1, 2, 0, 0, 0, 2, 2, 0, 0, 0.5])
    assert parse_threshold(scores, 1).times.tolist() == [1, 3, 7, 8]
    assert parse_maxima(scores, 1).times.tolist() == [1, 7]
    assert parse_maxima(scores, 0).strengths.tolist() == [3, 2, 0.5]


@given(seeds, st.integers(2, 300))
def test_default_parser_equals_a_plain_recursion(seed, length):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(length, 20))[(rng.random(length) < 0.06).cumsum() % length]
    band = similarity_band(features + 0.3 * rng.normal(size=features.shape), WIDTH)
    contrast = Contrast(band)

    def parse(start, stop, level):
        scores = contrast.scores(np.arange(start, stop), start, stop)
        if scores.max() < 0.2:
            return []
        cut = start + scores.argmax()
        return [
            *parse(start, cut, level + 1),
            (cut, scores.max(), level),
            *parse(cut, stop, level + 1),
        ]

    assert rows(parse_contrasts(band, 0.2)) == parse(0, length, 1)


def test_band_equals_the_dense_matrix_across_chunks(monkeypatch):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(700, 6)) * np.repeat([1, 5, 1, 9, 1, 3, 1], 100)[:, None]
    read, energy = describe(features)
    x = read(0, 700)
    assert x.shape == (700, 12)
    assert (x**2).sum(1).mean() == pytest.approx(energy, rel=1e-4)
    damping = 0.05 + 3 / energy
    x *= np.sqrt((1 + damping) / ((x**2).sum(1, keepdims=True) + damping * energy))
    monkeypatch.setattr("boutline.boundaries.similarity.CHUNK_VALUES", 1)
    np.testing.assert_allclose(similarity_band(features, 64), band_of(x @ x.T, 64), atol=1e-4)
