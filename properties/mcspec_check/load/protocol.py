"""Our side of the JSON-lines protocol, which docs/protocol.md describes. Nothing that a subject says is trusted."""

import json
import math
import reprlib
import secrets
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from mcspec_check.load.dialects import Foreign, Slip, listed, number, unboxed
from mcspec_check.load.process import Process
from mcspec_check.load.role import OURS, ROLES, Lost, Offer, Raised, Role
from mcspec_check.spec import MAX_ACTIONS, MAX_HORIZON, Spec

VERSION = 1
# Sent back in the reply to hello, these show whether the client's JSON library rounds.
ECHO = (0.000123456749012345, 1.23456749012345e-9)
TAKES = ("episodes", "epsilon", "gamma", "alpha", "horizon")
OWN = {"epsilon": (0, 1), "gamma": (0, 1), "alpha": (0, 1), "horizon": (1, MAX_HORIZON)}
SIZES = {"actions": (1, MAX_ACTIONS), "states": (3, 1_000_000)}
MAX_MESSAGE = 2000


class Client:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._lost: Lost | None = None
        self._id = secrets.randbelow(10_000)  # so that a reply cannot be written before its request is read

    def hello_worker(self, spec: Spec, seed: int) -> Offer:
        """Ask our own worker what its Python program offers."""
        from mcspec_check.record.transport import offer_from_json

        return offer_from_json(self._call("hello", {"spec": asdict(spec), "seed": seed}), self._call)

    def hello(self, spec: Spec) -> Offer:
        """Ask a program in any language what it offers."""
        declared = asdict(spec) | {"spec": spec.spec or "zhou", "schedule": spec.schedule or "constant"}
        try:
            hello = _object(self._call("hello", {"protocol": VERSION, "spec": declared, "echo": ECHO}), "result")
            _check_greeting(hello)
            roles = hello.get("roles")
            roles = roles if isinstance(roles, dict) else {str(unboxed(name)): {} for name in listed(roles or [])}
            if not roles:
                raise Slip('offers no "roles"')
            return Offer({key: _foreign(self._role(key, _object(facts, key)), spec) for key, facts in roles.items()})
        except Raised as error:
            raise Lost(f"it answered hello with an error: {error}") from None
        except Slip as slip:
            raise Lost(f"its reply to hello {slip}") from None

    def _role(self, key: str, facts: dict[str, Any]) -> Role:
        name = key.partition(" ")[0]
        takes, own = [unboxed(kind) for kind in listed(facts.get("takes") or [])], _object(facts.get("own"), "own")
        _among([name], ROLES, "the role")
        _among(facts, ["takes", "own", *SIZES, "binding"], f"for {name} the field")
        _among(takes, TAKES, 'in "takes"')
        _among(own, OWN, 'in "own"')
        own = {kind: _within(value, kind, *OWN[kind]) for kind, value in own.items()}
        actions, states = (int(_within(facts[k], k, *SIZES[k])) if facts.get(k) else None for k in SIZES)
        binding = str(facts.get("binding") or "the program")[:MAX_MESSAGE]
        return Role(name, partial(self._call, key), binding, frozenset(takes), own, actions, states)

    def _call(self, call: str, arguments: dict[str, Any]) -> Any:
        self._id += 1
        request = json.dumps({"id": self._id, "call": call, "args": arguments}, separators=(",", ":"))
        if not self._lost:
            try:
                return self._result(self._process.exchange(request.encode() + b"\n", call), call)
            except Lost as lost:
                self._lost = lost
            except Slip as slip:
                self._lost = Lost(f"its reply to {call} {slip}")
        raise self._lost

    def _result(self, line: bytes, call: str) -> Any:
        text, reply = line.decode("utf-8-sig", errors="replace").strip(), None
        try:
            reply = unboxed(json.loads(text))
        except RecursionError:
            raise Slip("is nested too deeply") from None
        except ValueError as error:
            if text.startswith("{"):
                at = getattr(error, "pos", 0)
                near = text[max(0, at - 30) : at + 30]
                raise Slip(f"is not one whole JSON object on one line: it breaks at {near!r}") from None
        if not isinstance(reply, dict) or not reply.keys() & {"id", "result", "error"}:
            raise Lost(f"stray output where a reply to {call} was due: {text[:80]!r}; print other things on stderr")
        if number(reply.get("id")) != self._id:
            raise Slip(f'has the "id" {reprlib.repr(reply.get("id"))}, and the request had {self._id}')
        if reply.get("kind") == OURS:
            raise RuntimeError(reply["error"])
        if error_message := unboxed(reply.get("error")):
            raise Raised(str(error_message)[:MAX_MESSAGE], str(reply.get("kind") or ""))
        if "result" not in reply:
            raise Slip('has neither "result" nor "error"')
        return reply["result"]


def _check_greeting(hello: dict[str, Any]) -> None:
    if number(hello.get("protocol")) != VERSION:
        raise Slip(f'has "protocol": {reprlib.repr(hello.get("protocol"))}, and we speak version {VERSION}')
    echo = listed(unboxed(hello.get("echo")))
    if len(echo) != len(ECHO):
        raise Slip('must give the request\'s "echo" back')
    for sent, got in zip(ECHO, map(number, echo), strict=True):
        if not math.isclose(sent, got, rel_tol=1e-7):
            raise Slip(f"rounds {sent} to {got}: write numbers with 15 digits or more (in jsonlite, digits = NA)")


def _foreign(role: Role, spec: Spec) -> Role:
    """Give a foreign program's role, which takes the usual arguments except those that it fixes in its code."""
    usual = {kind for kind in ROLES[role.name] if kind in TAKES and role.name != "evaluate"}
    role = replace(role, takes=role.takes | (usual - role.own.keys()))
    return replace(role, call=Foreign(role, spec))


def _object(value: Any, name: str) -> dict[str, Any]:
    """Give a value as a dict. R, Lua and PHP write an empty one as [], and nlohmann's C++ library as null."""
    value = unboxed(value) or {}
    if not isinstance(value, dict):
        raise Slip(f"must give an object as {reprlib.repr(name)}, not {reprlib.repr(value)}")
    return value


def _among(names: Any, known: Any, where: str) -> None:
    for name in names:
        if name not in list(known):
            raise Slip(f"has {where} {reprlib.repr(name)}, which is none of {', '.join(known)}")


def _within(value: Any, name: str, least: float, most: float) -> float:
    if not least <= number(value) <= most:
        raise Slip(f'must give "{name}" from {least} to {most}, not {reprlib.repr(value)}')
    return number(value)
