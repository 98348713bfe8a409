"""The app factory."""

from typing import Any

from flask import Flask

from dtcore.store import Store
from dtserve.audit.files import LogFolder
from dtserve.audit.recorder import Recorder
from dtserve.auth import Tokens
from dtserve.errors import register_handlers
from dtserve.lean import LeanFlask
from dtserve.monitoring.agreement import Agreements
from dtserve.monitoring.drift import Drift
from dtserve.monitoring.folder import SharedFolder, replaces_a_worker
from dtserve.monitoring.logs import start_logging
from dtserve.monitoring.metrics import Metrics
from dtserve.monitoring.middleware import monitored
from dtserve.observers import Observer
from dtserve.readiness import Readiness
from dtserve.registry import Registry
from dtserve.settings import Settings
from dtserve.shadow import Shadows
from dtserve.views import admin, docs, drift, explain, health, metrics, models, page, predict, v2


def create_app(
    settings: Settings | None = None, folder: SharedFolder | None = None, **given: Any
) -> Flask:
    """A WSGI app with the store's live versions loaded.

    Without `settings`, each one comes from its keyword or else its `DTSERVE_*` variable.
    Apps with the same `folder` count as one server.
    """
    settings = settings or Settings.of(**given)
    store, tokens = Store(settings.store), Tokens()
    start_logging()
    # A worker that fails to start takes the others down. `dtserve` gives a folder, and has checked.
    may_refuse = folder is None and not replaces_a_worker()
    folder = folder or SharedFolder()
    counts = Metrics(folder)
    registry = Registry(store, settings, counts.load_failure)
    shadows = Shadows(registry, Agreements(folder), strict=settings.strict)
    observers: list[Observer] = [counts.answered]  # last, as another may still refuse the request
    recorder = None
    if settings.decision_log:
        log = LogFolder(settings.decision_log)
        if may_refuse:
            log.require_usable()
        recorder = Recorder(log, settings.max_answer_bytes)
        observers.insert(0, recorder.answered)
        registry.other_problems = recorder.problems
    readiness = Readiness(registry, recorder)
    recent = Drift(folder, registry)
    observers += [recent.answered, shadows.observe]
    app = LeanFlask("dtserve")
    register_handlers(app)
    app.register_blueprint(predict.blueprint(registry, settings, observers))
    app.register_blueprint(explain.blueprint(registry, settings, observers))
    app.register_blueprint(v2.blueprint(registry, readiness, settings, observers))
    app.register_blueprint(models.blueprint(registry, shadows, settings))
    app.register_blueprint(drift.blueprint(recent))
    app.register_blueprint(admin.blueprint(store, registry, tokens, settings))
    app.register_blueprint(health.blueprint(readiness))
    app.register_blueprint(metrics.blueprint(counts, registry, shadows))
    app.register_blueprint(docs.blueprint())
    app.register_blueprint(page.blueprint())
    app.wsgi_app = monitored(  # type: ignore[method-assign, assignment]
        tokens.guard(app.wsgi_app), counts, app.rule_of, log_requests=settings.log_requests
    )
    return app
