from pathlib import Path

import pytest

from spectrebench._measure.boot.config import Config
from spectrebench._measure.boot.method import BootRequest
from spectrebench._model.validation import Strict, merged


class Named(Strict):
    method: str | None = None


@pytest.fixture
def said():
    return []


@pytest.fixture
def method_of(said):
    """Makes a boot method for the configs `off` and `on`, or for those given."""

    def make(kind, configs=None, **keys):
        configs = configs or {"off": Config(cmdline="nopti"), "on": Config()}
        return kind(
            BootRequest(merged(kind.keys, [Named])(**keys), "admin@db1", configs, Path("plans"), said.append, "me@here")
        )

    return make


@pytest.fixture
def on_server(method_of, pauses):
    """Makes a boot method that works on a scripted server."""

    def make(kind, server, configs=None, **keys):
        method = method_of(kind, configs, **keys)
        method.target = server
        return method

    return make
