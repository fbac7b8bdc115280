"""Prediction: the values V or Q of a policy that stays fixed, from the episodes that it played."""

from collections import Counter
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from mcspec.conventions import Convention
from mcspec.models import values
from mcspec.models.paths import paths
from mcspec_laws.decorators import examples, law
from mcspec_laws.edge_cases import SHORT_EPISODES
from mcspec_laws.strategies import conventions, episode_lists, problems_with_policies
from mcspec_laws.test_control import DEPARTURES, by_definition


@law("state-values-by-definition", cites=("prediction",))
@given(episodes=episode_lists, convention=conventions)
@examples(episodes=SHORT_EPISODES, convention=DEPARTURES)
def test_state_values_by_definition(episodes, convention):
    """V(x) averages the returns that followed x. A first visit is the first to the state, whatever the action."""
    assert convention.predict(episodes) == by_definition(episodes, convention, key=lambda x, a: x)


@law("state-value-averages-its-pairs", cites=("prediction",))
@given(episodes=episode_lists, gamma=st.sampled_from([None, Fraction(1, 2)]))
def test_state_value_averages_its_pairs(episodes, gamma):
    """When every visit counts, V(x) is the mean of the Q(x,a), each weighted by its number of visits."""
    V, Q = Convention(gamma).predict(episodes), Convention(gamma).evaluate(episodes)
    for x in V:
        visits = Counter(a for episode in episodes for y, a, _ in episode if y == x)
        assert V[x] == sum(count * Q[x, a] for a, count in visits.items()) / visits.total()


@law("first-visit-prediction-is-unbiased", cites=("prediction", "16.48", "N4"))
@given(problem=problems_with_policies(), T=st.integers(1, 3))
def test_first_visit_prediction_is_unbiased(problem, T):
    """For the state and the pair that a trajectory starts in, the first-visit V and Q have means V_T^π and Q_T^π."""
    (mdp, pi), convention = problem, Convention(first_visit=True, horizon=T)
    true_q = values.policy_values(mdp, pi, T)
    for x in mdp.model:
        trials = list(paths(mdp, pi, x, T))
        mean_v = sum(chance * convention.predict([steps])[x] for chance, steps in trials)
        assert mean_v == values.state_value(pi[x], true_q[x])
        for a, share in pi[x].items():
            starting = [(chance, steps) for chance, steps in trials if steps[0][1] == a]
            assert (
                sum(chance * convention.evaluate([steps])[x, a] for chance, steps in starting) == share * true_q[x][a]
            )
