"""Values that are known from elsewhere."""

import dataclasses
import json
from pathlib import Path

from mcrelay import Scenario

REFERENCE = json.loads((Path(__file__).parent / "data" / "reference.json").read_text())

CLASSIC = {"relaying": "df", "rate": 1, "gain_sr_db": 0, "gain_rd_db": 0, "eavesdropper": False}
LONG_BUFFERS = Scenario(relays=2, buffer=30, snr_db=10, **CLASSIC)
LONG_BUFFERS_COP = 0.005876878232116343
LONG_BUFFERS_DELAY = 2 * 30 / (1 - LONG_BUFFERS_COP)


def row_name(row):
    return "-".join([row["policy"], *map(str, row["scenario"].values())])


def standard_error(estimate):
    return (estimate.high - estimate.low) / 3.92


def changed(result, **metrics):
    return dataclasses.replace(result, metrics=result.metrics | metrics)
