# KEDA adds a worker for each `targetValue` complaints of a pool's backlog in the database.
# Redis's queue length would mean nothing: it holds about one wake-up, whatever the load.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: thali
spec:
  secretTargetRef:
    - {parameter: token, name: thali-scaler, key: key}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: image
spec:
  scaleTargetRef: {name: image}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: thali}
      metadata:
        url: http://api.thali.svc:8000/v1/status
        authMode: bearer
        valueLocation: pools.image.backlog
        targetValue: "2000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: text
spec:
  scaleTargetRef: {name: text}
  minReplicaCount: 1
  maxReplicaCount: 2
  triggers:
    - type: metrics-api
      authenticationRef: {name: thali}
      metadata:
        url: http://api.thali.svc:8000/v1/status
        authMode: bearer
        valueLocation: pools.text.backlog
        targetValue: "20000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: metadata
spec:
  scaleTargetRef: {name: metadata}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: thali}
      metadata:
        url: http://api.thali.svc:8000/v1/status
        authMode: bearer
        valueLocation: pools.metadata.backlog
        targetValue: "10000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fusion
spec:
  scaleTargetRef: {name: fusion}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: thali}
      metadata:
        url: http://api.thali.svc:8000/v1/status
        authMode: bearer
        valueLocation: pools.fusion.backlog
        targetValue: "5000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: audio
spec:
  scaleTargetRef: {name: audio}
  minReplicaCount: 1 # with none, an urgent note would wait for a pod and its download
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: thali}
      metadata:
        url: http://api.thali.svc:8000/v1/status
        authMode: bearer
        valueLocation: pools.audio.backlog
        targetValue: "20"
