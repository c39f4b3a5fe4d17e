"""Options for a Dask cluster that listens on free loopback ports, with no dashboard."""

import logging

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # for the scheduler's health routes
    "silence_logs": logging.CRITICAL,
}
