"""One server and one Chromium for all of the page's tests. Each test publishes its own model."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from dtcore.store import Store
from tests.server import PATIENCE, serve, wait_for


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A new tab. Any error in its console fails the test, but for a request that was refused."""
    page, errors = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", errors.append)
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield page
    page.close()
    refusals = [f"a status of {status}" for status in (401, 409, 422)]
    assert not [error for error in errors if not any(text in str(error) for text in refusals)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def server(folder):
    with serve(folder, env={"DTSERVE_ADMIN_TOKEN": "sésame"}) as server:
        yield server


@pytest.fixture
def visit(page, server, folder):
    """Publishes trees as the versions of a model, and opens the page on its first answer."""

    def visit(name, *versions):
        for tree in versions:
            Store(folder).publish(tree, name)
        wait_for(lambda: server.get(f"/models/{name}?version={len(versions)}").ok)
        page.goto(f"{server.url}/#model={name}")
        expect(page.locator("#verdict strong")).to_be_visible()

    return visit
