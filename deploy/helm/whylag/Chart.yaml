apiVersion: v2
name: whylag
description: Says why the Kafka consumers on each node are late
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
