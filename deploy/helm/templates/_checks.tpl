{{/* Refuses at install what would otherwise show only as pods that keep restarting. */}}
{{- define "hivetail.check" -}}
{{- $config := .Values.config -}}
{{- range list "kafka" "clickhouse" "pipelines" -}}
  {{- if not (get $config .) -}}
    {{- fail (printf "config.%s is missing; start from the chart's examples/minimal.yaml" .) -}}
  {{- end -}}
{{- end -}}

{{- range $name, $own := $config.pipelines -}}
  {{- $defaults := $config.defaults | default dict -}}
  {{- $id := ternary $own.id $defaults.id (hasKey $own "id") -}}
  {{- if and $id (not $config.nats) -}}
    {{- fail (printf "pipeline %s has id, which needs config.nats" $name) -}}
  {{- end -}}
  {{- $ddl := dig "source" "ddl" "" $own | trimPrefix "./" -}}
  {{- if and $ddl (not (contains "/" $ddl)) (not (contains "${" $ddl)) (not (hasKey $.Values.files $ddl)) -}}
    {{- fail (printf "pipeline %s needs %s under files" $name $ddl) -}}
  {{- end -}}
{{- end -}}

{{- $text := toJson $config | replace "$${" "" -}}
{{- range regexFindAll "\\$\\{\\w+\\}" $text -1 -}}
  {{- $variable := trimAll "${}" . -}}
  {{- if not (or (hasKey $.Values.secretEnv $variable) (hasKey $.Values.env $variable)) -}}
    {{- fail (printf "config uses %s; add %s to secretEnv or env" . $variable) -}}
  {{- end -}}
{{- end -}}
{{- range regexFindAll "/etc/hivetail/[^/\"]+/" $text -1 -}}
  {{- if not (or (hasKey $.Values.mounts (base .)) (has (base .) (list "config" "hadoop"))) -}}
    {{- fail (printf "config uses %s; add %s to mounts" . (base .)) -}}
  {{- end -}}
{{- end -}}

{{- $plain := regexReplaceAll "\\$\\{[^}]*\\}" $text "" -}}
{{- $logins := list (dig "clickhouse" "password" "" $config) (dig "kafka" "sasl" "password" "" $config) -}}
{{- if or (regexReplaceAll "\\$\\{[^}]*\\}" (join "" $logins) "") (regexMatch "://[^\"/@:]*:[^\"/@]+@|password=[^\\\\\"]" $plain) -}}
  {{- fail "config has a password, which would be stored in a ConfigMap; write ${NAME} there, and add NAME to secretEnv" -}}
{{- end -}}
{{- end }}
