"""Read prediction requests, in each protocol, into a model's matrix.

Large bodies are read in a child process, so nothing here imports FastAPI, SQL or the kernels.
"""
