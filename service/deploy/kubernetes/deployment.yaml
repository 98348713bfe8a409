apiVersion: apps/v1
kind: Deployment
metadata:
  name: dtserve
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: dtserve
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  minReadySeconds: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dtserve
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45 # 10 to drain, and 30 for the requests in flight
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: dtserve
      containers:
        - name: dtserve
          image: dtserve
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: dtserve
            - secretRef: # the admin token and the keys for S3, as far as they are needed
                name: dtserve
          env:
            - name: DTSERVE_API_TOKEN # named, so that no pod starts without it
              valueFrom:
                secretKeyRef:
                  name: dtserve
                  key: DTSERVE_API_TOKEN
            - name: DTSERVE_WORKERS # with no CPU limit, the default is the node's count
              value: "1"
            - name: DTSERVE_DRAIN_SECONDS # until the pod has left every load balancer
              value: "10"
          resources:
            requests:
              cpu: "1"
              memory: 256Mi
            limits:
              memory: 2Gi
          startupProbe:
            httpGet:
              path: /health/live
              port: http
            periodSeconds: 1
            failureThreshold: 120
          # Neither fails when the store does, once a model is loaded.
          readinessProbe:
            httpGet:
              path: /health/ready
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /health/live
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext: # the service writes only to /dev/shm, which stays writable
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
