# A controller with kubefault as its sidecar (Kubernetes 1.29 or later). The controller keeps its own
# service account: its token passes through. Edit the ConfigMap to change the faults; the kubelet
# takes up to a minute or so to update the file.
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubefault-profile}
data:
  profile.yaml: |
    seed: 7
    rules:
      - name: lost-reply
        match: {verb: [create, update], not: {resource: [leases, "*reviews"]}}
        probability: 10%
        at: response
        fault: eof
---
apiVersion: v1
kind: Pod
metadata: {name: controller}
spec:
  serviceAccountName: controller
  securityContext:
    # One user for both containers, since only its owner can read the kubeconfig.
    runAsUser: 65532
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: kubefault
      # docker build -t kubefault:dev . && kind load docker-image kubefault:dev
      image: kubefault:dev
      restartPolicy: Always
      args:
        - serve
        - --listen=127.0.0.1:16443
        - --advertise=localhost:16443
        - --service-account
        - --wait-for-upstream=1m
        - --profile=/var/run/kubefault-profile/profile.yaml
        - --reload
      env:
        - {name: KUBEFAULT_DIR, value: /var/run/kubefault}
      # The controller starts once this passes. It asks the control socket, which no fault touches.
      startupProbe:
        exec: {command: [kubefault, status]}
        periodSeconds: 1
        failureThreshold: 70
      readinessProbe:
        exec: {command: [kubefault, status]}
      securityContext: &restricted
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: kubefault, mountPath: /var/run/kubefault}
        - {name: profile, mountPath: /var/run/kubefault-profile}
  containers:
    - name: controller
      image: your-controller:dev
      env:
        # controller-runtime, kube-rs and kubectl prefer this to the in-cluster settings.
        - {name: KUBECONFIG, value: /var/run/kubefault/kubeconfig}
      securityContext: *restricted
      volumeMounts:
        - {name: kubefault, mountPath: /var/run/kubefault, readOnly: true}
  volumes:
    - {name: kubefault, emptyDir: {medium: Memory}}
    - {name: profile, configMap: {name: kubefault-profile}}
