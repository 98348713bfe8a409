"""The time between the stop signal and the end of serving."""

from threading import Event

draining = Event()
"""Set once this process has been told to stop. It still answers, but is no longer ready."""
