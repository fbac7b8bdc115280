"""What people call things."""

import ast
import re
from functools import cache

SETTINGS = ("epsilon", "gamma", "alpha")
UNIFORM_DRAWS = {"random", "rand", "uniform", "random_sample", "ranf"}
DRAWS = UNIFORM_DRAWS | {"choice", "choices", "randint", "randrange", "integers", "random_integers", "sample"}
DRAWS |= {"binomial", "multinomial", "randn", "gauss", "normal", "shuffle", "permutation", "getrandbits"}
RECORDING_METHODS = {"append", "appendleft", "add", "insert", "extend", "put", "push", "setdefault"}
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
    "n_actions": r"na|(?:n|nb|num|numberof)(?:actions?|acts?|arms)"
    r"|(?:actions?|act)(?:n|num|number|count|size|dim|spacesize)",
    "n_states": r"ns|(?:n|nb|num|numberof)(?:states?|obs)|(?:states?|obs)(?:n|num|number|count|size|dim|spacesize)",
    "actions": r"(?:all|possible|valid|legal|available)?actions|action(?:s?list|set)",
    "action_space": r"act(?:ion)?space",
    "observation_space": r"obs(?:ervation)?space",
    "rng": r"rng|rand|rnd|random|gen|generator|randomstate|nprandom",
    "seed": r"(?:random|rng)?seed",
    "q": r"(?:mc|new)?q(?:s|sa|x|row|tab|table|vals?|values?|func|function|dict|state|matrix"
    r"|mc|pi|est.*|hat|star|表|值)?|(?:action|stateaction|actionstate)values?(?:func.*|table)?|row|table",
    "v": r"v(?:s|pi|tab|table|values?|func|function|mc|est.*|hat)?|(?:state)?values?(?:func.*|table)?",
    "state": r"(?:cur|curr|current|this)?(?:s|x|st|state|ob|obs|observation)t?|状态",
    "action": r"(?:cur|curr|current|chosen|selected|this)?"
    r"(?:a|act|action|move|acao|accion)(?:t|0|id|idx|index|num|taken)?|动作",
    "reward": r"(?:step|immediate|inst|cur|curr|current|next|new|shaped|final|game)?"
    r"(?:r|rew|rwd|reward|recompensa|recompense|pay|payoff|payout)(?:t|t?1|tp1|next|prime|new.*|val.*)?|奖[励赏]|報酬",
    "policy": r".*polic(?:y|ies).*|pi(?:table|b|s)?|π|.*probs?|.*probabilit.*|theta|θ|策略",
    "count": r"n|m|k|count|num",
    "visits": r".*(?:visit|seen|occur|count).*",
    "display": r"(?:do|should|is)?(?:render|verbose|plot|show|display|debug|log)",
}

_ALGORITHMS = {
    "Sarsa": r"sarsa",
    "Q-learning": r"q_?learn|dyna_?q|dqn",
    "off-policy Monte Carlo": r"off_?policy|importance",
    "temporal-difference learning": r"(?<![a-z])td(?![a-z])|temporal",
    "dynamic programming": r"value_?iter",
    "a policy gradient": r"reinforce(?!ment)|policy_?grad|actor_?critic",
}


@cache
def meaning(name: str) -> str | None:
    """
    >>> [meaning(name) for name in ("num_episodes", "EPS", "train_eps", "nA", "eps_decay")]
    ['episodes', 'epsilon', 'episodes', 'n_actions', None]
    """
    plain = "" if name == "t" else name.lower().replace("_", "")  # t is a step, and T the horizon
    return next((kind for kind, pattern in _MEANINGS.items() if re.fullmatch(pattern, plain)), None)


def meaning_of_items(name: str) -> str | None:
    """What a list of this name holds, if that is states, actions or rewards.

    >>> [meaning_of_items(name) for name in ("list_of_rewards", "a_sample", "state_actions", "total_rewards")]
    ['reward', 'action', None, None]
    """
    words = re.sub(
        r"list|of|episode|ep(?=_)|traj[a-z]*|hist[a-z]*|sample|seq[a-z]*|buffer|memory|taken", "", name.lower()
    )
    kind = meaning(re.sub(r"(?<=\w)s$", "", words.strip("_")))
    return kind if kind in ("state", "action", "reward") else None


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


def name_of(node: ast.AST) -> str:
    """The last name in `x` or `a.b.x`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


@cache
def another_algorithm(name: str) -> str:
    """The algorithm that a function's name says it is, if that is not ours. Files often hold several.

    >>> another_algorithm("QLearningAgent.train"), another_algorithm("mc_control")
    ('Q-learning', '')
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return next((algorithm for algorithm, pattern in _ALGORITHMS.items() if re.search(pattern, words)), "")


def has_exploring_starts(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])(mc)?es\b|exploring_?start", name.lower()))


def is_display(name: str) -> bool:
    """Whether a function's name says that it only shows or tests something."""
    return bool(re.search(r"print|plot|show|render|draw|display|visuali|^test_", name.lower()))


def is_test(name: str) -> bool:
    """Whether a function's name says that it only tries out what was learned."""
    return bool(re.fullmatch(r"(.*\.)?_?(eval|evaluate|test|testing|score|demo)(_(agent|model))?", name))


def is_prediction(name: str) -> bool:
    """Whether a function's name says that it values a policy, and does not improve one."""
    return bool(re.search("predict|evaluat|estimat", name.lower())) and "control" not in name.lower()


def is_policy(name: str) -> bool:
    words = r"(?!(get_|make_)?(greedy|best)).*(greedy|polic|act|prob|choose|select|sample|pick|explor|soft|^pi$)"
    return bool(re.match(words, name.lower()))
