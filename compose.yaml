# The gateway in front of PostgreSQL. It needs a password and a key first: see docs/gateway-deployment.md.
services:
  gateway:
    build: .
    env_file: .env
    environment:
      MEMGATE_STORE: postgres://postgres@postgres/memgate
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put one in .env, as docs/gateway-deployment.md shows. Read that page first if your records are in Chroma}
    ports:
      - 127.0.0.1:${GATEWAY_PORT:-8000}:8000
    volumes:
      - gateway:/data
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 70s

  # It has no published port, but a Linux host can reach any container's address.
  # The password is what keeps the host's programs from going round the gate.
  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    environment:
      POSTGRES_DB: memgate
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # By TCP, since the server that sets the database up listens only on a socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "postgres"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  gateway:
  postgres:
