# A coordinator, two workers and the proxy, which is published on the host's 127.0.0.1:6543.
#   SHOAL_PASSWORD=... docker compose -f docker/compose.yaml up --build
name: shoal

x-postgres: &postgres
  build:
    context: .
    dockerfile: postgres.Dockerfile
  environment:
    POSTGRES_PASSWORD: ${SHOAL_PASSWORD:?choose a password in SHOAL_PASSWORD}
    PGPASSWORD: ${SHOAL_PASSWORD}
  shm_size: 1gb
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1]
    interval: 2s
    retries: 30

services:
  coordinator:
    <<: *postgres
    volumes: ["coordinator:/var/lib/postgresql"]
  worker1:
    <<: *postgres
    volumes: ["worker1:/var/lib/postgresql"]
  worker2:
    <<: *postgres
    volumes: ["worker2:/var/lib/postgresql"]

  # The proxy takes passwords only over TLS or loopback. This makes it a self-signed certificate, once.
  certificate:
    <<: *postgres
    healthcheck: {disable: true}
    volumes: ["tls:/tls"]
    entrypoint: [sh, -ec]
    command:
      - |
        test -f /tls/cert.pem || openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=localhost \
          -addext subjectAltName=DNS:localhost,DNS:proxy,IP:127.0.0.1 -keyout /tls/key.pem -out /tls/cert.pem
        chown nobody /tls/key.pem

  proxy:
    build:
      context: ..
      dockerfile: docker/router.Dockerfile
    command:
      - serve
      - --coordinator=postgresql://postgres@coordinator:5432/postgres
      - --listen=0.0.0.0:6543
      - --tls-cert=/tls/cert.pem
      - --tls-key=/tls/key.pem
    environment:
      PGPASSWORD: ${SHOAL_PASSWORD}
    volumes: ["tls:/tls:ro"]
    ports: ["127.0.0.1:6543:6543"]
    stop_grace_period: 1m
    depends_on:
      certificate: {condition: service_completed_successfully}
      coordinator: {condition: service_healthy}
      worker1: {condition: service_healthy}
      worker2: {condition: service_healthy}

  join:
    <<: *postgres
    healthcheck: {disable: true}
    volumes: ["tls:/tls:ro"]
    entrypoint: [sh, -ec]
    command:
      - |
        until pg_isready --host=proxy --port=6543; do sleep 1; done
        psql 'postgresql://postgres@proxy:6543/postgres?sslmode=verify-full&sslrootcert=/tls/cert.pem' \
          -v ON_ERROR_STOP=1 -c "SELECT citus_add_node('worker1', 5432)" -c "SELECT citus_add_node('worker2', 5432)"
    depends_on: [proxy]

volumes:
  coordinator:
  worker1:
  worker2:
  tls:
