apiVersion: apps/v1
kind: Deployment
metadata:
  name: pawl-worker
spec:
  # No replicas here, or each apply would undo the autoscaler's work.
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pawl-worker }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pawl-worker }
      containers:
        - name: pawl
          args: [serve, worker]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pawl-worker
spec:
  maxUnavailable: 1
  # While Redis is away no pod is ready, and that must not keep a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-worker }
