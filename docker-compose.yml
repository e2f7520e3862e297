# A playground, or a proxy in front of kind. See docs/deploy.md.
#
#   docker compose up --wait
#   KUBECONFIG=certs/kubeconfig kubectl get namespaces
#   docker compose exec kubefault kubefault switch throttled
name: kubefault

x-in-certs: &in-certs
  # Your own ids, so that you can read what is written to certs/.
  user: ${KUBEFAULT_USER:-1000:1000}
  working_dir: /certs
  volumes: [./certs:/certs]

x-control-plane: &control-plane
  <<: *in-certs
  build: {context: docker, dockerfile: control-plane.Dockerfile}

x-kubefault: &kubefault
  <<: *in-certs
  build: .
  tmpfs: [/tmp]

x-proxy: &proxy
  <<: *kubefault
  ports: ["127.0.0.1:16443:16443"]
  healthcheck: {test: [CMD, kubefault, status], interval: 2s, start_period: 2m}

services:
  pki:
    <<: *control-plane
    command: playground-pki https://apiserver:6443

  ca:
    <<: *kubefault
    command: certs .

  apiserver:
    <<: *control-plane
    depends_on: {pki: {condition: service_completed_successfully}}
    restart: on-failure
    # This etcd is too old for the watch cache.
    command: >-
      kube-apiserver --bind-address=0.0.0.0 --secure-port=6443 --advertise-address=127.0.0.1
      --endpoint-reconciler-type=none --etcd-servers=http://127.0.0.1:2379 --watch-cache=false
      --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount
      --service-cluster-ip-range=10.96.0.0/24 --client-ca-file=cluster/ca.crt
      --tls-cert-file=cluster/server.crt --tls-private-key-file=cluster/server.key
      --service-account-key-file=cluster/server.key --service-account-signing-key-file=cluster/server.key
      --service-account-issuer=https://kubernetes.default.svc

  etcd:
    <<: *control-plane
    # On the apiserver's loopback, so that nothing else can reach it.
    network_mode: service:apiserver
    working_dir: /tmp
    volumes: []
    command: >-
      etcd --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379
      --listen-peer-urls=http://127.0.0.1:2380 --experimental-watch-progress-notify-interval=200ms

  kubefault:
    <<: *proxy
    depends_on: {ca: {condition: service_completed_successfully}, etcd: {condition: service_started}}
    command: >-
      serve --kubeconfig cluster/kubeconfig --wait-for-upstream 2m --listen 0.0.0.0:16443
      --advertise 127.0.0.1:16443 --ca-cert ca.crt --ca-key ca.key --write-kubeconfig kubeconfig

  #   kind get kubeconfig --internal >certs/kind.kubeconfig
  #   docker compose --profile kind up --wait kubefault-kind
  kubefault-kind:
    <<: *proxy
    profiles: [kind]
    networks: [kind]
    depends_on: {ca: {condition: service_completed_successfully}}
    command: >-
      serve --kubeconfig kind.kubeconfig --listen 0.0.0.0:16443
      --advertise 127.0.0.1:16443 --ca-cert ca.crt --ca-key ca.key --write-kubeconfig kubeconfig

networks:
  kind: {external: true}
