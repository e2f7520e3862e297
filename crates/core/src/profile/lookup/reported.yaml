# Errors from public reports, each with the answers that may come first. `beyond` is any cause beyond a proxy.
# They are restated with other names and numbers, and model-labelled. benches/catalogue.md has the scores.

- source: https://github.com/kubernetes/kubectl/issues/1339
  text: "E0314 09:12:40.118204   20417 memcache.go:238] couldn't get current server API group list: Get \"https://k8s.harbor.example:6443/api?timeout=32s\": EOF\nUnable to connect to the server: EOF"
  first: [eof-at-handshake, eof-at-request, flaky-balancer]
- source: https://github.com/kubernetes/kubectl/issues/720
  text: "$ kubectl get deploy -n billing\nUnable to connect to the server: net/http: TLS handshake timeout"
  first: [handshake-stall]
- source: https://github.com/rancher/rancher/issues/7470
  text: "$ kubectl exec -it ledger-0 sh\nError from server (BadRequest): Upgrade request required"
  first: [upgrade-stripped]
- source: https://github.com/opsnull/follow-me-install-kubernetes-cluster/issues/246
  text: "$ kubectl exec -it toolbox-7c9b5d6f48-m2xkq bash\nError from server: error dialing backend: remote error: tls: internal error"
  first: [kubelet-unreachable]
- source: https://github.com/kubernetes-sigs/kind/issues/2166
  text: "Unable to connect to the server: x509: certificate has expired or is not yet valid: current time 2023-06-12T15:04:31+09:00 is before 2023-06-12T15:02:10Z"
  first: [early-cert]
- source: https://github.com/kubernetes/kubernetes/issues/102160
  text: "$ kubectl get jobs -A\nError from server (Expired): The resourceVersion for the provided list is too old."
  # The second of these was added to the catalogue, and to this label, after the first score.
  first: [page-expired, list-expired]
- source: https://github.com/kubernetes/kubectl/issues/552
  text: "error: got '<!DOCTYPE html>\n<html lang=\"de\">\n<meta charset=\"utf-8\">\n<title>Anmelden - Stockroom</title>\n<link rel=\"stylesheet\" href=\"/static/site.css\">"
  first: [login-page]
- source: https://github.com/opsnull/follow-me-install-kubernetes-cluster/issues/535
  text: "$ kubectl get svc\nUnable to connect to the server: net/url: invalid control character in URL"
  first: [beyond]
- source: https://github.com/helm/helm/issues/7637
  text: "Error: release storefront failed, and has been uninstalled due to atomic being set: rpc error: code = Unavailable desc = etcdserver: leader changed"
  first: [etcd-leader-change]
- source: https://github.com/helm/helm-2to3/issues/171
  text: "Error: the server responded with the status code 413 but did not return more information (post configmaps)\nhelm.go:81: [debug] the server responded with the status code 413 but did not return more information (post configmaps)"
  first: [balancer-413]
- source: https://github.com/helm/helm/issues/8088
  text: "install.go:172: [debug] CHART PATH: /srv/charts/atlas-2.3.1\nError: create: failed to create: etcdserver: request is too large"
  first: [etcd-refuses]
- source: https://github.com/clastix/kamaji/issues/1072
  text: "Error: INSTALLATION FAILED: Internal error occurred: failed calling webhook \"vqueue.acme.example\": failed to call webhook: Post \"https://queue-webhook.queue-system.svc:443/validate-acme-example-v1-queue?timeout=15s\": context deadline exceeded"
  first: [webhook-timeout]
- source: https://github.com/helm/helm/issues/11191
  text: "Error: uninstall: Release not loaded: mailroom: query: failed to query with labels: the server was unable to return a response in the time allotted, but may still be processing the request (get secrets)"
  first: [server-timeout, balancer-504]
- source: https://github.com/helm/helm/issues/12682
  text: "Error: INSTALLATION FAILED: Kubernetes cluster unreachable: Get \"http://localhost:8090/version\": dial tcp 127.0.0.1:8090: connect: connection refused"
  first: [refused]
- source: https://github.com/kubernetes/ingress-nginx/issues/10022
  text: "W0911 03:22:17.540912      11 reflector.go:347] k8s.io/client-go@v0.26.7/tools/cache/reflector.go:169: watch of *v1.ConfigMap ended with: an error on the server (\"unable to decode an event from the watch stream: http2: client connection lost\") has prevented the request from succeeding"
  first: [h2-connection-lost, idle-drop]
- source: https://github.com/cloudnativelabs/kube-router/issues/712
  text: "W0719 21:08:44.301556       1 reflector.go:334] example.com/netpilot/vendor/k8s.io/client-go/informers/factory.go:87: watch of *v1.Service ended with: very short watch: example.com/netpilot/vendor/k8s.io/client-go/informers/factory.go:87: Unexpected watch close - watch lasted less than a second and no items received"
  first: [watch-ended, watch-cut, rolling-restart]
- source: https://github.com/Kong/kubernetes-ingress-controller/issues/2161
  text: "E0423 17:45:09.662018       1 reflector.go:138] pkg/mod/k8s.io/client-go@v0.23.4/tools/cache/reflector.go:167: Failed to watch *v1.Ingress: failed to list *v1.Ingress: Get \"https://10.88.0.1:443/apis/networking.k8s.io/v1/ingresses?resourceVersion=5530912\": dial tcp 10.88.0.1:443: i/o timeout"
  first: [unreachable]
- source: https://github.com/argoproj/argo-cd/issues/17420
  text: "time=\"2024-08-19T13:27:51Z\" level=error msg=\"Failed to cache app resources: error getting resource tree: failed to get app hosts: error synchronizing cache state : failed to sync cluster https://api.west.example:443: failed to load initial state of resource StatefulSet.apps: unexpected error when reading response body. Please retry. Original error: http2: server sent GOAWAY and closed the connection; LastStreamID=743, ErrCode=NO_ERROR, debug=\\\"\\\"\" application=ops/catalog"
  first: [goaway]
- source: https://github.com/d2iq-archive/dcos-kubernetes-quickstart/issues/58
  text: "E0517 11:03:52.207731       1 reflector.go:190] example.com/gauge/cmd/main.go:141: Failed to list *v1.Node: Get https://kubernetes.default.svc/api/v1/nodes?resourceVersion=0: dial tcp: i/o timeout"
  first: [beyond]
- source: https://github.com/aws/aws-app-mesh-controller-for-k8s/issues/260
  text: "E1102 06:14:33.871002       1 leaderelection.go:320] error retrieving resource lock relay-system/9c1d77e0.relay.example: Get \"https://10.64.0.1:443/api/v1/namespaces/relay-system/configmaps/9c1d77e0.relay.example\": context deadline exceeded\nI1102 06:14:33.871090       1 leaderelection.go:277] failed to renew lease relay-system/9c1d77e0.relay.example: timed out waiting for the condition\n{\"level\":\"error\",\"ts\":1604297673.8711,\"logger\":\"setup\",\"msg\":\"problem running manager\",\"error\":\"leader election lost\"}"
  first: [lost-lease]
- source: https://github.com/ckotzbauer/access-manager/issues/215
  text: "1.6612039174410021e+09  ERROR   controllers.Tenant   Could not list ConfigMaps.      {\"error\": \"stream error when reading response body, may be caused by closed connection. Please retry. Original error: stream error: stream ID 317; INTERNAL_ERROR; received from peer\"}"
  first: [stream-reset]
- source: https://github.com/kubernetes-client/python/issues/972
  text: "  File \"/opt/venv/lib/python3.8/site-packages/urllib3/response.py\", line 611, in _update_chunk_length\n    self.chunk_left = int(line, 16)\nValueError: invalid literal for int() with base 16: b''\n\nDuring handling of the above exception, another exception occurred:\n\n  File \"/opt/venv/lib/python3.8/site-packages/urllib3/response.py\", line 615, in _update_chunk_length\n    raise httplib.IncompleteRead(line)\nhttp.client.IncompleteRead: IncompleteRead(0 bytes read)"
  first: [watch-cut, midstream-eof]
- source: https://github.com/kubernetes-client/python/issues/254
  text: "urllib3.exceptions.MaxRetryError: HTTPSConnectionPool(host='10.72.0.1', port=443): Max retries exceeded with url: /api/v1/services (Caused by SSLError(CertificateError(\"hostname '10.72.0.1' doesn't match either of 'kubernetes', 'kubernetes.default', 'cp1.lab.example', '192.0.2.41'\",),))"
  first: [wrong-name]
- source: https://github.com/IBM/ibm-spectrum-scale-csi/issues/607
  text: "E           kubernetes.client.rest.ApiException: (401)\nE           Reason: Unauthorized\nE           HTTP response headers: HTTPHeaderDict({'Audit-Id': '51e0a7c2-3b94-4d1f-8c66-0f2ad9e47b13', 'Cache-Control': 'no-cache, private', 'Content-Type': 'application/json', 'Date': 'Tue, 07 Jun 2022 19:40:02 GMT', 'Content-Length': '165'})"
  first: [expired-token, unauthorized]
- source: https://github.com/kubernetes/kubernetes/issues/67761
  text: "HTTP response body: {\"kind\":\"Status\",\"apiVersion\":\"v1\",\"metadata\":{},\"status\":\"Failure\",\"message\":\"Operation cannot be fulfilled on resourcequotas \\\"batch-limits\\\": the object has been modified; please apply your changes to the latest version and try again\",\"reason\":\"Conflict\",\"details\":{\"name\":\"batch-limits\",\"kind\":\"resourcequotas\"},\"code\":409}"
  first: [quota-conflict]
- source: https://github.com/nolar/kopf/issues/1073
  text: "    raise ClientResponseError(\naiohttp.client_exceptions.ClientResponseError: 503, message='Service Unavailable', url=URL('https://10.112.0.1:443/apis/probe.mesh.example/v1beta1')"
  first: [group-unavailable]
- source: https://github.com/nolar/kopf/issues/1011
  text: "aiohttp.client_exceptions.ClientResponseError: 429, message='Too Many Requests', url=URL('https://10.48.0.1:443/apis/shop.example/v1/orders?watch=true&resourceVersion=41277093')"
  first: [throttled, cold-cache]
- source: https://github.com/tomplus/kubernetes_asyncio/issues/352
  text: "  File \"/app/tracker.py\", line 44, in follow\n    async for event in stream:\naiohttp.client_exceptions.ClientPayloadError: Response payload is not completed: <TransferEncodingError: 400, message='Not enough data for satisfy transfer length header.'>"
  first: [watch-cut, midstream-eof]
- source: https://github.com/kubernetes-client/javascript/issues/1827
  text: "request to https://api.dev.example:6443/api/v1/namespaces/web?pretty=true failed, reason: self signed certificate in certificate chain"
  first: [unknown-ca, rotated-ca]
- source: https://github.com/kubernetes-client/javascript/issues/2385
  text: "Error: Premature close\n    at IncomingMessage.<anonymous> (/srv/app/node_modules/node-fetch/lib/index.js:1751:18) {\n  code: 'ERR_STREAM_PREMATURE_CLOSE'\n}"
  first: [watch-cut, midstream-eof, watch-reset]
- source: https://github.com/godaddy/kubernetes-client/issues/633
  text: "Error: ESOCKETTIMEDOUT\n    at ClientRequest.<anonymous> (/srv/watcher/node_modules/request/request.js:819:19)\n    at TLSSocket.emitRequestTimeout (_http_client.js:709:9)"
  first: [body-stall, idle-drop, request-stall]
- source: https://github.com/godaddy/kubernetes-client/issues/677
  text: "Error: getaddrinfo ENOTFOUND https\n    at GetAddrInfoReqWrap.onlookup [as oncomplete] (dns.js:66:26)"
  first: [beyond]
- source: https://github.com/kubeflow/spark-operator/issues/1509
  text: "org.apache.spark.SparkException: External scheduler cannot be instantiated\nCaused by: io.fabric8.kubernetes.client.KubernetesClientException: Operation: [get]  for kind: [Pod]  with name: [nightly-etl-driver]  in namespace: [data]  failed.\nCaused by: java.net.UnknownHostException: kubernetes.default.svc: Name or service not known"
  first: [beyond]
- source: https://github.com/fabric8io/kubernetes-client/issues/3324
  text: "Exception in thread \"main\" io.fabric8.kubernetes.client.KubernetesClientException: Operation: [list]  for kind: [Service]  with name: [null]  in namespace: [payments]  failed.\n        at com.example.Inventory.main(Inventory.java:29)\nCaused by: javax.net.ssl.SSLException: Read timed out"
  first: [request-stall, handshake-stall]
- source: https://github.com/snowdrop/istio-java-api/issues/72
  text: "Caused by: javax.net.ssl.SSLHandshakeException: Remote host terminated the handshake\n\tat io.fabric8.kubernetes.client.dsl.base.OperationSupport.handleGet(OperationSupport.java:337)\n\t... 41 more\nCaused by: java.io.EOFException: SSL peer shut down incorrectly"
  first: [eof-at-handshake, flaky-balancer]
- source: https://github.com/kubernetes-client/java/issues/1614
  text: "io.kubernetes.client.openapi.ApiException: javax.net.ssl.SSLHandshakeException: Received fatal alert: handshake_failure\n\tat io.kubernetes.client.openapi.ApiClient.execute(ApiClient.java:891)"
  first: [tls-handshake-failure]
- source: https://github.com/kubernetes-client/java/issues/581
  text: "io.kubernetes.client.ApiException: java.net.SocketTimeoutException: connect timed out\n\tat io.kubernetes.client.ApiClient.execute(ApiClient.java:804)\n\tat io.kubernetes.client.apis.CoreV1Api.listNodeWithHttpInfo(CoreV1Api.java:15210)"
  first: [unreachable]
- source: https://github.com/vectordotdev/vector/issues/19873
  text: "2024-07-03T08:51:26.730415Z  WARN shipper::reflector: watch failed, will retry error=WatchFailed(ReadEvents(Custom { kind: Other, error: hyper::Error(Body, hyper::Error(Body, Os { code: 104, kind: ConnectionReset, message: \"Connection reset by peer\" })) }))"
  first: [watch-reset, reset-in-body]
- source: https://github.com/vectordotdev/vector/issues/19555
  text: "2024-05-21T14:09:57.118362Z ERROR kube_client::client::builder: failed with error error trying to connect: error:0A000086:SSL routines:(unknown function):certificate verify failed:ssl/statem/statem_clnt.c:1889:: self-signed certificate"
  first: [unknown-ca, rotated-ca]
- source: https://github.com/kube-rs/kube/issues/1615
  text: "Error: WatchError(ErrorResponse { status: \"Failure\", message: \"The resourceVersion for the provided watch is too old.\", reason: \"Expired\", code: 410 })"
  first: [watch-expired]
