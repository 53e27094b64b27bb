# Numba checks no bounds unless told to, and must not reuse kernels compiled without the checks.
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT
NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$cache TEST_ODD_CASES=1500 pytest tests/core/test_odd_inputs.py
NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$cache TEST_FUZZ_CASES=6000 pytest tests/operations/models/test_portable.py
