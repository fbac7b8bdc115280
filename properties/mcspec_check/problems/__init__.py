"""Problems to solve or run: the built-in ones, a user's file, or a Gymnasium environment."""

from pathlib import Path

from mcspec.models import examples
from mcspec_check.errors import InputError
from mcspec_check.problems.problem import Problem
from mcspec_check.problems.problem_file import read

BUILT_IN = {
    "watermelon": (examples.WATERMELON, 10),
    "bandit": (examples.BANDIT, 1),
    "mixed-horizons": (examples.MIXED_HORIZONS, 2),
    "worst-policy": (examples.WORST_POLICY, 3),
    "worse-step": (examples.WORSE_STEP, 2),
    "biased-visits": (examples.BIASED_VISITS, 2),
}
USUAL_HORIZON = 10


def load(name: str) -> Problem:
    """Give the built-in problem, the file or the Gymnasium environment of this name."""
    if name.lower() in BUILT_IN:
        return Problem.of(name.lower(), *BUILT_IN[name.lower()])
    if name.lower().endswith(".json") or (Path(name).exists() and not Path(name).is_dir()):
        return Problem.of(name, read(Path(name)), USUAL_HORIZON)

    from mcspec_check.problems.environments import Unknown, from_gymnasium

    try:
        return from_gymnasium(name)
    except Unknown as error:
        raise InputError(
            f"{name} is not a file, a built-in problem ({', '.join(BUILT_IN)}) or a Gymnasium id: {error}"
        ) from None
