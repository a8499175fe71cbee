{{- if not .Values.apiToken.secret }}
{{- $name := include "hivetail.tokenSecret" . }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" .Values.apiToken.key "" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hivetail.labels" . | nindent 4 }}
data:
  {{ quote .Values.apiToken.key }}: {{ $kept | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
