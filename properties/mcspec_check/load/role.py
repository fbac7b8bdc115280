"""One role of a subject, as the laws see it: a function from JSON values to JSON values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from mcspec_check.findings import Kind

if TYPE_CHECKING:
    from mcspec_check.record.recording import Recording

# Each role's own arguments, in order.
ROLES = {
    "batch_mean": ("values",),
    "incremental_mean": ("q", "s", "r"),
    "returns": ("rewards",),
    "action_probabilities": ("q_values", "epsilon"),
    "choose_action": ("q_values", "epsilon"),
    "evaluate": ("episodes",),
    "train": ("env", "episodes", "epsilon"),
}
# The kinds of exception that say more than that the code broke.
REFUSED_SETTING = "refused-setting"  # it insists on a narrower range for ε, γ or α
BEST_LACKS_ITS_SHARE = "best-lacks-its-share"  # the best action had 1-ε and each other one ε/n
OURS = "ours"  # the fault is in mcspec itself
MISFIT = "misfit"  # the probe did not fit the code, which is never the code's fault


class Raised(Exception):
    """The subject raised, or gave something that is not the role's kind of result. The law fails."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class Cause(Enum):
    """Why a subject was lost."""

    TIMEOUT = auto()
    MEMORY = auto()
    FILES = auto()
    EXIT = auto()
    PROTOCOL = auto()


class Lost(Exception):
    """The subject hung, died or broke the protocol, and cannot be called again. The law is an error."""

    def __init__(self, message: str, cause: Cause = Cause.PROTOCOL) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Role:
    """Call it with the role's arguments by name, and with any of `takes`.

    `evaluate` takes episodes of [state, action, reward] with small whole numbers for states and actions, and gives
    rows of [state, action, value]. `choose_action` also takes `draws` and `seed`, and gives that many actions.
    Numbers may come back as NaN or infinite.
    """

    name: str
    call: Callable[[dict[str, Any]], Any]
    # What was bound to what, for the report.
    binding: str = ""
    # Which of epsilon, gamma, alpha, horizon and episodes we can set.
    takes: frozenset[str] = frozenset()
    # What the code says that it uses where we set nothing, such as {"gamma": 0.9}.
    own: dict[str, float] = field(default_factory=dict)
    # The only number of actions, and the most states, that the code is written for.
    actions: int | None = None
    states: int | None = None
    # The most steps that an episode of its own world can have.
    longest: int | None = None
    # For `train`: whether its episodes follow a probe's script. If not, its own world decides how long they are.
    scripted: bool = True
    # For a helper function in a Python file: gives the lines that are likeliest to be wrong.
    locate: Callable[[dict[str, Any]], Any] | None = None

    def __call__(self, **arguments: Any) -> Any:
        return self.call(arguments)


@dataclass
class Learner:
    """One learner, with all that was seen of it. Every route to a verdict ends in one of these."""

    name: str
    line: int | None = None
    kind: Kind = Kind.CONTROL
    # What it did on its own world, one for each table that it trained. A log and the recorder give one.
    runs: list["Recording"] = field(default_factory=list)
    # Plays a probe, where the author could have. A Python worker's reply also has the run as "recording".
    role: Role | None = None
    # What was taken for what, for the report.
    binding: str = ""
    # Signs of another algorithm, such as "off-policy Monte Carlo". A table that is right by ours outweighs them.
    resembles: str = ""
    # It writes its table while an episode is still going on, as Sarsa and Q-learning do.
    writes_while_playing: bool = False
    # What could not be identified for certain. Only a fit, to a convention or to a named fault, then gives a verdict.
    doubt: str = ""
    # Two discrete states of its own world that were seen to get one row of the table.
    merged_states: tuple[str, ...] = ()
    # An episode on its own world never ended, because it steps on after `truncated`.
    env_id: str | None = None  # of the Gymnasium world that it trained on
    runs_past_truncation: bool = False
    # Gives the lines behind a failure, where its code was watched. `diagnose.lines.Locator` says what it is asked.
    locate: Callable[[dict[str, Any]], Any] | None = None


@dataclass
class Offer:
    """What a subject has for us. A second function in one role is kept under "role name"."""

    roles: dict[str, Role] = field(default_factory=dict)
    # Why some part of it cannot be judged: a verdict, "error" or "inconclusive", and a message.
    problems: list[tuple[str, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    learners: list[Learner] = field(default_factory=list)

    def problem(self, verdict: str, message: str) -> None:
        self.problems.append((verdict, message))
