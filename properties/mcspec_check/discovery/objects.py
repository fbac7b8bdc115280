"""Subjects that are already loaded. Unlike a file, they cannot be run afresh for each probe."""

import contextlib
import copy
import inspect
import os
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from mcspec_check.discovery.survey import discover
from mcspec_check.load.program import Program
from mcspec_check.load.role import ROLES, Offer, Raised, Role
from mcspec_check.record.results import PAY
from mcspec_check.spec import Spec

REMEMBERS = "its table is not empty when a run starts, so its runs cannot be replayed: check its class or its file"


@contextlib.contextmanager
def in_this_process(subject: Any, spec: Spec) -> Iterator[Offer]:
    """The global generators, which we seed for each call, are left as they were."""
    states = random.getstate(), np.random.get_state()
    try:
        with open(os.devnull, "w", encoding="utf-8") as nowhere, contextlib.redirect_stdout(nowhere):
            yield offered(subject, _name(subject) if callable(subject) else "", spec)
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def offered(subject: Any, wanted: str, spec: Spec) -> Offer:
    offer = discover(_Loaded(subject), wanted, spec)
    # Discovery has paid it hugely by now. An object may also have been trained before it came to us.
    for learner in list(offer.learners):
        if learner.role and _largest_unearned(learner.role) > (0 if _has_state(subject) else PAY / 1000):
            offer.learners.remove(learner)
            offer.problem("inconclusive", REMEMBERS)
    return offer


class _Loaded(Program):
    """Each run gets its own copy of an object, so the user's is left as it was."""

    def __init__(self, subject: Any) -> None:
        super().__init__(_namespace(subject), inspect.getmodule(getattr(subject, "func", subject)))
        self._subject = subject

    def begin(self, file: Path | None, hooks: dict[str, Any]) -> dict[str, Any]:
        if _has_state(self._subject):
            with contextlib.suppress(TypeError, copy.Error):  # it holds something like an open file
                self.namespace = _namespace(copy.deepcopy(self._subject))
        return self.namespace


def _has_state(subject: Any) -> bool:
    if isinstance(subject, partial):
        return _has_state(subject.func)
    return not (inspect.ismodule(subject) or inspect.isfunction(subject) or isinstance(subject, type | SimpleNamespace))


def _namespace(subject: Any) -> dict[str, Any]:
    if callable(subject):
        return {_name(subject): subject} | ({"self": subject.__self__} if inspect.ismethod(subject) else {})
    found = {name: getattr(subject, name, None) for name in dir(subject) if not name.startswith("__")}
    if _has_state(subject):  # an attribute may be replaced during a run, so it is read from the object afterwards
        return {name: value for name, value in found.items() if callable(value)} | {"self": subject}
    return found


def _name(function: Any) -> str:
    """A lambda is known by its parameters, where they are those of one role."""
    name = getattr(getattr(function, "func", function), "__name__", "subject")
    if name.isidentifier():
        return name
    roles = [role for role, arguments in ROLES.items() if arguments == tuple(inspect.signature(function).parameters)]
    return roles[0] if len(roles) == 1 else "subject"


def _largest_unearned(train: Role) -> float:
    """The largest value in its table after a run that pays nothing."""
    n = train.actions or 2
    script = [{"states": [0, 1], "rewards": [[0.0] * n], "truncated": False}]
    values = {"epsilon": 0.5, "gamma": 0.5, "alpha": 0.5, "horizon": 1}
    given = {name: value for name, value in values.items() if name in train.takes}
    try:
        rows = train(script=script, n_states=train.states or 3, n_actions=n, seed=0, **given)["q"]
    except Raised as error:
        return np.inf if "NoSuchAction" in str(error) else 0  # it remembers a row that was longer
    return max((abs(value) for _, _, value in rows or []), default=0)
