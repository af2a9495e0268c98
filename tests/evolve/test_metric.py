import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.evolve.metric import FALSE_WINS, chance, last_number, least_repeats
from sadhana.evolve.plan import Plan, predict


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("42\n", 42),
        ("ran 3 cases\np95: 1,200.5 ms\n\n", 1200.5),
        ("score=-.5.", -0.5),
        ("1.5e-3s", 0.0015),
        ("TOTAL 120 6 95%", 95),
        ("1,2", 2),
        ("2048 app2.js", 2048),
        ("real\t0m1.250s", 1.25),
        ("took 1h2m30s", 3750),
        ("2m5s for 12 cases", 12),
        ("", None),
        ("12\ndone", None),
        ("nan", None),
        ("1e999", None),
        ("sha256", None),
    ],
)
def test_the_number_is_the_last_of_the_last_line(text, number):
    assert last_number(text) == number


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_that_python_prints_is_read_back(value):
    assert last_number(f"result: {value}\n") == value


@given(st.lists(st.integers(), min_size=2, max_size=9, unique=True), st.data())
def test_the_chance_is_that_of_counting_every_order(values, data):
    size = data.draw(st.integers(1, len(values) - 1))

    def losses(ours):
        return sum(mine > other for mine in ours for other in values if other not in ours)

    orders = [losses(ours) for ours in combinations(values, size)]
    expected = sum(one <= losses(values[:size]) for one in orders) / len(orders)
    assert chance(values[:size], values[size:], "lower") == pytest.approx(expected)
    assert chance(values[size:], values[:size], "higher") == pytest.approx(expected)


def test_noise_rarely_wins_and_a_clear_gain_nearly_always_does():
    rng = random.Random(1)

    def wins(gain):
        samples = ([[rng.gauss(mean, 1) for _ in range(10)] for mean in (-gain, 0)] for _ in range(2000))
        return sum(chance(ours, theirs, "lower") <= FALSE_WINS for ours, theirs in samples) / 2000

    assert wins(0) < 0.005
    assert wins(3) > 0.98


def test_equal_values_are_no_gain_and_the_least_repeats_can_show_one():
    assert chance([5] * 10, [5] * 10, "lower") == 1
    for candidates in (1, 3, 20):
        repeats = least_repeats(candidates)
        assert repeats <= Plan.repeats
        assert chance([4] * repeats, [5] * repeats, "lower") <= FALSE_WINS / candidates


@pytest.mark.parametrize(
    ("proposal", "direction"),
    [
        ("Cache the index", "lower"),
        ("Raise the coverage", "higher"),
        ("Cut the time by increasing the batch size", "lower"),
        ("Increase the score with fewer rules", "higher"),
    ],
)
def test_the_predicted_direction(proposal, direction):
    assert predict(proposal) == direction
