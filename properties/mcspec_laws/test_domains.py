"""The reference's edges: what it refuses, and what kind of number it gives."""

from fractions import Fraction
from math import inf, nan

from hypothesis import given
from hypothesis import strategies as st
from numpy import float64

from mcspec.control import evaluate, train
from mcspec.conventions import Convention, discounted_returns
from mcspec.means import batch_mean, incremental_mean, sample_mean
from mcspec.policy import action_probabilities, choose_action, epsilon_greedy, epsilon_greedy_as_printed, probability
from mcspec.suffixes import returns, second_point_mean, suffix_mean, trajectory_mean
from mcspec.trajectory import Trajectory, rollout
from mcspec_laws.decorators import examples, law
from mcspec_laws.diary import Diary

PAIR = ("x", 0)


def refusals(improbable):
    """The words that a refusal must hold, then a call outside that domain. `improbable` is not in [0,1]."""
    yield "T ≥ 1", Trajectory, ([PAIR], [])
    yield "1 to T+1 pairs", Trajectory, ([], [1])
    yield "1 to T+1 pairs", Trajectory, ([PAIR] * 4, [1, 1])
    yield "1 to T+1 pairs", Trajectory, ([PAIR] * 5, [1, 1, 1])
    yield "longer than its horizon", Trajectory.of, ([(*PAIR, 1)] * 2, 1)
    yield "horizon needs T ≥ 1", rollout, (Diary(2, 0, 3), hash, 0)
    yield "m ≥ 1", batch_mean, ([],)
    yield "that many terms", sample_mean, ([1], 2)
    yield "T ≥ 1", trajectory_mean, ([], 0)
    yield "T ≥ 2", second_point_mean, ([1], 1)
    yield "T ≥ 1", returns, ([],)
    yield "T ≥ 1", discounted_returns, ([], 1)
    yield "n ≥ 1", action_probabilities, ([], 0)
    yield "negative", train, (Diary(2, 0, 3), -1, 0)
    yield from (("s ≥ 1", incremental_mean, (0, s, 1)) for s in (0, -1, 1.5))
    yield from (("0 ≤ t < T", suffix_mean, ([1, 1], t, 2)) for t in (-1, 2, 3))
    yield from (("1 ≤ k ≤ n", probability, (True, 2, 0, k)) for k in (-1, 0, 3))
    yield from (("α must", Convention, (None, False, alpha)) for alpha in (0, improbable))
    for bad in (nan, inf, -inf):
        yield from (("finite", function, ([1, bad],)) for function in (batch_mean, returns))
        yield from (("finite", function, ([1, bad], 0.5)) for function in (discounted_returns, action_probabilities))
        yield from (("finite", incremental_mean, arguments) for arguments in ((bad, 2, 0), (0, 2, bad)))
    yield from (("ε must", function, ([1, 0], improbable)) for function in (action_probabilities, choose_action))
    yield "ε must", train, (Diary(2, 0, 3), 0, improbable)
    yield "γ must", discounted_returns, ([1], improbable)
    for draw in (epsilon_greedy, epsilon_greedy_as_printed):
        yield from (("one of the n", draw, (best, 2, 0, 0, 0)) for best in (-1, 2, 3))
        yield "ε must", draw, (0, 2, improbable, 0, 0)
        yield from (("[0,1)", draw, (0, 2, 0, bad, 0)) for bad in (1, improbable))
        yield from (("[0,1)", draw, (0, 2, 0, 0, bad)) for bad in (1, improbable))


@law("domains-are-enforced", cites=("16.47", "16.48", "16.49", "16.50", "16.51", "16.52", "16.53", "16.54", "E4", "E5"))
@given(improbable=st.floats(max_value=0, exclude_max=True) | st.floats(min_value=1, exclude_min=True))
@examples(improbable=[-0.1, 1.1, nan, float64(2)])  # NumPy's comparisons give its own False, not Python's
def test_domains_are_enforced(improbable):
    """Input outside an equation's domain raises a ValueError that names the domain."""
    for words, function, arguments in refusals(improbable):
        try:
            answer = function(*arguments)
        except ValueError as error:
            assert words in str(error), f"{function.__qualname__}{arguments} was refused with: {error}"
        else:
            raise AssertionError(f"{function.__qualname__}{arguments} was not refused, and gave {answer}")


@law("numbers-keep-their-kind", cites=("16.48", "16.50", "16.52", "16.54"))
@given(one=st.sampled_from([1, Fraction(1), 1.0]))
def test_numbers_keep_their_kind(one):
    """Ints and Fractions give exact Fractions, and floats give floats."""
    kind = float if isinstance(one, float) else Fraction
    thirds = [
        batch_mean([one, 0, 0]),
        incremental_mean(0, 3, one),
        returns([one, 0, 0])[0],
        action_probabilities([1, 0, 0], one)[0],
        evaluate([[(0, 0, one), (1, 0, 0), (1, 0, 0)]])[0, 0],
    ]
    for third in thirds:
        assert type(third) is kind and third == kind(1) / 3
