"""Prediction requests in Treefold's own protocol, MLflow's and the Open Inference Protocol (OIP).

Child processes read large bodies, so no `*_bodies` module imports FastAPI, SQL or the kernels.
"""
