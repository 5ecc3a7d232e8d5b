# A second pool that judges the same jobs with a candidate model, and answers on its own topic.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../cpu]
nameSuffix: -shadow

labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/instance: facesift-shadow

images:
  - { name: facesift, newTag: candidate }

configMapGenerator:
  - name: facesift
    behavior: merge
    literals:
      - FACESIFT_KAFKA_GROUP=facesift-shadow
      - FACESIFT_VERDICTS_TOPIC=facesift.verdicts.shadow
      - FACESIFT_EVIDENCE_URI=
