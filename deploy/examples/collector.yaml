# An OpenTelemetry Collector that takes whylag's spans, and passes them to Jaeger and Zipkin.
receivers:
  otlp:
    protocols:
      http: {endpoint: "0.0.0.0:4318"}
exporters:
  otlphttp/jaeger: {endpoint: "http://jaeger:4318"}
  zipkin: {endpoint: "http://zipkin:9411/api/v2/spans"}
service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlphttp/jaeger, zipkin]
