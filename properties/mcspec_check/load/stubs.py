"""Stand-ins for modules that only display things, and for modules that are not installed."""

import dis
import sys
from collections.abc import Iterable, Iterator
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

# Importing these can take longer than a whole check, and their windows would wait for a click. Numba would compile
# away what we watch.
STOOD_IN_FOR = {"IPython", "ipywidgets", "matplotlib", "mpl_toolkits", "plotly", "pygame", "pylab", "seaborn"}
STOOD_IN_FOR |= {"tkinter", "turtle", "numba", "wandb", "imageio"}


class Absent(ModuleNotFoundError):
    """The program needed a real answer from a stand-in."""


class Stub:
    """It takes any attribute, call or index, but it is no number and no truth, so no result can rest on it."""

    is_absent: bool  # what it stands for is not installed, and may be more than a display

    def __init__(self, module: str, is_absent: bool = False) -> None:
        vars(self).update(_module=module, is_absent=is_absent, __all__=())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__version__", "__name__"):
            raise AttributeError(name)
        return bool if name == "is_available" else self  # a graphics card is not

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        is_decorator = len(arguments) == 1 and isinstance(arguments[0], FunctionType | type)
        return arguments[0] if is_decorator else self

    def __getitem__(self, key: Any) -> "Stub":
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __getitem__
    __floordiv__ = __or__ = __ror__ = __getitem__

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def __iter__(self) -> Iterator["Stub"]:
        """As many items as the caller unpacks, for `fig, (left, right) = plt.subplots(1, 2)`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([self] * (count if dis.opname[operation] == "UNPACK_SEQUENCE" else 0))

    def __enter__(self) -> "Stub":
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def __mro_entries__(self, bases: object) -> tuple[type]:
        methods = {"__init__": lambda *_, **__: None, "__getattr__": lambda _, name: getattr(self, name)}
        return (type("Absent", (), methods),)

    def __format__(self, specification: str) -> str:
        return repr(self)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Absent(f"{self._module} is not installed" if self.is_absent else f"we stand in for {self._module}")

    __bool__ = __index__ = __float__ = __len__ = __array__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __repr__(self) -> str:
        return f"<{self._module}, which is not installed>"


class _Bar:
    """tqdm's progress bar, drawn nowhere."""

    n = 0

    def __init__(self, iterable: Iterable[Any] = (), *arguments: Any, **options: Any) -> None:
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)

    def __enter__(self) -> "_Bar":
        return self

    def __getattr__(self, name: str) -> Any:
        return self.write

    @staticmethod
    def write(*arguments: Any, **options: Any) -> None:
        pass

    __exit__ = write


def _trange(*bounds: int, **options: Any) -> _Bar:
    return _Bar(range(*bounds))


TQDM = SimpleNamespace(tqdm=_Bar, tqdm_notebook=_Bar, trange=_trange, tnrange=_trange, track=_Bar)
TQDM.auto = TQDM.autonotebook = TQDM.notebook = TQDM.std = TQDM
