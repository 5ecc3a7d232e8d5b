# Kafka, Redis and a worker on one machine: docker compose -f deploy/compose.yaml up --build
# Nothing here has a password, so every port is published on loopback only.
name: facesift

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 30s
      start_period: 2m
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping
      interval: 5s
    restart: unless-stopped

  worker:
    image: facesift:cpu
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: cpu
    environment:
      FACESIFT_KAFKA_BOOTSTRAP_SERVERS: kafka:19092
      FACESIFT_REDIS_URL: redis://redis:6379
      FACESIFT_ALLOWED_PATHS: /uploads
      FACESIFT_ALLOWED_HOSTS: ${FACESIFT_ALLOWED_HOSTS:-}
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ${UPLOADS:-../build/uploads}:/uploads:ro
      - engines:/var/cache/facesift
      - /tmp
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s
    restart: unless-stopped

volumes:
  kafka:
  redis:
  engines:
