#!/usr/bin/env bash
# Triton's, KServe's, MLServer's and MLflow's clients against a running service. The tests install
# them from the pins in tests/clients, into environments of their own.
pytest -m slow tests/clients
