# One run of a sweep. To run it again, or another one, delete the Job and apply this file: the results stay.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-coordinator
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-coordinator }
spec:
  # A coordinator that is evicted, or that started before Redis, is replaced and carries on.
  backoffLimit: 10
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      # The sweep is over, and some of its trials failed.
      - action: FailJob
        onExitCodes: { operator: In, values: [1] }
  template:
    metadata:
      labels: *labels
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {
          runAsNonRoot: true,
          runAsUser: 1000,
          runAsGroup: 1000,
          fsGroup: 1000,
          seccompProfile: { type: RuntimeDefault },
        }
      # It shares its volume with the dashboard, which takes one node.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/name: sweep-dashboard }
      containers:
        - name: coordinator
          image: "${image}:cpu"
          imagePullPolicy: Always
          # Name your own sweep file here, such as /project/sweep.yaml in an image made by python.Dockerfile.
          args: [run, /app/sweeps/soft-target.yaml]
          workingDir: /results
          env:
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: sweep, key: REDIS_URL }
          resources:
            requests: { cpu: "1", memory: 2Gi }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: sweep-results }
