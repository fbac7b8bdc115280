"""The inside of the reference: the trial of 16.47, the lines of Fig. 16.10, and the conventions."""

import random
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import cycle

from hypothesis import given
from hypothesis import strategies as st

from mcspec.control import evaluate, monte_carlo_control, train, update
from mcspec.conventions import Convention
from mcspec.trajectory import Trajectory, rollout
from mcspec_laws.decorators import examples, law
from mcspec_laws.diary import STATES, Diary
from mcspec_laws.edge_cases import SHORT_EPISODES, fractions
from mcspec_laws.strategies import conventions, episode_lists, epsilons, seeds
from mcspec_laws.test_tables import average

TEXT = Convention()
DEPARTURES = [
    Convention(gamma=Fraction(1, 2), first_visit=True),
    Convention(alpha=Fraction(1, 4), horizon=7),
    Convention(gamma=1, alpha=Fraction(1, 4), backward=True),
    Convention(gamma=0, alpha=1),
]


def by_definition(episodes, convention=TEXT, key=lambda x, a: (x, a)):
    """The table, from a list of returns for each key and with none of the reference's equations."""
    returns = defaultdict(list)
    for episode in episodes:
        keys, rewards = [key(x, a) for x, a, _ in episode], [r for _, _, r in episode]
        counted = [t for t in range(len(keys)) if not (convention.first_visit and keys[t] in keys[:t])]
        for t in sorted(counted, reverse=convention.backward):
            if convention.gamma is None:
                returns[keys[t]].append(sum(rewards[t:]) / Fraction((convention.horizon or len(episode)) - t))
            else:
                returns[keys[t]].append(sum(convention.gamma**k * r for k, r in enumerate(rewards[t:])))
    return {key: average(Rs, convention.alpha) for key, Rs in returns.items()}


@law("trial-records-its-steps", cites=("16.47", "E7"))
@given(length=st.integers(1, 6), horizon=st.none() | st.integers(1, 8), terminates=st.booleans())
@examples(length=[1, 2, 3, 400], horizon=[None, 1, 2, 5, 300], terminates=[False, True])
def test_trial_records_its_steps(length, horizon, terminates):
    """A trial is the pairs acted in and the rewards that followed, for T steps. Only a terminated one is padded."""
    env, turn = Diary(3, length, length, terminates), cycle(range(3))
    trial = rollout(env, lambda x: (x + next(turn)) % 3, horizon)
    (steps,) = env.episodes
    T = horizon if horizon and terminates else len(steps)
    assert len(steps) == min(length, horizon or length)
    assert list(trial.pairs) == [(x, (x + t) % 3) for t, (x, _, _) in enumerate(steps)]
    assert list(trial.rewards) == [r for _, _, r in steps] + [0] * (T - len(steps))
    assert trial.T == T


@law("table-by-definition", cites=("16.52", "fig-16.10", "E2"))
@given(episodes=episode_lists, horizon=st.sampled_from([None, 7]))
@examples(episodes=SHORT_EPISODES, horizon=[None, 7])
def test_table_by_definition(episodes, horizon):
    """Lines 4-8 leave in each pair the plain mean of the suffix averages at all its visits, and no other entry."""
    assert evaluate(episodes, horizon) == by_definition(episodes, Convention(horizon=horizon))


@law("conventions-by-definition", cites=("sutton-barto",))
@given(episodes=episode_lists, convention=conventions)
@examples(episodes=SHORT_EPISODES, convention=DEPARTURES)
def test_conventions_by_definition(episodes, convention):
    """Every mix of a γ, first visits, a constant α, its order and a horizon gives the table that it defines."""
    assert convention.evaluate(episodes) == by_definition(episodes, convention)


@law("default-convention-is-the-text", cites=("fig-16.10",))
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_default_convention_is_the_text(episodes):
    """A convention with no departure from the text gives the table of Fig. 16.10, in the order of its steps."""
    assert list(Convention().evaluate(episodes).items()) == list(evaluate(episodes).items())


@law("counts-add-up-to-steps", cites=("fig-16.10", "E2"))
@given(episodes=episode_lists)
def test_counts_add_up_to_steps(episodes):
    """A pair's count is the number of its visits in all trajectories, so the counts add up to the steps."""
    Q, count = {}, Counter()
    for episode in episodes:
        update(Q, count, Trajectory.of(episode))
    assert count == Counter((x, a) for episode in episodes for x, a, _ in episode)


@law("last-pair-never-updated", cites=("16.47", "fig-16.10", "E5"))
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_last_pair_never_updated(episodes):
    """Whatever (x_T,a_T) is, it has no return and changes nothing."""
    pairs, rewards = [(x, a) for x, a, _ in episodes[0]], [r for _, _, r in episodes[0]]
    for last in (pairs[0], ("elsewhere", 0)):
        Q = {}
        update(Q, Counter(), Trajectory([*pairs, last], rewards))
        assert Q == by_definition(episodes[:1])


class RememberedDraws(random.Random):
    """A generator that keeps a list of its uniform draws."""

    getrandbits = random.Random.getrandbits  # keeps `choice` from using `random`

    def __init__(self, seed):
        super().__init__(seed)
        self.drawn = []

    def random(self):
        self.drawn.append(super().random())
        return self.drawn[-1]


@law("policy-changes-between-trajectories", cites=("16.53", "fig-16.10", "E8"))
@given(n=st.integers(1, 4), epsilon=epsilons, seed=seeds)
@examples(n=[2, 3], epsilon=fractions("0 0.3 1"), seed=[0])
def test_policy_changes_between_trajectories(n, epsilon, seed):
    """Each action is 16.53 on two fresh draws, for the table as it stood when its trajectory began."""
    env, rng = Diary(n, seed, length=6), RememberedDraws(seed)
    train(env, 8, epsilon, rng=rng)
    draws = iter(rng.drawn)
    for s, episode in enumerate(env.episodes):
        Q = by_definition(env.episodes[:s])
        for x, a, _ in episode:
            row, rand1, rand2 = [Q.get((x, b), 0) for b in range(n)], next(draws), next(draws)
            if rand1 < epsilon:
                assert a == int(n * rand2)
            else:
                assert row[a] == max(row)


@law("first-policy-is-uniform", cites=("fig-16.10", "E3"))
@given(n=st.integers(1, 4))
def test_first_policy_is_uniform(n):
    """Line 1: even at ε = 0, a long first trajectory tries every action in every state."""
    env = Diary(n, seed=0, length=500)
    train(env, 1, 0, rng=random.Random(0))
    assert {(x, a) for x, a, _ in env.episodes[0]} == {(x, a) for x in range(STATES) for a in range(n)}


@law("control-yields-each-table", cites=("fig-16.10",))
@given(episodes=st.integers(0, 5), horizon=st.sampled_from([None, 2, 6]), seed=seeds)
@examples(episodes=[0, 1, 3], horizon=[None, 2, 6], seed=[0])
def test_control_yields_each_table(episodes, horizon, seed):
    """The figure runs as many trajectories as asked, each folded into one table, and one seed gives one result."""
    env, again = (Diary(2, seed, length=4, terminates=True) for _ in range(2))
    convention = Convention(horizon=horizon)
    for trial, Q in monte_carlo_control(env, episodes, Fraction(1, 2), horizon, random.Random(seed)):
        assert trial == Trajectory.of(env.episodes[-1], horizon)
        assert Q == by_definition(env.episodes, convention)
    assert len(env.episodes) == episodes
    assert train(again, episodes, Fraction(1, 2), horizon, random.Random(seed)) == by_definition(
        env.episodes, convention
    )
