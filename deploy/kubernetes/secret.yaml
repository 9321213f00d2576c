# Keep this file out of version control.
apiVersion: v1
kind: Secret
metadata:
  name: sweep
  labels: { app.kubernetes.io/part-of: sweep }
stringData:
  REDIS_PASSWORD: "${password}"
  REDIS_URL: "redis://:${password}@sweep-redis:6379"
