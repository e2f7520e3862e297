# Errors that no proxy in front of the apiserver can cause. `kubefault profiles --for` says so, rather
# than offer a fault that prints some of the same words. `telling` and `vague` are as in phrases.yaml,
# and `nearest` is a rule of causes.yaml that has a like effect on the client. An error that a race can
# cause does not belong here, even if it more often has a lasting cause.

- name: dns
  what: A name did not resolve, which happens before any connection is made.
  nearest: "{fault: refuse}"
  telling:
    - "dial tcp: lookup …"
    # With no address, it was still looking the name up.
    - "dial tcp: i/o timeout …"
    - no such host
    - server misbehaving
    - Temporary failure in name resolution
    - Name or service not known
    - No address associated with hostname
    - nodename nor servname provided
    - getaddrinfo failed
    - NameResolutionError
    - ClientConnectorDNSError
    - ENOTFOUND
    - EAI_AGAIN
    - UnknownHostException
    - failed to lookup address information
    - Could not resolve host

- name: routing
  what: The kernel found no way to the server's address.
  nearest: "{at: listen, fault: blackhole}"
  telling:
    - no route to host
    - network is unreachable
    - host is down
    - EHOSTUNREACH
    - ENETUNREACH
    - A socket operation was attempted to an unreachable

- name: admission
  what: A webhook, a policy or a quota read the object and turned it down.
  nearest: '{match: {resource: "*"}, fault: {status: 403}}'
  telling:
    - admission webhook … denied the request …
    - ValidatingAdmissionPolicy … denied request …
    - violates PodSecurity
    - "failed quota: … must specify"

- name: bad-object
  what: The object or its file is wrong, or does not fit the object that is there.
  telling:
    - "is invalid: … Invalid value"
    - "is invalid: … Required value"
    - "is invalid: … Too long"
    - "is invalid: … Forbidden"
    - field is immutable
    - strict decoding error
    - error converting YAML to JSON …
    - Apply failed with … conflict
    - Apply failed with … conflicts
    - invalid ownership metadata

- name: removed-api
  what: Kubernetes no longer has that version of the API.
  telling:
    - no matches for kind … in version "extensions/v1beta1" …
    - no matches for kind … in version "apps/v1beta1" …
    - no matches for kind … in version "apps/v1beta2" …
    - no matches for kind … in version "batch/v1beta1" …
    - no matches for kind … in version "policy/v1beta1" …
    - no matches for kind … in version "autoscaling/v2beta1" …
    - no matches for kind … in version "autoscaling/v2beta2" …
    - no matches for kind … in version "networking.k8s.io/v1beta1" …
    - no matches for kind … in version "apiextensions.k8s.io/v1beta1" …
    - no matches for kind … in version "rbac.authorization.k8s.io/v1beta1" …

- name: kubeconfig
  what: The client has no kubeconfig or a wrong one, and so never asked your cluster.
  telling:
    - The connection to the server localhost:8080 was refused
    - http://localhost:8080 … connection refused
    - host='localhost', port=80 … Connection refused
    - no configuration has been provided
    - Invalid kube-config file
    - error loading config file …
    - context was not found for specified context
    - unable to read client-cert …
    - unable to load root certificates …
    - invalid control character in URL
    - invalid header field value
    - KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must be defined
    - Service host/port is not set
    - Client sent an HTTP request to an HTTPS server

- name: credential-plugin
  what: The program that fetches the client's credential failed, before any request was sent.
  telling:
    - "getting credentials: exec …"
    - "getting credentials: decoding stdout …"
    - "oauth2: cannot fetch token …"

- name: client-limit
  what: The client's own rate limiter held the request back, or its time had run out already.
  nearest: '{match: {resource: "*"}, fault: stall}'
  vague:
    - rate limiter Wait returned an error …
    - would exceed context deadline
    - client-side throttling
    - Throttling request took

- name: another-server
  what: That came from talking to a registry, a chart repository or a database, and not to the apiserver.
  telling:
    - Failed to pull image …
    - failed to pull and unpack image …
    - failed to resolve reference …
    - Error response from daemon …
    - Docker daemon …
    - registry-1.docker.io …
    - is not a valid chart repository …
    - https … index.yaml …
    - "dial tcp … :2379 …"
    - ": 2379 …"
    - ": 3306 …"
    - ": 5432 …"
    - ": 6379 …"
  vague:
    - ErrImagePull
    - ImagePullBackOff

- name: pod
  what: That happened in a pod or on its node, where the proxy is not.
  telling:
    - probe failed …
    - an error occurred forwarding …
    - "unable to upgrade connection: container not found"
    - "unable to upgrade connection: pod does not exist"
  vague:
    - CrashLoopBackOff
    - OOMKilled
    - nodes are available
    - command terminated with exit code

- name: machine
  what: The client's machine ran out of something.
  telling:
    - too many open files
    - no space left on device
    - cannot assign requested address
    - address already in use

- name: syntax
  what: A script or a file ends too early, and no connection is involved.
  telling:
    - unexpected EOF while looking for matching
    - unexpected EOF while parsing

- name: deadline
  what: Any wait that runs out says that. If a request failed, the lines before it say how.
  vague:
    - context deadline exceeded
    - timed out waiting for the condition
    - timed out waiting for cache to be synced
