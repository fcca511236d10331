"""Settings for a whole process of our own. The library leaves its caller's alone."""

import atexit
import gc
import os

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_LOG2_CYCLES_TO_SPIN = "20"


def tune_process() -> None:
    # Imports and Numba make many lasting objects, which the collector would search in vain.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # OpenBLAS reads this as NumPy is imported. By default its idle threads then spin for 0.1 s.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _LOG2_CYCLES_TO_SPIN)
