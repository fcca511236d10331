import h5py
import numpy as np
import pytest
from known import LONG_BUFFERS, LONG_BUFFERS_COP

from mcrelay import Scenario, Stop, resume, run, simulate


@pytest.mark.parametrize("replicas", [None, 1])
@pytest.mark.parametrize(("metric", "precision"), [("cop", 0.1), ("sop", 0.2), ("delay", 0.002)])
def test_it_stops_soon_after_the_interval_is_narrow_enough(metric, precision, replicas):
    options = {"precision": precision, "precision_of": metric, "replicas": replicas}
    result = simulate(Scenario(), "max-ratio", **options)
    estimate = getattr(result, metric)
    reach = max(estimate.high - estimate.value, estimate.value - estimate.low) / estimate.value
    assert result.stop == "precision"
    assert precision / 2 < reach <= precision
    assert result.slots == result.counts["slots"].sum()


def test_stopping_early_keeps_the_coverage():
    runs = [simulate(LONG_BUFFERS, "max-link", precision=0.1, seed=s).cop for s in range(200)]
    assert np.mean([cop.low <= LONG_BUFFERS_COP <= cop.high for cop in runs]) >= 0.9


def test_the_slots_are_the_cap_and_no_events_print_as_a_bound(cli):
    command = "run --policy balance --precision 0.1 --slots 1000001"
    (result,) = cli(f"{command} --json")[1]["results"]
    assert (result["stop"], result["slots"]) == ("slots", 1_000_001)
    out = " ".join(cli(command)[1].split())
    assert "at the cap" in out
    assert f"balance <{1e5 * result['cop']['high']:.1f}e-5" in out
    assert "; --rare can see further" in out


def test_neither_threads_nor_a_break_nor_a_trace_change_where_it_stops():
    def stop(activity, done, total):
        if "simulating" in activity:
            raise Stop

    options = {"precision": 0.1, "slots": 1e7}
    whole = simulate(Scenario(), "max-ratio", threads=2, **options)
    with pytest.raises(Stop):
        run(Scenario(), "max-ratio", out="run.h5", trace=True, progress=stop, **options)
    np.testing.assert_equal(resume("run.h5", threads=1)[0].counts, whole.counts)
    with h5py.File("run.h5") as file:
        assert len(file["results/0/trace/action"]) == whole.slots < 1e7
