apiVersion: apps/v1
kind: Deployment
metadata: {name: gadgets, namespace: gadgets}
spec:
  selector:
    matchLabels: {app: gadgets}
  template:
    metadata:
      labels: {app: gadgets}
    spec:
      serviceAccountName: gadgets
      containers:
        - name: manager
          image: gadgets
          command: [/manager]
          args: [--port=$(PORT), --certificates=/tmp/serving-certs, --own-secret=/etc/gadgets/own/key]
          envFrom:
            - configMapRef: {name: settings}
          env:
            - {name: PORT, value: "{{ required "port must be set" .Values.port }}"}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: GREETING, value: $(word) from $(POD_NAMESPACE)}
            - {name: PYTHONPATH, value: /in/the/image}
          ports:
            - {name: webhook, containerPort: {{ .Values.port }}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: certificates, mountPath: /tmp/serving-certs}
            - {name: own, mountPath: /etc/gadgets/own}
            - {name: settings, mountPath: /settings.txt, subPath: word}
            - {name: host, mountPath: /scratch}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: certificates, secret: {secretName: serving}}
        - {name: own, secret: {secretName: own}}
        - {name: settings, configMap: {name: settings}}
        - {name: host, hostPath: {path: /scratch}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: gadgets}
data: {word: hello}
{{- if .Values.ownSecret }}
---
apiVersion: v1
kind: Secret
metadata: {name: own, namespace: gadgets}
{{- end }}
