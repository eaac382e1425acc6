import pytest

from tests.support.browser import chromium
from tests.support.serving import Served

# Without a GPU, painting is most of what the browser's tests cost.
STILL = {"viewport": {"width": 1024, "height": 700}, "reduced_motion": "reduce"}
PACES = {"instant": "0", "quick": "0.45"}


@pytest.fixture
def served(tmp_path):
    with Served(tmp_path / "games") as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards sees that it raised no error and asked no one else."""
    contexts, trouble = [], []

    def open_page(server, game="", pace="instant", link=None, **options):
        contexts.append(browser.new_context(**STILL | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(240_000)
        page.add_init_script(f"localStorage.setItem('pace', '{PACES[pace]}')")
        page.on("pageerror", trouble.append)
        page.on("request", lambda sent: server.address in sent.url or trouble.append(sent.url))
        page.on("dialog", lambda asked: asked.accept())
        page.goto(link or server.link(game))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble
