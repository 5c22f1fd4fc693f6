"""Ends the run with one line of totals. The helpers for writing tests are in support/."""
import os

import pytest

# No test may ask the user's servers, or use the user's settings for them.
for variable in [name for name in os.environ if name.startswith("DEBUGINFOD_")]:
    del os.environ[variable]

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    from support.toy import build_toy
    return build_toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def callers(tmp_path_factory):
    from support.callers import build_callers
    return build_callers(tmp_path_factory.mktemp("callers"))


def pytest_sessionstart():
    from support.tools import PGOKIT
    if not PGOKIT.exists():
        raise pytest.UsageError(f"{PGOKIT} does not exist: run `make`, or set PGOKIT_BUILD")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput") or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    skipped = count("skipped", "xfailed")
    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed"
                        + (f", {skipped} skipped" if skipped else ""))


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
