# Serves the queue, the workers and their failures to Prometheus.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sweep-metrics
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-metrics }
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        { runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: metrics
          image: "${image}:cpu"
          imagePullPolicy: Always
          args: [metrics, --host, 0.0.0.0, --port, "9464"]
          env:
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: sweep, key: REDIS_URL }
          ports:
            - { name: metrics, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            initialDelaySeconds: 30
          resources:
            requests: { cpu: 50m, memory: 128Mi }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata:
  name: sweep-metrics
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-metrics }
spec:
  selector: *labels
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
