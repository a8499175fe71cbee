{{/* A StatefulSet's name must leave room, within 63 characters, for the hash in its pods' labels. */}}
{{- define "hivetail.name" -}}
{{- $name := ternary .Release.Name (printf "%s-hivetail" .Release.Name) (contains "hivetail" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 46 -}}
{{- $name = printf "%s-%s" (trunc 39 $name) (sha256sum .Release.Name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "hivetail.selector" -}}
app.kubernetes.io/name: hivetail
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "hivetail.labels" -}}
{{ include "hivetail.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The services that run, with blanks between. */}}
{{- define "hivetail.services" -}}
ingest dedup sink{{ if .Values.config.nats }} idgen{{ end }}
{{- end }}

{{- define "hivetail.tokenSecret" -}}
{{ .Values.apiToken.secret | default (printf "%s-token" (include "hivetail.name" .)) }}
{{- end }}
