apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: pawl-worker
spec:
  scaleTargetRef:
    name: pawl-worker
  # Never 0: workers also sweep for due work, which is not in the backlog until they have.
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 300
          policies:
            - { type: Pods, value: 1, periodSeconds: 60 }
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Running steps count too. Workers that keep up leave no backlog, and would be removed while they are busy.
        query: max(pawl_steps_waiting{namespace="pawl"}) + (sum(pawl_slots_busy{namespace="pawl"}) or vector(0))
        # Steps for each worker: three quarters of PAWL_CONCURRENCY.
        threshold: "48"
        # With the API or Redis away there is no reading. Keep the workers, and do not take it for 0.
        ignoreNullValues: "false"
