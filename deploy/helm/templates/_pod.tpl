{{/* The pod of one service. Takes a list of the chart's context and the service's name. */}}
{{- define "hivetail.pod" -}}
{{- $root := first . }}
{{- $service := last . }}
{{- $values := $root.Values }}
{{- $own := get $values $service }}
{{- $mebibytes := regexFind "^[0-9]+" $own.memory | atoi | mul (ternary 1024 1 (hasSuffix "GiB" $own.memory)) }}
{{- $mounts := dict "config" (dict "configMap" (include "hivetail.name" $root)) }}
{{- with $values.hadoop.configMap }}{{ $_ := set $mounts "hadoop" (dict "configMap" .) }}{{ end }}
{{- range $name, $mount := $values.mounts }}
  {{- if or (not $mount.services) (has $service $mount.services) }}{{ $_ := set $mounts $name $mount }}{{ end }}
{{- end -}}
metadata:
  labels:
    {{- include "hivetail.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ $service }}
    {{- with $values.pod.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    checksum/config: {{ list $values.config $values.files $values.pod.ipv6 | toJson | sha256sum | quote }}
    {{- with $values.pod.annotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 60
  securityContext: {{- toYaml $values.pod.securityContext | nindent 4 }}
  {{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "hostAliases" }}
  {{- with ternary (get $own $key) (get $values.pod $key) (hasKey $own $key) }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "hivetail.selector" $root | nindent 10 }}
          app.kubernetes.io/component: {{ $service }}
  containers:
    - name: {{ $service }}
      image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default $root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      workingDir: /etc/hivetail/config
      args: [{{ $service }}, --config=hivetail.yaml, --memory={{ $own.memory }}]
      env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - name: HIVETAIL_API_TOKEN
          valueFrom: {secretKeyRef: {name: {{ include "hivetail.tokenSecret" $root | quote }}, key: {{ quote $values.apiToken.key }}}}
        - {name: HADOOP_USER_NAME, value: {{ quote $values.hadoop.userName }}}
        {{- if $values.hadoop.configMap }}
        - {name: HADOOP_CONF_DIR, value: /etc/hivetail/hadoop}
        {{- end }}
        {{- range $name, $from := $values.secretEnv }}
        - name: {{ quote $name }}
          valueFrom: {secretKeyRef: {name: {{ quote $from.secret }}, key: {{ quote $from.key }}}}
        {{- end }}
        {{- range $name, $value := $values.env }}
        - {name: {{ quote $name }}, value: {{ quote $value }}}
        {{- end }}
      ports:
        - {name: http, containerPort: 8080}
      # /healthz does not depend on any server, so an outage restarts no pod.
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 5
        timeoutSeconds: 5
      resources:
        requests: {cpu: {{ quote $own.cpu }}, memory: {{ $mebibytes }}Mi}
        limits: {memory: {{ div (mul $mebibytes 5) 4 }}Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: state, mountPath: /var/lib/hivetail}
        - {name: tmp, mountPath: /tmp}
        {{- range $name, $_ := $mounts }}
        - {name: etc-{{ $name }}, mountPath: /etc/hivetail/{{ $name }}, readOnly: true}
        {{- end }}
        {{- with $values.pod.volumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    {{- if not (dig "persistence" "enabled" false $own) }}
    - {name: state, emptyDir: {}}
    {{- end }}
    - {name: tmp, emptyDir: {}}
    {{- range $name, $mount := $mounts }}
    - name: etc-{{ $name }}
      {{- if $mount.secret }}
      secret: {secretName: {{ quote $mount.secret }}, defaultMode: 288} # 0440
      {{- else }}
      configMap: {name: {{ quote $mount.configMap }}}
      {{- end }}
    {{- end }}
    {{- with $values.pod.volumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
