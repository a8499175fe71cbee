{{- /* files/alerts.yaml also works as it is, so it has plain values where these go. */}}
{{- with .Values.alerts }}
{{- if .enabled }}
{{- $file := $.Files.Get "files/alerts.yaml"
  | replace "job=\"hivetail\"" (printf "namespace=%q, job=%q" $.Release.Namespace (include "hivetail.name" $))
  | replace ") > 300" (printf ") > %d" (int .lagSeconds))
  | replace "https://github.com/hivetail/hivetail/blob/main/docs/runbook.md" .runbookURL
  | fromYaml }}
{{- $overrides := deepCopy .overrides }}
{{- $rules := list }}
{{- range $rule := (first $file.groups).rules }}
  {{- $override := get $overrides $rule.alert | default dict }}
  {{- $_ := unset $overrides $rule.alert }}
  {{- if dig "enabled" true $override }}
    {{- $rules = append $rules (mergeOverwrite $rule (omit $override "enabled")) }}
  {{- end }}
{{- end }}
{{- range keys $overrides }}{{ fail (printf "alerts.overrides: there is no alert %s; see files/alerts.yaml" .) }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "hivetail.name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hivetail.labels" $ | nindent 4 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: hivetail
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
