# See docs/operations.md. It expects the Secrets `thali` and `thali-scaler`, and KEDA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: thali
resources:
  - api.yaml
  - workers.yaml
  - scaling.yaml
patches:
  - path: worker.patch.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/component=worker}
  # A long voice note takes minutes, and a pod that is scaled away should finish it.
  - patch: '[{"op": "replace", "path": "/spec/template/spec/terminationGracePeriodSeconds", "value": 600}]'
    target: {kind: Deployment, name: audio}
# Build the Dockerfile's two targets, push them, and name them here.
images:
  - {name: thali-api, newName: registry.example/thali-api, newTag: 0.1.0}
  - {name: thali-worker, newName: registry.example/thali-worker, newTag: 0.1.0}
