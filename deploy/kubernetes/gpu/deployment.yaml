apiVersion: apps/v1
kind: Deployment
metadata:
  name: facesift
spec:
  # A roll-out needs no spare GPU, and may wait for an engine to compile.
  progressDeadlineSeconds: 1800
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: worker
          image: facesift:gpu
          resources:
            requests: { cpu: "8", memory: 16Gi, nvidia.com/gpu: 1 }
            limits: { cpu: "8", memory: 16Gi, nvidia.com/gpu: 1 }
      volumes:
        - name: engines
          emptyDir: null
          persistentVolumeClaim: { claimName: facesift-engines }
