apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: facesift
spec:
  scaleTargetRef:
    name: facesift
  # Never zero: a stream whose producer has gone makes no lag, yet is owed a final verdict.
  minReplicaCount: 1
  # The partitions of the jobs topic. Further workers would idle.
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: FACESIFT_KAFKA_BOOTSTRAP_SERVERS
        consumerGroupFromEnv: FACESIFT_KAFKA_GROUP
        topicFromEnv: FACESIFT_VIDEOS_TOPIC
        lagThreshold: "50"
        offsetResetPolicy: earliest
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: facesift
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: facesift
