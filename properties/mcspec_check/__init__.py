"""The oracle: holds code and recorded runs to the specification in `mcspec`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcspec_check.auditing import audit as audit
    from mcspec_check.batch import check as check
    from mcspec_check.load.targets import Command as Command
    from mcspec_check.record.recorder import Recorder as Recorder
    from mcspec_check.record.wrapper import RecordEpisodes as RecordEpisodes
    from mcspec_check.report import Report as Report
    from mcspec_check.testing import parametrize_with_laws as parametrize_with_laws

__version__ = "0.2.0"

# Each name is imported on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "audit": "auditing",
    "Recorder": "record.recorder",
    "RecordEpisodes": "record.wrapper",
    "check": "batch",
    "Command": "load.targets",
    "Report": "report",
    "parametrize_with_laws": "testing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
