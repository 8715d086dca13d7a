# See docs/guides/deploy.md. Put POSTGRES_PASSWORD, and any CARE_ or AWS_ setting, in a file .env beside this one.
name: care

x-care: &care
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file:
    - path: .env
      required: false
  environment:
    CARE_DATABASE_URL: postgresql://care@postgres/care
    CARE_BROKER_URL: redis://redis:6379/0
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}
  volumes: [data:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *care
  command: [care, worker]
  volumes: [data:/data, models:/models]
  healthcheck:
    test: [CMD, care, doctor, --worker]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  api:
    <<: *care
    build: {context: ., target: api}
    command: [care, serve, --no-worker, --host, 0.0.0.0]
    ports: ["${PUBLISH_AT:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *worker
    build: {context: ., target: worker-cpu}

  worker-gpu:
    <<: *worker
    build: {context: ., target: worker-cuda}
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  migrate:
    <<: *care
    build: {context: ., target: api}
    command: [care, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: care
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the image's first start runs a server that listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, care]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""] # SQL holds every job, and a lost message is sent again.
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  models:
  postgres:
