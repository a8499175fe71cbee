{{- include "hivetail.check" . }}
{{- $host := ternary "[${POD_IP}]" "${POD_IP}" .Values.pod.ipv6 }}
{{- $api := dict "token" "${HIVETAIL_API_TOKEN}" "advertise" (printf "http://%s:8080" $host) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hivetail.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hivetail.labels" . | nindent 4 }}
data:
  hivetail.yaml: |
    {{- dict "state_dir" "/var/lib/hivetail" "listen" ":8080" "api" $api | toYaml | nindent 4 }}
    {{- toYaml .Values.config | nindent 4 }}
  {{- range $name, $content := .Values.files }}
  {{ toJson $name }}: {{ toJson $content }}
  {{- end }}
