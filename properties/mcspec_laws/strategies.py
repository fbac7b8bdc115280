"""The inputs that Hypothesis draws. Numbers are Fractions, so that the reference can be held to exact answers."""

from fractions import Fraction
from operator import mul

from hypothesis import strategies as st

from mcspec.conventions import Convention
from mcspec.models.mdp import END, MDP, Row
from mcspec.models.values import Policy

SCALES = [Fraction(scale) for scale in ("1", "1/3", "0.1", "100", "1/7000", "1e6", "1e-9")]
PARTS = 4  # every probability in a drawn problem or policy is so many quarters

# Half are small whole numbers, so that zeros, ties and cancelling are common.
numbers = st.integers(-2, 2).map(Fraction) | st.builds(mul, st.integers(-99, 99), st.sampled_from(SCALES))
epsilons = st.builds(Fraction, st.integers(0, 100), st.sampled_from([100, 100, 100, 7000]))
factors = st.builds(Fraction, st.integers(-10, 10), st.just(10))
seeds = st.integers(0, 999)

# Draws in [0,1), which often fall on the end of a cell.
unit_draws = st.builds(Fraction, st.integers(0, 59), st.just(60))

# One state's row of Q.
q_rows = st.lists(numbers, min_size=2, max_size=8)

# A step is a state, an action and the reward that followed.
steps = st.tuples(st.integers(0, 3), st.integers(0, 2), numbers)
episode_lists = st.lists(st.lists(steps, min_size=1, max_size=6), min_size=1, max_size=4)

conventions = st.builds(
    Convention,
    gamma=st.sampled_from([None, Fraction(1, 2), 1, 0]),
    first_visit=st.booleans(),
    alpha=st.sampled_from([None, Fraction(1, 4), 1]),
    backward=st.booleans(),
    horizon=st.sampled_from([None, 7]),
)


@st.composite
def problems(draw: st.DrawFn) -> MDP:
    """A problem with up to three states, one or two actions in each, and steps that may end the episode."""
    states = range(draw(st.integers(1, 3)))
    rows: list[Row] = []
    for x in states:
        for a in range(draw(st.integers(1, 2))):
            p = Fraction(draw(st.integers(1, PARTS)), PARTS)
            for chance in (p, 1 - p):
                rows.append((x, a, draw(st.sampled_from([*states, END])), chance, draw(st.integers(-3, 3))))
    return MDP.of({0: Fraction(1, 3), states[-1]: Fraction(2, 3)} if states[-1] else {0: 1}, rows)


@st.composite
def problems_with_policies(draw: st.DrawFn) -> tuple[MDP, Policy]:
    mdp = draw(problems())
    pi = {}
    for x, actions in mdp.model.items():
        p = Fraction(draw(st.integers(0, PARTS)), PARTS)
        pi[x] = dict(zip(actions, [p, 1 - p] if len(actions) == 2 else [Fraction(1)], strict=True))
    return mdp, pi
