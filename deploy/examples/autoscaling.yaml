# KEDA scales a consumer on its lag, but only while more pods would shorten it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
  namespace: shop
spec:
  scaleTargetRef: {name: billing}
  minReplicaCount: 2
  maxReplicaCount: 12  # the topic's partitions
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        threshold: "30"
        # Unless more pods would help, the lag is capped at the threshold, which holds the count where it is.
        query: |
          (
            max(whylag_lag_seconds{consumergroup="billing"})
            and min(whylag_more_consumers_help{consumergroup="billing"}) == 1
          )
          or clamp_max(max(whylag_lag_seconds{consumergroup="billing"}), 30)
          or vector(30)
