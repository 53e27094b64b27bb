FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/treefold \
    && /opt/treefold/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres,cluster]"

FROM python:3.11-slim
COPY --from=build /opt/treefold /opt/treefold
RUN useradd --uid 10001 --create-home treefold && install -d -o treefold -g treefold /data /var/cache/treefold
USER 10001
WORKDIR /data
ENV PATH=/opt/treefold/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/treefold \
    TREEFOLD_DATA_DIR=/data \
    TREEFOLD_HOST=0.0.0.0

# The kernels are compiled for the building machine's CPU; another kind compiles them again at start.
RUN python -c "from treefold.learning.algorithms.warm_up import warm_up_training; warm_up_training()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD ["python", "-c", "\
import http.client; from treefold.settings import Settings; \
api = http.client.HTTPConnection('127.0.0.1', Settings().port, timeout=10); \
api.request('GET', '/health/ready'); \
raise SystemExit(api.getresponse().status != 200)"]
ENTRYPOINT ["treefold"]
CMD ["serve"]
