#!/usr/bin/env bash
# Triton's, KServe's, MLServer's and MLflow's clients against a running service. The tests install
# them from the pins beside them, into environments of their own.
pytest -m slow tests/api/predict/real_clients
