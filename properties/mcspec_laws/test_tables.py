"""The table that lines 4-8 of Fig. 16.10 make from episodes. An episode is a list of (state, action, reward) steps."""

from collections import defaultdict
from dataclasses import replace

from hypothesis import given

from mcspec_laws.decorators import examples, law
from mcspec_laws.edge_cases import LONG_EPISODES, SHORT_EPISODES
from mcspec_laws.strategies import episode_lists


def visited(episodes):
    return dict.fromkeys((x, a) for episode in episodes for x, a, _ in episode)


def returns_by_pair(episodes, convention):
    returns = defaultdict(list)
    for episode in episodes:
        for pair, R in convention.samples(episode):
            returns[pair].append(R)
    return returns


def average(returns, alpha, initial_q=0):
    """The plain mean. With a constant α, each older return has 1-α times the weight of the next."""
    if alpha is None:
        return sum(returns) / len(returns)
    weighted = sum(alpha * (1 - alpha) ** age * R for age, R in enumerate(reversed(returns)))
    return weighted + (1 - alpha) ** len(returns) * initial_q


@law("table-averages-returns", cites=("16.52", "fig-16.10"), role="evaluate")
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES + LONG_EPISODES)
def test_table_averages_returns(subject, episodes):
    """Each Q is the mean of the returns that followed its pair. With a constant α, recent returns weigh more."""
    initial_q, Q = subject.initial_q(), subject.evaluate(episodes)
    for pair, returns in returns_by_pair(episodes, subject.convention).items():
        assert Q.get(pair, 0) == subject.approx(average(returns, subject.convention.alpha, initial_q))


@law("unvisited-pairs-left-alone", cites=("fig-16.10",), role="evaluate", only_if="starts_at_zero")
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_unvisited_pairs_left_alone(subject, episodes):
    """A pair that no episode visits has no value in the table, or is still 0."""
    Q = subject.evaluate(episodes)
    for pair in Q.keys() - visited(episodes):
        assert Q[pair] == subject.approx(0)


@law("episode-order-is-irrelevant", cites=("16.52", "fig-16.10"), role="evaluate", only_if="steps_by_count")
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_episode_order_is_irrelevant(subject, episodes):
    """The same episodes in reverse order give the same table."""
    Q, reverse = subject.evaluate(episodes), subject.evaluate(episodes[::-1])
    for pair in visited(episodes):
        assert reverse.get(pair, 0) == subject.approx(Q.get(pair, 0))


@law("table-is-bounded", cites=("16.52", "fig-16.10"), role="evaluate", only_if="only_averages")
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_table_is_bounded(subject, episodes):
    """The Q of a visited pair lies between the least reward and the greatest."""
    Q, rewards = subject.evaluate(episodes), [r for episode in episodes for _, _, r in episode]
    least, greatest = min(rewards), max(rewards)
    for pair in visited(episodes):
        assert subject.approx(least) <= Q.get(pair, 0) <= subject.approx(greatest)


@law("short-episodes-are-padded", cites=("16.52", "E7"), role="evaluate", only_if="pads_episodes")
@given(episodes=episode_lists)
@examples(episodes=SHORT_EPISODES)
def test_short_episodes_are_padded(subject, episodes):
    """Given a horizon, an episode that ends early earns 0 for the steps that are left."""
    horizon = subject.convention.horizon or len(episodes[0]) + 1
    short = [episode[: min(horizon - 1, 3)] for episode in episodes]
    initial_q, Q = subject.initial_q(), subject.evaluate(short, horizon)
    for pair, returns in returns_by_pair(short, replace(subject.convention, horizon=horizon)).items():
        assert Q.get(pair, 0) == subject.approx(average(returns, subject.convention.alpha, initial_q))
