"""Q is the mean of its returns: all at once (16.48), or one return at a time (16.50).

`subject` is the reference, unless `mcspec check` supplies your code. `subject.approx` then allows for rounding.
"""

from fractions import Fraction
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from mcspec.means import sample_mean
from mcspec_laws.decorators import examples, law
from mcspec_laws.edge_cases import LISTS, drifting, fractions
from mcspec_laws.strategies import factors, numbers, seeds


@law("incremental-equals-batch", cites=("16.48", "16.50"), role="incremental_mean", only_if="steps_by_count")
@given(returns=st.lists(numbers, min_size=1))
@examples(returns=LISTS)
def test_incremental_mean_equals_batch_mean(subject, returns):
    """After each return, 16.50 gives the mean of the returns so far, which is 16.48."""
    q = 0
    for s, r in enumerate(returns, start=1):
        q = subject.incremental_mean(q, s, r)
        assert q == subject.approx(sum(returns[:s]) / s)


@law("incremental-ignores-order", cites=("16.48", "16.50"), role="incremental_mean", only_if="steps_by_count")
@given(returns=st.lists(numbers, min_size=1), shuffle=seeds)
@examples(returns=LISTS[:-1], shuffle=[1])
def test_incremental_mean_ignores_order(subject, returns, shuffle):
    """16.50 ends at the same mean whatever the order of the returns."""
    q = 0
    for s, r in enumerate(Random(shuffle).sample(returns, len(returns)), start=1):
        q = subject.incremental_mean(q, s, r)
    assert q == subject.approx(sum(returns) / len(returns))


@law("incremental-steps-toward-return", cites=("16.50",), role="incremental_mean")
@given(q=numbers, s=st.integers(1, 40), r=numbers)
@examples(q=fractions("0 3"), s=[1, 2, 3, 101, 5000, 10**7], r=fractions("1 0 -1/3"))
def test_incremental_mean_steps_toward_the_return(subject, q, s, r):
    """One update moves Q toward the return by 1/s of the gap (the book's 16.3), or by a constant α of it."""
    step = subject.convention.alpha or Fraction(1, s)
    assert subject.incremental_mean(q, s, r) == subject.approx(q + step * (r - q))


@law("mean-is-sum-over-count", cites=("16.48",), role="batch_mean")
@given(values=st.lists(numbers, min_size=1))
@examples(values=[*LISTS, drifting(2500)])
def test_mean_is_sum_over_count(subject, values):
    """The mean of m returns is their sum divided by m."""
    assert subject.batch_mean(values) == subject.approx(sum(values) / len(values))


@law("mean-is-bounded", cites=("16.48",), role="batch_mean")
@given(values=st.lists(numbers, min_size=1))
@examples(values=LISTS)
def test_mean_is_bounded(subject, values):
    """The mean lies between the least return and the greatest."""
    mean = subject.batch_mean(values)
    assert subject.approx(min(values)) <= mean <= subject.approx(max(values))


@law("mean-shifts-and-scales", cites=("16.48",), role="batch_mean")
@given(values=st.lists(numbers, min_size=1), a=factors, b=numbers)
@examples(values=LISTS, a=fractions("-1/2"), b=fractions("3"))
def test_mean_shifts_and_scales(subject, values, a, b):
    """Turning each return R into aR + b turns the mean Q into aQ + b."""
    before, after = subject.batch_mean(values), subject.batch_mean([a * R + b for R in values])
    assert after == subject.approx(a * before + b)


@law("mean-of-first-m", cites=("16.48",))
@given(values=st.lists(numbers, min_size=1))
def test_mean_of_first_m(values):
    """The first m returns differ from Q_m by 0 in all, and later ones play no part."""
    for m in range(1, len(values) + 1):
        Q = sample_mean(values, m)
        assert sum(R - Q for R in values[:m]) == 0
