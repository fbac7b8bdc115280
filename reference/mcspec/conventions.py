"""The named departures from the text, and the exact table that each one gives."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mcspec.arithmetic import Number, finite, require
from mcspec.control import Table
from mcspec.means import incremental_mean
from mcspec.suffixes import returns
from mcspec.trajectory import Pair, State, Step, Trajectory


def discounted_returns(rewards: Sequence[Number], gamma: Number) -> list[Number]:
    """G_t = Σ_{i=t+1..T} γ^(i-t-1) · r_i at t = 0..T-1,  for γ in [0,1].

    >>> discounted_returns([0, 0, 4], gamma=0.5)
    [1.0, 2.0, 4.0]
    """
    require(len(rewards) >= 1, "a return needs T ≥ 1 rewards")
    require(0 <= gamma <= 1, "γ must lie in [0,1]")
    G: Number = 0
    backwards = [G := r + gamma * G for r in reversed(rewards)]
    require(finite(G), "every reward must be finite, not NaN or infinite")
    return backwards[::-1]


@dataclass(frozen=True)
class Convention:
    """How episodes become a table. The defaults are the text's; Sutton and Barto take a γ and the first visit.

    >>> Convention(gamma=0.5, first_visit=True).evaluate([[("x", 0, 1), ("x", 0, 2)]])
    {('x', 0): 2.0}
    """

    gamma: Number | None = None  # discount the rewards, where 16.52 takes their mean
    first_visit: bool = False  # update a pair once per episode
    alpha: Number | None = None  # a constant step size, where 16.50 has 1/s
    backward: bool = False  # update an episode's last step first, which matters only with α
    horizon: int | None = None  # pad shorter episodes (E7)

    def __post_init__(self) -> None:
        require(self.alpha is None or 0 < self.alpha <= 1, "α must lie in (0,1]")

    def returns(self, rewards: Sequence[Number]) -> list[Number]:
        return returns(rewards) if self.gamma is None else discounted_returns(rewards, self.gamma)

    def samples(self, steps: Iterable[Step]) -> list[tuple[Pair, Number]]:
        """The returns that one episode contributes, in the order in which they are applied."""
        trajectory = Trajectory.of(steps, self.horizon)
        visits = list(zip(trajectory.pairs, self.returns(trajectory.rewards), strict=False))
        if self.first_visit:
            first = dict(reversed(visits))
            visits = [(pair, first[pair]) for pair in dict.fromkeys(trajectory.pairs)]
        return visits[::-1] if self.backward else visits

    def mean(self, q: Number, s: int, r: Number) -> Number:
        return incremental_mean(q, s, r) if self.alpha is None else q + self.alpha * (r - q)

    def evaluate(self, episodes: Iterable[Iterable[Step]]) -> Table:
        Q: Table = {}
        count: Counter[Pair] = Counter()
        for steps in episodes:
            for pair, G in self.samples(steps):
                count[pair] += 1
                Q[pair] = self.mean(Q.get(pair, 0), count[pair], G)
        return Q

    def predict(self, episodes: Iterable[Iterable[Step]]) -> dict[State, Number]:
        """V(x) = the mean of the returns that followed x,  for episodes that one fixed policy played.

        Prediction is lines 4-8 of Fig. 16.10 without line 9, so the policy never changes. `evaluate` gives its Q. V is
        the same table with the actions ignored, so a first visit is the first to the state.

        >>> Convention(gamma=1, first_visit=True).predict([[("x", 0, 1), ("x", 1, 2)], [("x", 1, 0)]])
        {'x': Fraction(3, 2)}
        """
        table = self.evaluate([(x, None, r) for x, _, r in steps] for steps in episodes)
        return {x: value for (x, _), value in table.items()}
