# Mayday in parts, watching the demo's patient. See docs/operations.md.
name: mayday

x-probe: &probe
  interval: 10s
  timeout: 8s
  retries: 6
  start_period: 60s

x-image: &image
  build: .
  init: true
  restart: unless-stopped

x-cluster: &cluster
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: ${TEMPORAL_NAMESPACE:-default}

x-mayday: &mayday
  <<: *cluster
  TEMPORAL_UI_URL: http://127.0.0.1:${TEMPORAL_UI_PORT:-8233}
  MAYDAY_DATABASE_URL: postgresql://mayday:${POSTGRES_PASSWORD:?set it in .env}@postgres/mayday

services:
  postgres:
    image: postgres:17.6-alpine
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: mayday
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *probe
      # Over TCP: during its first start, it answers on its socket before it is ready.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, mayday]

  temporal-schema:
    image: temporalio/admin-tools:1.31.2
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u mayday --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: mayday
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?set it in .env}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    configs:
      - { source: tuning, target: /etc/temporal/tuning.yaml }
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    image: temporalio/admin-tools:1.31.2
    depends_on:
      temporal: { condition: service_healthy }
    environment: *cluster
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        for try in $$(seq 60); do
          temporal operator namespace describe --namespace "$$TEMPORAL_NAMESPACE" && exit
          temporal operator namespace create --namespace "$$TEMPORAL_NAMESPACE" --retention 720h || sleep 2
        done
        exit 1

  temporal-ui:
    image: temporalio/ui:2.52.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080"] # it has no login
    healthcheck:
      <<: *probe
      test: [CMD, nc, -z, 127.0.0.1, "8080"]

  patient:
    <<: *image
    command: [python, -m, patient, run, /demo]
    stdin_open: true # it runs until its input ends
    volumes: [patient:/demo]
    healthcheck:
      <<: *probe
      # Installed, and no more: a broken patient must not keep its responder from starting.
      test: [CMD, test, -f, /demo/mayday.toml]

  worker:
    <<: *image
    command: [mayday, worker, --config, /demo/mayday.toml, --state, /state]
    # A worker lives on its service's machine: it shares the patient's files, loopback and processes.
    network_mode: service:patient
    pid: service:patient
    volumes: [patient:/demo, worker-state:/state]
    environment: *mayday
    stop_grace_period: 15s
    depends_on:
      patient: { condition: service_healthy, restart: true }
      temporal-namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import socket; socket.socket(socket.AF_UNIX).connect('/state/run/tools.sock')"]

  web:
    <<: *image
    command: [mayday, web, --config, /demo/mayday.toml, --state, /state, --host, 0.0.0.0, --port, "8700"]
    volumes: ["patient:/demo:ro", web-state:/state]
    environment:
      <<: *mayday
      MAYDAY_TOKEN: ${MAYDAY_TOKEN:?set it in .env}
    ports: ["127.0.0.1:${MAYDAY_PORT:-8700}:8700"]
    depends_on:
      patient: { condition: service_healthy }
      temporal-namespace: { condition: service_completed_successfully }
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/healthz')"]

configs:
  tuning:
    content: |
      system.enableActivityEagerExecution: [{ value: true }]
      frontend.enableServerVersionCheck: [{ value: false }]

volumes:
  postgres:
  patient:
  worker-state:
  web-state:
