{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hivetail.name" . }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "hivetail.labels" . | nindent 4 }}
    {{- with .Values.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with .Values.dashboard.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  hivetail.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
