# Shared, so that TensorRT compiles once for each model and kind of GPU, not once for each pod.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: facesift-engines
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
