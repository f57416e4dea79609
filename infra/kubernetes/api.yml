apiVersion: apps/v1
kind: Deployment
metadata:
  name: pawl-api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-api }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pawl-api }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pawl-api }
      containers:
        - name: pawl
          args: [serve, api]
          # Requests still arrive for a moment after a pod is told to stop.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
---
apiVersion: v1
kind: Service
metadata:
  name: pawl
spec:
  selector: { app.kubernetes.io/name: pawl-api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pawl-api
spec:
  maxUnavailable: 1
  # While Redis is away no pod is ready, and that must not keep a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-api }
