import pytest
from IPython import display


@pytest.fixture
def outputs(monkeypatch):
    """What the helpers would have shown in a notebook, as pairs of bundle and metadata."""
    shown = []
    monkeypatch.setattr(display, "publish_display_data", lambda *output: shown.append(output))
    return shown
