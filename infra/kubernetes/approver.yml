apiVersion: apps/v1
kind: Deployment
metadata:
  name: pawl-approver
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-approver }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pawl-approver }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pawl-approver }
      containers:
        - name: pawl
          args: [serve, approver]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pawl-approver
spec:
  maxUnavailable: 1
  # While Redis is away no pod is ready, and that must not keep a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: pawl-approver }
