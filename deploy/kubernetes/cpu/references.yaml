# Keeps KEDA pointed at the Deployment when an overlay renames it.
nameReference:
  - kind: Deployment
    fieldSpecs:
      - kind: ScaledObject
        path: spec/scaleTargetRef/name
