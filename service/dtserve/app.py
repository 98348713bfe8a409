"""The app factory."""

from typing import Any

from flask import Flask

from dtcore.store import Store
from dtserve.auth import Tokens
from dtserve.errors import register_handlers
from dtserve.lean import LeanFlask
from dtserve.observers import Observer
from dtserve.registry import Registry
from dtserve.settings import Settings
from dtserve.views import admin, docs, health, models, predict


def create_app(settings: Settings | None = None, **given: Any) -> Flask:
    """A WSGI app with the store's live versions loaded.

    Without `settings`, each one comes from its keyword or else its `DTSERVE_*` variable.
    """
    settings = settings or Settings.of(**given)
    store, tokens = Store(settings.store), Tokens()
    registry = Registry(store, settings)
    observers: list[Observer] = []
    app = LeanFlask("dtserve")
    register_handlers(app)
    app.register_blueprint(predict.blueprint(registry, settings, observers))
    app.register_blueprint(models.blueprint(registry, settings))
    app.register_blueprint(admin.blueprint(store, registry, tokens, settings))
    app.register_blueprint(health.blueprint(registry))
    app.register_blueprint(docs.blueprint())
    app.wsgi_app = tokens.guard(app.wsgi_app)  # type: ignore[method-assign, assignment]
    return app
