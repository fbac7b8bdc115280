"""The process in which a Python subject runs: `python -m mcspec_check.discovery.worker TARGET NAME FOLDER`.

It is a client of the protocol like any other, and computes no verdict.
"""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from mcspec_check.discovery.objects import offered
from mcspec_check.discovery.survey import discover
from mcspec_check.errors import InputError
from mcspec_check.load import guard
from mcspec_check.load.gym_api import restore_old_names
from mcspec_check.load.program import File, Program
from mcspec_check.load.role import OURS, Offer, Raised
from mcspec_check.record.transport import offer_to_json
from mcspec_check.spec import Spec


def main(target: str, wanted: str, folder: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    sys.argv, sys.dont_write_bytecode = [target], True
    sys.setrecursionlimit(5000)  # for returns computed by recursion over our longest episodes
    guard.install(Path(target).parent if Path(target).is_absolute() else Path(folder))
    restore_old_names()
    calls: dict[str, Any] = {}
    pid = os.getpid()
    for line in requests:
        request = json.loads(line)
        reply: dict[str, Any] = {"id": request["id"]}
        try:
            if request["call"] == "hello":
                offer = _offer(target, wanted, Path(folder), Spec(**request["args"]["spec"]), request["args"]["seed"])
                reply["result"] = offer_to_json(offer, calls)
            else:
                reply["result"] = calls[request["call"]](request["args"])
        except Raised as error:
            reply |= {"error": str(error), "kind": error.kind}
        except Exception as error:  # the program's own are all caught where it is run
            reply |= {"error": "".join(traceback.format_exception(error, limit=-1)[-2:]), "kind": OURS}
        if os.getpid() != pid:  # the subject forked
            os._exit(0)
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
    os._exit(0)  # without waiting for the subject's threads


def _offer(target: str, wanted: str, folder: Path, spec: Spec, seed: int) -> Offer:
    try:
        if Path(target).is_absolute():
            return discover(File(Path(target)), wanted, spec, seed)
        sys.path.insert(0, str(folder))
        try:
            module = importlib.import_module(target)
        except (Exception, SystemExit) as error:
            missing = isinstance(error, ModuleNotFoundError) and f"{target}.".startswith(f"{error.name}.")
            raise InputError("no such file or module" if missing else Program({}).describe(error)) from None
        return offered(module, wanted, spec)
    except InputError as error:
        return Offer(problems=[("error", str(error))])


if __name__ == "__main__":
    main(*sys.argv[1:])
