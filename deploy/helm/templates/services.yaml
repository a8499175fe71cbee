{{- $name := include "hivetail.name" . }}
# The status page and the API, which any pod serves for the whole deployment.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hivetail.labels" . | nindent 4 }}
spec:
  selector: {{- include "hivetail.selector" . | nindent 4 }}
  sessionAffinity: ClientIP # each pod keeps its own history for the charts
  ports: [{name: http, port: 8080, targetPort: http}]
---
# Every pod, ready or not, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-pods
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hivetail.labels" . | nindent 4 }}
    app.kubernetes.io/component: pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "hivetail.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
{{- if .Values.config.nats }}
---
# Named sequences.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-idgen
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hivetail.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "hivetail.selector" . | nindent 4 }}
    app.kubernetes.io/component: idgen
  ports: [{name: http, port: 8080, targetPort: http}]
{{- end }}
