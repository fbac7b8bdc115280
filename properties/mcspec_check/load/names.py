"""What people call things."""

import re
from functools import cache

_COUNT = r"(?:n|nb|no|num|number|numof|numberof|max|total|train|training|numtrain|ntrain|numtraining)"
_EPISODES = r"(?:episodes?|eps?|epis?|trajector(?:y|ies)|trajs?|trials?|games?|rollouts?|epochs?|iters?|iterations?)"
_EPSILON = r"(?:eps|epsi|eps[iy]ll?on|episilon|espilon|ε|ϵ)"
_START = r"(?:init|initial|start|starting|max|0)"

# Matched against a name in lower case, without its underscores. The first match wins.
_MEANINGS = {
    "env maker": r"(?:make|create|get|build)env|env(?:fn|func|factory|maker|creator|class|cls)",
    "env id": r"env(?:ironment)?(?:name|id)",
    "env": r"\w*env|\w*environment|world|game|mdp",
    "epsilon": rf"{_EPSILON}(?:greedy|val.*|rate)?|egreedy|explor(?:e|ation)(?:rate|prob.*|{_EPSILON})?|探索.?率",
    "episodes": rf"{_COUNT}?(?:of)?{_EPISODES}(?:s?(?:count|num|number|total|max|torun|totrain))?",
    "first epsilon": rf"{_START}{_EPSILON}|{_EPSILON}{_START}",
    "least epsilon": rf"(?:min|end|final){_EPSILON}|{_EPSILON}(?:min|end|final)",
    "gamma": r"gamm?a|γ|折扣.*|disc|discount(?:ing)?(?:factor|rate)?|rewarddecay",
    "alpha": r"alpha|alfa|α|lr|learn(?:ing)?rate|stepsize",
    "horizon": r"t|horizon|(?:n|num)?(?:time)?steps|(?:episode|ep|trajectory)?len(?:gth)?|stepsperepisode",
    "cap": r"max(?:episode|ep|num)?(?:t|(?:time)?steps?|len|length)(?:perepisode|perep)?|tmax|(?:step|time)limit",
    "n_actions": r"na|(?:n|nb|num|numberof)(?:actions?|acts?|arms)|(?:actions?|act)(?:n|num|count|size|dim|spacesize)",
    "n_states": r"ns|(?:n|nb|num|numberof)(?:states?|obs)|(?:states?|obs)(?:n|num|count|size|dim|spacesize)",
    "actions": r"(?:all|possible|valid|legal|available)?actions|action(?:s?list|set)",
    "action_space": r"act(?:ion)?space",
    "observation_space": r"obs(?:ervation)?space",
    "rng": r"rng|rand|rnd|random|gen|generator|randomstate|nprandom",
    "seed": r"(?:random|rng)?seed",
    "q": r"q(?:s|sa|x|row|tab|table|vals?|values?|func|function|dict|state|matrix)?|(?:action)?values|row|table",
    "state": r"(?:cur|curr|current)?(?:s|x|st|state|ob|obs|observation)",
    "count": r"n|m|k|count|num",
    "display": r"(?:do|should|is)?(?:render|verbose|plot|show|display|debug|log)",
}


@cache
def meaning(name: str) -> str | None:
    """
    >>> [meaning(name) for name in ("num_episodes", "EPS", "train_eps", "nA", "eps_decay")]
    ['episodes', 'epsilon', 'episodes', 'n_actions', None]
    """
    plain = "" if name == "t" else name.lower().replace("_", "")  # t is a step, and T the horizon
    return next((kind for kind, pattern in _MEANINGS.items() if re.fullmatch(pattern, plain)), None)


def meaning_of(name: str, value: object) -> str | None:
    """The meaning of a name whose value is known: `eps = 5000` counts episodes, and `epsilon=decay` is no number."""
    kind = meaning(name)
    if isinstance(value, float) and 0 < value < 1:
        if name.lower() in ("e", "g"):
            return "epsilon" if name.lower() == "e" else "gamma"
        if "greedy" in name.lower() and value > 0.5:
            return None  # the chance of being greedy
    if kind == "rng" and value is not None:
        return None
    if kind in ("epsilon", "first epsilon", "gamma", "alpha", "episodes", "horizon", "cap", "count"):
        if not isinstance(value, int | float) or isinstance(value, bool):
            return kind if value is None else None
        if kind == "epsilon" and value > 1:
            return "episodes"
    return "n_actions" if kind == "actions" and isinstance(value, int) else kind


def is_another_algorithm(name: str) -> bool:
    """Files often keep Monte Carlo control beside its neighbours."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(
        re.search(r"predict|eval|sarsa|q_?learn|off_?policy|importance|exploring_start|reinforce\b", words)
        or re.search(r"(?<![a-z])(?:test|td|es|demo|dqn)(?![a-z])", words)
    )


def is_policy(name: str) -> bool:
    words = r"(?!(get_|make_)?(greedy|best)).*(greedy|polic|act|prob|choose|select|sample|pick|explor|soft|^pi$)"
    return bool(re.match(words, name.lower()))
