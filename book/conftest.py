"""Set-up for `pytest --nbval book`."""

# On a new machine matplotlib builds its font cache once, and may say so. Let that
# happen here, where nbval does not take the message for a chapter's output.
import matplotlib.font_manager  # noqa: F401
import pytest

from tools.store_outputs import ignore_an_old_driver

ignore_an_old_driver()


def pytest_collectstart(collector):
    """Leave diagrams out of the comparison, like plots: tests/show checks them."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("image/svg+xml",)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Standard error fails `make book`, so here too, even where outputs are ignored."""
    yield
    for output in getattr(item, "test_outputs", None) or []:
        if output.get("name") == "stderr":
            pytest.fail(f"the cell wrote to standard error: {output.text}")
