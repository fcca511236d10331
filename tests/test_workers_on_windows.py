"""What Windows does to worker processes, played by mocks."""

import ctypes
import threading
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest

from mcrelay.study import workers


@pytest.fixture
def windows(monkeypatch):
    system = Mock()
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=system), raising=False)
    return system


def test_a_worker_ends_if_its_lifeline_was_closed_before_it_looked(monkeypatch):
    has_ended = threading.Event()
    monkeypatch.setattr(workers, "os", SimpleNamespace(_exit=lambda _: has_ended.set()))
    monkeypatch.setattr(workers, "signal", Mock())
    monkeypatch.setattr(workers, "tune_process", Mock())
    workers._serve_until_closed(Mock(poll=Mock(side_effect=BrokenPipeError)), None)
    assert has_ended.wait(10)


def test_a_worker_starts_while_ctrl_c_is_ignored(windows, monkeypatch):
    monkeypatch.setattr(ProcessPoolExecutor, "submit", lambda *_: windows.start_a_worker())
    with workers.process_pool(1) as pool:
        pool.submit(int)
    assert windows.mock_calls == [
        call.SetConsoleCtrlHandler(None, True),
        call.start_a_worker(),
        call.SetConsoleCtrlHandler(None, False),
    ]


def test_no_more_workers_are_asked_for_than_windows_allows(windows):
    with workers.process_workers(128, 100) as many:
        assert many.width() == many.executor._max_workers == 61
