"""Whether requests should be sent here."""

from dtcore.errors import quote
from dtcore.store import policy
from dtserve.audit.recorder import Recorder
from dtserve.errors import ApiError
from dtserve.registry import Registry


class Readiness:
    """Each method raises a 503 that gives the reason, or else returns."""

    def __init__(self, registry: Registry, recorder: Recorder | None) -> None:
        self._registry = registry
        self._recorder = recorder

    def require_log(self) -> None:
        """No answer is given that cannot be recorded."""
        if self._recorder and (problems := self._recorder.problems()):
            raise ApiError("not_ready", str(problems[0]["message"]), problems)

    def require_any_model(self) -> None:
        self._registry.require_ready()
        self.require_log()

    def require_all_models(self) -> None:
        """Each must answer, and from the version that the store has made live."""
        self.require_any_model()
        for tracker in self._registry.trackers():
            tracker.catch_up()
            if tracker.retired or tracker.awaits_first:  # it is not meant to answer
                continue
            serving, state = tracker.select(None).version, tracker.state
            wanted = policy.live_choices(state)[:1] if state else ()
            if wanted and serving not in wanted and tracker.problems.listed():
                raise ApiError(
                    "not_ready",
                    f"Model {quote(tracker.name)} answers from version {serving} in place of "
                    f"{wanted[0]}.{tracker.problems.reason()}",
                )
