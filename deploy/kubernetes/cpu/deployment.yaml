apiVersion: apps/v1
kind: Deployment
metadata:
  name: facesift
spec:
  # KEDA sets the number of replicas.
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # FACESIFT_DRAIN_S, and time to commit and leave the group.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # A Service named facesift would add FACESIFT_ variables that are not settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: facesift:cpu
          envFrom:
            - configMapRef: { name: facesift }
            - secretRef: { name: facesift, optional: true }
          ports:
            - { name: http, containerPort: 9464 }
          # /livez answers while engines compile, so a slow first start is not cut short.
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: engines, mountPath: /var/cache/facesift }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: engines
          emptyDir: {}
        - name: scratch
          emptyDir: {}
