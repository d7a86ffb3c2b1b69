# Set the two passwords first, and THALI_PUBLIC_URL for alerts' links: see docs/deployment.md.
name: thali

# Docker's default driver never rotates a log. This one keeps 100 MB for each container.
x-logging: &logging
  driver: local
  options: {max-size: 20m, max-file: "5"}

x-thali: &thali
  env_file: .env  # without this, Compose reads it only to fill in this file
  environment:
    THALI_DATABASE_URL: ${THALI_DATABASE_URL:-postgresql://thali:${THALI_POSTGRES_PASSWORD:?set it in .env}@postgres:5432/thali}
    THALI_BROKER_URL: ${THALI_BROKER_URL:-redis://:${THALI_REDIS_PASSWORD:?set it in .env}@redis:6379/0}
  logging: *logging
  stop_grace_period: 60s  # for a worker's batch, and the API's open requests
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *thali
  build: {context: ., target: worker}
  volumes: ["models:/cache"]
  healthcheck:
    test: [CMD, thali, health]
    interval: 30s
    timeout: 20s
    start_period: 15m  # the first start downloads and exports the encoder

services:
  postgres:
    image: postgres:17
    user: postgres
    # Else a statement that fails is logged, with the complaints in it.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    logging: *logging
    environment:
      POSTGRES_USER: thali
      POSTGRES_DB: thali
      POSTGRES_PASSWORD: ${THALI_POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, thali]
      interval: 5s
      retries: 12

  redis:
    image: redis:8
    user: redis
    logging: *logging
    # It holds only wake-ups, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${THALI_REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${THALI_REDIS_PASSWORD:?set it in .env}
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

  migrate:
    <<: *thali
    build: {context: ., target: api}
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  # It delivers the alerts, so it must be on a network that lets it call out.
  api:
    <<: *thali
    build: {context: ., target: api}
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports: ["${THALI_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')
      interval: 10s
      timeout: 10s

  image:
    <<: *worker
    command: [worker, image]

  text:
    <<: *worker
    command: [worker, text]

  metadata:
    <<: *worker
    command: [worker, metadata]

  fusion:
    <<: *worker
    command: [worker, fusion]

  # It downloads the speech model at the first voice note. Leave it out with --scale audio=0.
  audio:
    <<: *worker
    command: [worker, audio]
    stop_grace_period: 10m  # for the note in hand

volumes:
  database:
  models:
