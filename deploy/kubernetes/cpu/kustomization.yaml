apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [deployment.yaml, scaling.yaml]
configurations: [references.yaml]

labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: facesift
      app.kubernetes.io/instance: facesift

# Any setting in docs/settings.md goes here. Passwords go in the Secret `facesift`.
configMapGenerator:
  - name: facesift
    literals:
      - FACESIFT_KAFKA_BOOTSTRAP_SERVERS=kafka.default.svc:9092
      - FACESIFT_KAFKA_GROUP=facesift
      - FACESIFT_VIDEOS_TOPIC=facesift.videos
      - FACESIFT_REDIS_URL=redis://redis.default.svc:6379
      - FACESIFT_ALLOWED_BUCKETS=
      - FACESIFT_ALLOWED_HOSTS=
      - FACESIFT_DRAIN_S=25
