# A Deployment for each pool; worker.patch.yaml adds what they share, and KEDA sets the replicas.
# To run a pool on CPUs, take out its `--device, cuda` and its nvidia.com/gpu.
# A worker takes a thread for each core of its CPU limit; with no limit, for each of the node's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: image
  labels: {app.kubernetes.io/name: thali, app.kubernetes.io/component: worker}
spec:
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # there may be no spare GPU
  selector:
    matchLabels: {app.kubernetes.io/name: thali, pool: image}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thali, pool: image}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          args: [worker, image, --device, cuda]
          resources:
            requests: {cpu: "4", memory: 6Gi}
            limits: {cpu: "4", memory: 12Gi, nvidia.com/gpu: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: text
  labels: {app.kubernetes.io/name: thali, app.kubernetes.io/component: worker}
spec:
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # there may be no spare GPU
  selector:
    matchLabels: {app.kubernetes.io/name: thali, pool: text}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thali, pool: text}
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          args: [worker, text, --device, cuda]
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 8Gi, nvidia.com/gpu: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metadata
  labels: {app.kubernetes.io/name: thali, app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: thali, pool: metadata}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thali, pool: metadata}
    spec:
      containers:
        - name: worker
          args: [worker, metadata]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fusion
  labels: {app.kubernetes.io/name: thali, app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: thali, pool: fusion}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thali, pool: fusion}
    spec:
      containers:
        - name: worker
          args: [worker, fusion]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
---
# On CPUs. For a GPU, add `--device, cuda`, and the strategy, toleration and limit of `text`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: audio
  labels: {app.kubernetes.io/name: thali, app.kubernetes.io/component: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: thali, pool: audio}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thali, pool: audio}
    spec:
      containers:
        - name: worker
          args: [worker, audio]
          resources:
            # Converting the speech model takes more memory than running it, and its files 3 GB.
            requests: {cpu: "2", memory: 3Gi, ephemeral-storage: 4Gi}
            limits: {cpu: "4", memory: 8Gi}
