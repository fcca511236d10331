"""The public names, which `mcrelay.kernels` hands on."""

# ruff: noqa: F401
from mcrelay.kernels.jitted import (
    af_snr,
    balance,
    capacity,
    first_hop_state,
    is_available,
    leak_snr,
    max_link,
    max_ratio,
    new_stream,
    outcome,
    rayleigh_snr,
    second_hop_state,
    secrecy_capacity_state,
    threshold_snr,
    uniform,
)
from mcrelay.kernels.links import AF, AF_MEMORYLESS, DF, INSECURE, UNRELIABLE, USABLE
from mcrelay.kernels.network import Network, link_states, new_network, select, step, stored_snrs
from mcrelay.kernels.outcomes import (
    CONNECTION_OUTAGE,
    FORWARD,
    NEVER,
    RECEIVE,
    SECRECY_OUTAGE,
    SUCCESS,
)
from mcrelay.kernels.views import Link
