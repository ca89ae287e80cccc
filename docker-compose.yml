# Two replicas on PostgreSQL behind a proxy. See "Containers" in docs/operations.md.
name: driftline

x-driftline: &driftline
  build:
    context: .
    args:
      EXTRAS: postgres,cluster
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  # numba reads its cache only where it may also write. The volume starts as a copy of the image's folder.
  volumes: [/var/cache/driftline]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *driftline
  stop_grace_period: 60s
  environment:
    DRIFTLINE_DATABASE: postgresql://driftline@postgres/driftline
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    DRIFTLINE_ADMIN_KEY: ${DRIFTLINE_ADMIN_KEY:?choose an admin key}
    DRIFTLINE_API_KEY: ${DRIFTLINE_API_KEY:-}
    DRIFTLINE_METRICS_KEY: ${DRIFTLINE_METRICS_KEY:-}
    DRIFTLINE_WEBHOOK: ${DRIFTLINE_WEBHOOK:-}
    DRIFTLINE_CLUSTER: ${DRIFTLINE_CLUSTER:-}
  networks: [front, database, cluster]
  depends_on:
    postgres:
      condition: service_healthy

x-dask: &dask
  <<: *driftline
  profiles: [dask]
  # Whoever reaches a Dask scheduler can run code on it, so only the replicas do.
  networks: [cluster]
  healthcheck:
    disable: true

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: driftline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, driftline]
      interval: 2s
      retries: 30

  replica-1: *replica
  replica-2: *replica

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      REPLICAS: replica-1:8000 replica-2:8000
    ports: ["${DRIFTLINE_PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro"]
    networks: [front]
    depends_on:
      replica-1:
        condition: service_healthy
      replica-2:
        condition: service_healthy

  dask-scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    command: [dask, worker, "tcp://dask-scheduler:8786", --nworkers, auto, --no-dashboard]
    depends_on: [dask-scheduler]

networks:
  front:
  database:
    internal: true
  cluster:
    internal: true

volumes:
  postgres:
