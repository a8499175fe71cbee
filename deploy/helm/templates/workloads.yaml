{{- $name := include "hivetail.name" . }}
{{- range $service := include "hivetail.services" . | splitList " " }}
{{- $own := get $.Values $service }}
---
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" (eq $service "dedup") }}
metadata:
  name: {{ $name }}-{{ $service }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "hivetail.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $service }}
spec:
  replicas: {{ int $own.replicas }}
  selector:
    matchLabels:
      {{- include "hivetail.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $service }}
  template: {{- include "hivetail.pod" (list $ $service) | nindent 4 }}
  {{- if eq $service "dedup" }}
  serviceName: {{ $name }}-pods
  podManagementPolicy: Parallel
  {{- if $own.persistence.enabled }}
  # A volume is only a copy of what Kafka has.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote $own.persistence.size }}}}
        {{- with $own.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
  {{- end }}
{{- if $.Values.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $service }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "hivetail.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hivetail.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $service }}
{{- end }}
{{- end }}
