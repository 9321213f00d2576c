# The sweep folder, and a pod that outlasts the coordinator, through which you look at it:
#
#   kubectl port-forward deployment/sweep-dashboard 7337
#   kubectl exec deployment/sweep-dashboard -- sweep export > results.csv
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sweep-results
  labels: { app.kubernetes.io/part-of: sweep }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 50Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sweep-dashboard
  labels: &labels { app.kubernetes.io/part-of: sweep, app.kubernetes.io/name: sweep-dashboard }
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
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
      containers:
        - name: dashboard
          image: "${image}:cpu"
          imagePullPolicy: Always
          args: [ui, --port, "7337"]
          workingDir: /results
          # It listens on loopback, where the kubelet's own probes cannot reach it.
          livenessProbe:
            exec:
              command: [node, -e, 'fetch("http://127.0.0.1:7337/").then(({ ok }) => process.exit(ok ? 0 : 1))']
            periodSeconds: 60
            timeoutSeconds: 10
          resources:
            requests: { cpu: 100m, memory: 512Mi }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: sweep-results }
