# The queue. Files may take half of its maxmemory, and rewriting its log may briefly double what it uses.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sweep-redis
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-redis }
spec:
  serviceName: sweep-redis
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext:
        { runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: redis
          image: redis:8-alpine
          command: [redis-server]
          args:
            [--appendonly, "yes", --maxmemory, 4gb, --maxmemory-policy, noeviction, --requirepass, "$(REDISCLI_AUTH)"]
          workingDir: /data
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: sweep, key: REDIS_PASSWORD }
          ports:
            - { name: redis, containerPort: 6379 }
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 5
          # It refuses a ping while it loads its log, which is no reason to restart it.
          livenessProbe:
            tcpSocket: { port: redis }
          resources:
            requests: { cpu: 500m, memory: 4Gi }
            limits: { memory: 8Gi }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: sweep-redis
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-redis }
spec:
  selector: *labels
  ports:
    - { name: redis, port: 6379, targetPort: redis }
---
# Whoever can use this Redis can run programs on the workers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sweep-redis
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-redis }
spec:
  podSelector:
    matchLabels: *labels
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/part-of: sweep }
