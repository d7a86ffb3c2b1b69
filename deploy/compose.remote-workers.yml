# Lets workers on other hosts reach Postgres and Redis, on one address of a private network.
# Name it in COMPOSE_FILE in .env: a command without it would recreate them with no ports.
services:
  postgres:
    ports: ["${THALI_PRIVATE_ADDRESS:?this host's address on a private network}:5432:5432"]
  redis:
    ports: ["${THALI_PRIVATE_ADDRESS:?this host's address on a private network}:6379:6379"]
