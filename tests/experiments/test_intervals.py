import numpy as np
import pytest

from dreamlab.scoring.bootstrap import paired


def history(won, lost, tied):
    first, second = [1] * won + [0] * lost + [1] * tied, [0] * won + [1] * lost + [1] * tied
    return np.array([first], float), np.array([second], float)


def trials(count, histories, probes, better_by, spread=0.0):
    """`spread` is how much the difference varies from one history to the next."""
    random = np.random.default_rng(1)
    for _ in range(count):
        chances = [(0.4 + better_by + random.normal(0, spread), 0.4) for _ in range(histories)]
        yield paired(
            [tuple((random.random((1, probes)) < p) * 1.0 for p in each) for each in chances]
        )


def test_a_known_difference_is_found_and_lies_in_its_interval():
    found = list(trials(60, 1, 200, 0.25))
    assert not any(each.within_noise for each in found)
    assert sum(each.low <= 0.25 <= each.high for each in found) >= 54


@pytest.mark.parametrize(("histories", "probes", "spread"), [(1, 8, 0), (1, 60, 0), (6, 80, 0.15)])
def test_noise_is_called_noise_about_nineteen_times_in_twenty(histories, probes, spread):
    assert sum(each.within_noise for each in trials(100, histories, probes, 0, spread)) >= 91


@pytest.mark.parametrize(("won", "tied"), [(1, 0), (3, 0), (4, 0), (4, 26)])
def test_a_handful_of_wins_is_no_proof(won, tied):
    assert paired([history(won, 0, tied)]).within_noise


def test_pairing_finds_a_small_difference_among_many_ties():
    found = paired([history(12, 0, 188)])
    assert found.difference == pytest.approx(0.06) and 0 < found.low < 0.06 < found.high < 0.12


def test_wins_that_all_come_from_one_history_of_several_are_noise():
    assert not paired([history(40, 0, 160)]).within_noise
    assert paired([history(40, 0, 0), *[history(0, 0, 40)] * 4]).within_noise
    assert not paired([history(8, 0, 32)] * 5).within_noise


def test_histories_of_one_probe_each_are_enough():
    found = paired([history(1, 0, 0)] * 20 + [history(0, 0, 1)] * 30)
    assert found.difference == pytest.approx(0.4) and 0.2 < found.low < found.high < 0.6


def test_repeats_that_disagree_widen_the_interval():
    steady, erratic = np.ones((3, 90)), np.ones((3, 90))
    steady[:, :30], erratic[0] = 0, 0
    always = np.ones((3, 90))
    assert erratic.mean() == steady.mean()
    assert paired([(always, erratic)]).within_noise and not paired([(always, steady)]).within_noise
