# lreap on data/model.lreap, with its live store in PostgreSQL. See docs/live-store.md.
services:
  lreap:
    build: .
    command: serve model.lreap --host 0.0.0.0 --update-every 1h
    environment:
      LREAP_API_KEY: ${LREAP_API_KEY:?Set it to a long secret}
      LREAP_LIST_KEY: ${LREAP_LIST_KEY:-}
      LREAP_STORE: postgresql://lreap@postgres/lreap
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long secret}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./data:/data
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: lreap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long secret}
    volumes:
      - store:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username lreap
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  store:
