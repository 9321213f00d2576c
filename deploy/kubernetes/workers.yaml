# Workers with one card each. The autoscaler below sets their number, starting from one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sweep-worker
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-worker }
spec:
  # An old pod goes first, since its successor may need its card.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 100% }
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's first process then reaps what a killed trial leaves.
      shareProcessNamespace: true
      # An evicted worker's trial has SWEEP_GRACE_SECONDS of this to save, and the worker the rest to hand it back.
      terminationGracePeriodSeconds: 120
      securityContext:
        { runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: worker
          image: "${image}:gpu"
          # A node would otherwise keep the image that it first had under this tag.
          imagePullPolicy: Always
          args: [worker, --device, gpu, --allow-commands]
          env:
            - { name: SWEEP_GRACE_SECONDS, value: "60" }
            - { name: SWEEP_ALIVE_FILE, value: /tmp/alive }
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: sweep, key: REDIS_URL }
          # The worker touches that file whenever Redis has taken its heartbeat.
          startupProbe:
            exec:
              command: [sh, -c, 'test -e "$SWEEP_ALIVE_FILE"']
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            exec:
              command: [sh, -c, 'find "$SWEEP_ALIVE_FILE" -mmin -1 | grep -q .']
            timeoutSeconds: 5
          # Trials go on while Redis is away, so only a long silence restarts the worker.
          livenessProbe:
            exec:
              command: [sh, -c, 'find "$SWEEP_ALIVE_FILE" -mmin -30 | grep -q .']
            periodSeconds: 60
            timeoutSeconds: 5
          resources:
            requests: { cpu: "4", memory: 16Gi }
            limits: { memory: 16Gi, nvidia.com/gpu: 1 }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            # PyTorch's data loaders need more than the default 64 MB.
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - name: shared-memory
          emptyDir: { medium: Memory }
---
# One worker for each trial that is waiting or running. The cluster must serve the metric: see docs/clusters.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sweep-worker
  labels: { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-worker }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: sweep-worker }
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: External
      external:
        metric: { name: sweep_queue_length }
        target: { type: AverageValue, averageValue: "1" }
