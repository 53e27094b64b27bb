# The steps are in docs/deployment.md.
name: treefold

x-treefold: &treefold
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    # The ports and volumes below depend on these three, so .env cannot change them.
    TREEFOLD_HOST: 0.0.0.0
    TREEFOLD_PORT: 8000
    TREEFOLD_DATA_DIR: /data
    TREEFOLD_DATABASE_URL: ${TREEFOLD_DATABASE_URL:-postgresql://treefold@postgres/treefold}
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    TREEFOLD_DASK_SCHEDULER: ${TREEFOLD_DASK_SCHEDULER:-}
  volumes:
    - files:/data
  depends_on:
    postgres:
      condition: service_healthy

services:
  api:
    <<: *treefold
    command: [serve, --workers, "0"]
    ports:
      - ${PUBLISH_ON:-127.0.0.1:8000}:8000

  worker:
    <<: *treefold
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: treefold
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, treefold]
      interval: 2s
      retries: 30

  # Dask runs whatever it is sent, so none of its ports is published.
  dask-scheduler:
    build: .
    init: true
    restart: unless-stopped
    profiles: [dask]
    entrypoint: [dask, scheduler, --no-dashboard]
    healthcheck:
      disable: true

  dask-worker:
    <<: *treefold
    profiles: [dask]
    entrypoint: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard]
    healthcheck:
      disable: true

volumes:
  files:
  database:
