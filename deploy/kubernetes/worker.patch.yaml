# What every pool's Deployment shares.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  progressDeadlineSeconds: 7200 # a first start downloads and exports the encoder
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60 # SIGTERM lets the batch in hand finish
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
        # With a shared volume that `thali fetch` has filled, a new pod downloads nothing.
        - {name: cache, emptyDir: {}}
      containers:
        - name: worker
          image: thali-worker
          envFrom:
            - secretRef: {name: thali}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /cache}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # It passes while the model loads, however long: a download that is killed starts over.
          startupProbe:
            exec: {command: [thali, health, --live]}
            timeoutSeconds: 10
            failureThreshold: 30
          readinessProbe:
            exec: {command: [thali, health]}
            periodSeconds: 20
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [thali, health, --live]}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 3
