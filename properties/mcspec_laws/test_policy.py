"""The ε-greedy policy: the probabilities of 16.54, and the two draws of 16.53 that give them.

`subject` is the reference, unless `mcspec check` supplies your code. `subject.approx` then allows for rounding.
"""

from collections import Counter
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from mcspec.policy import action_probabilities, epsilon_greedy, epsilon_greedy_as_printed
from mcspec_laws.decorators import examples, law
from mcspec_laws.edge_cases import Q_ROWS, fractions
from mcspec_laws.strategies import epsilons, numbers, q_rows, unit_draws


@law("argmax-probability", cites=("16.54", "E3"), role="action_probabilities", only_if="knows_epsilon")
@given(q_values=q_rows, epsilon=epsilons)
@examples(q_values=Q_ROWS, epsilon=fractions("0.2 0.9 0 1 1/7000"))
def test_argmax_probability(subject, q_values, epsilon):
    """Of n actions, the best has probability 1-ε+ε/n and each other ε/n. Any k that tie have 1-ε+kε/n between them."""
    pi, n = subject.action_probabilities(q_values, epsilon), len(q_values)
    best = subject.best_actions(q_values)  # just one, unless there is a tie
    assert sum(pi[a] for a in best) == subject.approx(1 - epsilon + len(best) * epsilon / n)
    for action in range(n):
        if action not in best:
            assert pi[action] == subject.approx(epsilon / n)


@law("probabilities-sum-to-one", cites=("16.54",), role="action_probabilities")
@given(q_values=q_rows, epsilon=epsilons)
@examples(q_values=Q_ROWS, epsilon=fractions("0.2"))
def test_probabilities_sum_to_one(subject, q_values, epsilon):
    """The probabilities of a state's actions add up to 1, ties or not."""
    assert sum(subject.action_probabilities(q_values, epsilon)) == subject.approx(1)


@law("exploration-floor", cites=("16.54",), role="action_probabilities")
@given(q_values=q_rows, epsilon=epsilons)
@examples(q_values=Q_ROWS, epsilon=fractions("0.2"))
def test_exploration_floor(subject, q_values, epsilon):
    """No action falls below ε/n, and only a best action rises above it."""
    pi, best = subject.action_probabilities(q_values, epsilon), subject.best_actions(q_values)
    floor = epsilon / len(pi)
    if not subject.knows_epsilon:  # its own schedule may have lowered ε
        floor = min(max(min(pi), 0), floor)
    for action, p in enumerate(pi):
        assert subject.approx(floor) <= p <= subject.approx(1 if action in best else floor)


@law("epsilon-extremes", cites=("16.54",), role="action_probabilities", only_if="takes_epsilon")
@given(q_values=q_rows, epsilon=st.sampled_from(fractions("0 1")))
@examples(q_values=Q_ROWS, epsilon=fractions("0 1"))
def test_epsilon_extremes(subject, q_values, epsilon):
    """At ε = 0 only a best action is taken, and at ε = 1 all are alike."""
    pi = subject.action_probabilities(q_values, epsilon)
    if epsilon == 0:
        assert sum(pi[a] for a in subject.best_actions(q_values)) == subject.approx(1)
    else:
        for action in range(len(pi)):
            assert pi[action] == subject.approx(Fraction(1, len(pi)))


@law("relabelling-actions", cites=("16.54",), role="action_probabilities", only_if="knows_epsilon")
@given(q_values=q_rows, epsilon=epsilons)
@examples(q_values=Q_ROWS, epsilon=fractions("0.2"))
def test_relabelling_actions(subject, q_values, epsilon):
    """Where one action is best, numbering the actions backwards changes no action's probability."""
    pi = subject.action_probabilities(q_values, epsilon)
    backwards = subject.action_probabilities(q_values[::-1], epsilon)
    if len(subject.best_actions(q_values)) == 1:
        for action, p in enumerate(reversed(backwards)):
            assert p == subject.approx(pi[action])


@law("ties-share-equally", cites=("16.54", "E3"))
@given(q_values=q_rows, epsilon=epsilons)
@examples(q_values=Q_ROWS, epsilon=fractions("0.1"))
def test_ties_share_equally(q_values, epsilon):
    """The reference gives each of k tied best actions (1-ε)/k + ε/n."""
    k, n = q_values.count(max(q_values)), len(q_values)
    expected = [(1 - epsilon) / k + epsilon / n if q == max(q_values) else epsilon / n for q in q_values]
    assert action_probabilities(q_values, epsilon) == expected


@law("only-the-order-matters", cites=("16.54",))
@given(q_values=q_rows, epsilon=epsilons, b=numbers)
def test_only_the_order_matters(q_values, epsilon, b):
    """Turning each Q into Q³ + b keeps the order, and so the policy."""
    assert action_probabilities([q**3 + b for q in q_values], epsilon) == action_probabilities(q_values, epsilon)


def areas(draw, best, n, epsilon):
    """The part of the unit square of (rand1, rand2) that gives each action, for an ε of so many tenths.

    No box of this grid straddles ε, 1-ε or the end of a cell, so counting the boxes measures the areas exactly.
    """
    centres = [(Fraction(2 * i + 1, 20), Fraction(2 * j + 1, 2 * n)) for i in range(10) for j in range(n)]
    boxes = Counter(draw(best, n, epsilon, rand1, rand2) for rand1, rand2 in centres)
    return [Fraction(boxes[a], len(centres)) for a in range(n)]


@law("argmax-area", cites=("16.53", "16.54"))
@given(n=st.integers(1, 6), tenths=st.integers(0, 10))
@examples(n=[1, 2, 3], tenths=[0, 1, 10])
def test_argmax_area(n, tenths):
    """16.53 gives the best action an area of 1-ε+ε/n of the two draws' unit square, and each other ε/n."""
    epsilon = Fraction(tenths, 10)
    for best in {0, n - 1}:
        expected = [1 - epsilon + epsilon / n if a == best else epsilon / n for a in range(n)]
        assert areas(epsilon_greedy, best, n, epsilon) == expected


@law("printed-draw-is-reversed", cites=("16.53", "E1"))
@given(n=st.integers(1, 6), tenths=st.integers(0, 10))
def test_printed_draw_is_reversed(n, tenths):
    """As printed, 16.53 gives the best action an area of ε + (1-ε)/n."""
    epsilon = Fraction(tenths, 10)
    assert areas(epsilon_greedy_as_printed, 0, n, epsilon)[0] == epsilon + (1 - epsilon) / n


@law("cells-are-half-open", cites=("16.53", "E4"))
@given(n=st.integers(1, 6), epsilon=epsilons, rand1=unit_draws, rand2=unit_draws)
@examples(n=[2, 4], epsilon=fractions("0 1/2 1"), rand1=fractions("0 1/2 0.999"), rand2=fractions("0 1/2 0.999"))
def test_cells_are_half_open(n, epsilon, rand1, rand2):
    """16.53 takes action ⌊n · rand2⌋ just when rand1 < ε; as printed, just when rand1 ≤ 1-ε."""
    best, cell = n - 1, int(n * rand2)
    assert epsilon_greedy(best, n, epsilon, rand1, rand2) == (cell if rand1 < epsilon else best)
    assert epsilon_greedy_as_printed(best, n, epsilon, rand1, rand2) == (best if rand1 > 1 - epsilon else cell)
