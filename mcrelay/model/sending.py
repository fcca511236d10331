"""Sending a user's function or class to a worker, which may lack its file."""

import contextlib
import io
import marshal
import sys
import threading
import weakref
from types import CodeType, ModuleType
from typing import Any

from mcrelay.model.source import add_texts, is_ours, known_texts

_MOST_KEPT = 256
_LOCK = threading.RLock()
_VALUES: dict[bytes, Any] = {}
_AS_RECEIVED: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()
"""What is sent back in the same bytes is known again, and so replaces nothing of the user's."""


def _users_modules(files: Any) -> set[ModuleType]:
    """Those whose code was seen here, and that are not installed where a worker has them too."""
    return {
        module
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
        and vars(module).get("__file__") in files
        and not is_ours(module)
        and "site-packages" not in vars(module)["__file__"]
    }


def _dumps(value: Any) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # cloudpickle would drop the name of its file
                return marshal.loads, (marshal.dumps(value, 2),)
            return super().reducer_override(value)

    texts, content = known_texts(), io.BytesIO()
    registered = {sys.modules.get(name) for name in cloudpickle.list_registry_pickle_by_value()}
    with contextlib.ExitStack() as stack:
        for module in _users_modules(texts) - registered:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        Pickler(content).dump((value, texts))
    return content.getvalue()


def _keep(content: bytes, value: Any) -> None:
    _VALUES[content] = value
    if len(_VALUES) > _MOST_KEPT:
        del _VALUES[next(iter(_VALUES))]


def packed(value: Any) -> bytes:
    """With all of the user's code that it needs, and that code's text."""
    with _LOCK:
        content = (isinstance(value, type) and _AS_RECEIVED.get(value)) or _dumps(value)
        _keep(content, value)
        return content


def unpacked(content: bytes) -> Any:
    import cloudpickle

    with _LOCK:
        if content not in _VALUES:
            value, texts = cloudpickle.loads(content)
            add_texts(texts)
            _keep(content, value)
            if isinstance(value, type):
                _AS_RECEIVED[value] = content
        return _VALUES[content]
