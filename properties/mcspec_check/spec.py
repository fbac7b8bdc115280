"""What the user declares a subject to be. A value of None is undeclared."""

from dataclasses import dataclass

from mcspec.conventions import Convention
from mcspec_check.errors import InputError

SPECS = ("zhou", "sutton-barto")
VISITS = ("every", "first")
SCHEDULES = ("constant", "any")
MAX_HORIZON = 1_000_000
MAX_ACTIONS = 10_000
LONGEST_PROBE = 1100  # steps in an episode, where we choose
MAX_REWARDS = 400_000  # in one probe


def refuse_large_probes(length: int | None, actions: int) -> None:
    if (length := length or LONGEST_PROBE) * actions > MAX_REWARDS:
        raise InputError(f"{length:,} steps of {actions:,} actions are over the limit of {MAX_REWARDS:,} in a probe")


@dataclass(frozen=True)
class Spec:
    """Its fields are the options of `check` and `audit`, and the keywords of their Python forms."""

    spec: str | None = None
    visits: str | None = None
    gamma: float | None = None
    alpha: float | None = None
    epsilon: float | None = None
    horizon: int | None = None
    schedule: str | None = None
    actions: int | None = None
    env: str | None = None

    def __post_init__(self) -> None:
        domains = {
            "spec": (self.spec in (None, *SPECS), " or ".join(SPECS)),
            "visits": (self.visits in (None, *VISITS), " or ".join(VISITS)),
            "schedule": (self.schedule in (None, *SCHEDULES), " or ".join(SCHEDULES)),
            "gamma": (self.gamma is None or 0 <= self.gamma <= 1, "in [0,1]"),
            "alpha": (self.alpha is None or 1e-12 <= self.alpha <= 1, "from 1e-12 to 1"),
            "epsilon": (self.epsilon is None or 0 <= self.epsilon <= 1, "in [0,1]"),
            "horizon": (self.horizon is None or 1 <= self.horizon <= MAX_HORIZON, f"from 1 to {MAX_HORIZON:,}"),
            "actions": (self.actions is None or 1 <= self.actions <= MAX_ACTIONS, f"from 1 to {MAX_ACTIONS:,}"),
        }
        for name, (holds, domain) in domains.items():
            if not holds:
                raise InputError(f"--{name} must be {domain}, not {getattr(self, name)!r}")

    @property
    def discounted(self) -> bool:
        """Declaring a γ turns the mean return into a discounted one, under either spec."""
        return self.spec == "sutton-barto" or self.gamma is not None

    @property
    def first_visit(self) -> bool:
        return self.visits == "first" if self.visits else self.spec == "sutton-barto"

    @property
    def is_strict(self) -> bool:
        """Whether code must be right in any world, as in the books: a spec is declared, and no world."""
        return bool(self.spec and not self.env)

    def convention(self, gamma: float | None = None, alpha: float | None = None) -> Convention:
        """The exact rule, given what the subject was called with for the values left undeclared."""
        gamma = next((g for g in (self.gamma, gamma) if g is not None), 1.0)
        return Convention(
            gamma if self.discounted else None, self.first_visit, self.alpha or alpha, horizon=self.horizon
        )

    def __str__(self) -> str:
        return " ".join(self.flags())

    def flags(self) -> list[str]:
        """The command-line words that declare this."""
        declared = {name: value for name, value in vars(self).items() if value is not None}
        return [word for name, value in declared.items() for word in (f"--{name}", str(value))]
