"""The recorder as a Gymnasium wrapper."""

from typing import Any, SupportsFloat

import gymnasium

from mcspec_check.record.recorder import Recorder
from mcspec_check.report import Report


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Records all that is played in `env`. An episode runs from one `reset` to the next."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._recorder = Recorder()
        self._state: object = None

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        state, info = self.env.reset(**options)
        self._recorder.end()
        self._state = self._recorder.label(state)
        return state, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        state, reward, terminated, truncated, info = self.env.step(action)
        self._recorder.step(self._state, action, reward)
        self._state = self._recorder.label(state)
        return state, reward, terminated, truncated, info

    def audit(self, q: Any = None, **spec_fields: Any) -> Report:
        """As `Recorder.audit`, with the actions taken from the action space."""
        self._recorder.end()
        space = self.action_space
        if isinstance(space, gymnasium.spaces.Discrete):
            spec_fields.setdefault("actions", range(space.start, space.start + space.n))
        return self._recorder.audit(q, **spec_fields)
