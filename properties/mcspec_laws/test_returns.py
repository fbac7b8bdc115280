"""A return is the mean of the rewards that are still to come (16.49, 16.51 and 16.52).

`subject` is the reference, unless `mcspec check` supplies your code. `subject.approx` then allows for rounding.
"""

from hypothesis import given
from hypothesis import strategies as st

from mcspec.suffixes import returns, second_point_mean, suffix_mean, trajectory_mean
from mcspec_laws.decorators import examples, law
from mcspec_laws.edge_cases import LISTS, drifting, fractions
from mcspec_laws.strategies import factors, numbers


@law("returns-are-suffix-averages", cites=("16.49", "16.51", "16.52"), role="returns", only_if="takes_mean_return")
@given(rewards=st.lists(numbers, min_size=1))
@examples(rewards=[*LISTS, drifting(600)])
def test_returns_are_suffix_averages(subject, rewards):
    """At every step t, the return is the mean of the rewards that are still to come."""
    R, T = subject.returns(rewards), len(rewards)
    for t in range(T):
        assert R[t] == subject.approx(sum(rewards[t:]) / (T - t))


@law("returns-are-discounted-sums", cites=("sutton-barto",), role="returns", only_if="discounts")
@given(rewards=st.lists(numbers, min_size=1))
@examples(rewards=[*LISTS, drifting(600)])
def test_returns_are_discounted_sums(subject, rewards):
    """With a γ, the return at t is r_{t+1} + γ r_{t+2} + γ² r_{t+3} + ... to the end."""
    G, T, gamma = subject.returns(rewards), len(rewards), subject.convention.gamma
    for t in range(0, T, 1 + T // 20):  # some steps of a long episode; the recurrence below covers them all
        assert G[t] == subject.approx(sum(gamma**k * r for k, r in enumerate(rewards[t:])))


@law("returns-follow-recurrence", cites=("16.52",), role="returns")
@given(rewards=st.lists(numbers, min_size=1))
@examples(rewards=[*LISTS, drifting(600)])
def test_returns_follow_recurrence(subject, rewards):
    """R_t = (r_{t+1} + (T-t-1) R_{t+1}) / (T-t), or with a γ, R_t = r_{t+1} + γ R_{t+1}."""
    R, T, gamma = [*subject.returns(rewards), 0], len(rewards), subject.convention.gamma
    for t, r in enumerate(rewards):
        expected = (r + (T - t - 1) * R[t + 1]) / (T - t) if gamma is None else r + gamma * R[t + 1]
        assert R[t] == subject.approx(expected)


@law("returns-are-bounded", cites=("16.49", "16.51", "16.52"), role="returns", only_if="takes_mean_return")
@given(rewards=st.lists(numbers, min_size=1))
@examples(rewards=LISTS)
def test_returns_are_bounded(subject, rewards):
    """A return lies between the least and the greatest of the rewards still to come."""
    for t, R in enumerate(subject.returns(rewards)):
        assert subject.approx(min(rewards[t:])) <= R <= subject.approx(max(rewards[t:]))


@law("returns-shift-and-scale", cites=("16.49", "16.51", "16.52"), role="returns", only_if="takes_mean_return")
@given(rewards=st.lists(numbers, min_size=1), a=factors, b=numbers)
@examples(rewards=LISTS, a=fractions("-1/2"), b=fractions("3"))
def test_returns_shift_and_scale(subject, rewards, a, b):
    """Turning each reward r into ar + b turns each return R into aR + b."""
    before, after = subject.returns(rewards), subject.returns([a * r + b for r in rewards])
    for t, R in enumerate(before):
        assert after[t] == subject.approx(a * R + b)


@law("first-return-averages-all", cites=("16.49",))
@given(r=st.lists(numbers, min_size=1))
def test_first_return_averages_all(r):
    """T times the return of the first point is the sum of the T rewards."""
    for T in range(1, len(r) + 1):
        assert T * trajectory_mean(r, T) == sum(r[:T])


@law("second-return-drops-first-reward", cites=("16.51",))
@given(r=st.lists(numbers, min_size=2))
def test_second_return_drops_first_reward(r):
    """T-1 times the return of the second point is the sum of all the rewards but the first."""
    for T in range(2, len(r) + 1):
        assert (T - 1) * second_point_mean(r, T) == sum(r[1:T])


@law("linear-returns-equal-literal", cites=("16.52",))
@given(r=st.lists(numbers, min_size=1))
@examples(r=LISTS)
def test_linear_returns_equal_literal(r):
    """The one backward pass that Fig. 16.10 uses equals the literal 16.52 at every t."""
    assert returns(r) == [suffix_mean(r, t, len(r)) for t in range(len(r))]
