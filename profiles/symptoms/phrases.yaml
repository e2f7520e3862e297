# The words that matter in what clients print. Which causes a phrase leads to is not written here: it leads
# to those whose text in measured.json, or whose `symptoms`, have it too.
#
# Letter case and punctuation are ignored, except that a colon in a phrase must be there. `…` stands for
# any words on the same line, and at the end for the rest of the line. A phrase that lies within a longer
# one does not count, so `failed calling webhook …` hides whatever went wrong between apiserver and webhook.

# These name a cause.
telling:
  # A connection is cut.
  - unexpected EOF
  - ": EOF"
  - connection reset by peer
  - Connection reset
  - ConnectionResetError
  - ECONNRESET
  - read ECONNRESET
  - Remote end closed connection without response
  - RemoteDisconnected
  - Response ended prematurely
  - IncompleteRead
  - Server disconnected
  - ServerDisconnectedError
  - Response payload is not completed
  - Not enough data to satisfy transfer length header
  - other side closed
  - UND_ERR_SOCKET
  - Connection was closed
  - peer closed connection without sending TLS close_notify …
  - "stream was reset: CANCEL"
  - Client network socket disconnected before secure TLS connection was established
  - UNEXPECTED_EOF_WHILE_READING
  - EOF occurred in violation of protocol
  - Remote host terminated the handshake
  - SSL peer shut down incorrectly
  - tls handshake eof
  - "error sending request: Post … unexpected EOF"
  - close 1006
  - Connection to remote host was lost
  - Connection closed while handshake in process
  - lost connection to pod
  - very short watch
  - server sent GOAWAY and closed the connection
  - "stream error: stream ID … INTERNAL_ERROR"
  - "stream was reset: INTERNAL_ERROR"
  - NGHTTP2_INTERNAL_ERROR
  - "stream error: stream ID … REFUSED_STREAM"
  - "stream was reset: REFUSED_STREAM"
  - NGHTTP2_REFUSED_STREAM

  # Nothing answers.
  - connection refused
  - The connection to the server … was refused
  - ConnectionRefusedError
  - ECONNREFUSED
  - "dial tcp … i/o timeout"
  - connect timed out
  - ConnectTimeoutError
  - UND_ERR_CONNECT_TIMEOUT
  - has been exceeded when getting a connection
  - "Connect, Custom { kind: TimedOut"
  - TLS handshake timeout
  - The handshake operation timed out
  - client connection lost
  - Read timed out
  - ReadTimeoutError
  - The read operation timed out
  - "SocketTimeoutException: timeout"
  - Client.Timeout exceeded while awaiting headers
  - Client.Timeout or context cancellation while reading body
  - has been exceeded while executing
  - SendRequest … TimedOut
  - Body, Kind(TimedOut)

  # TLS fails.
  - certificate signed by unknown authority
  - unable to get local issuer certificate
  - unable to verify the first certificate
  - UNABLE_TO_VERIFY_LEAF_SIGNATURE
  - unable to find valid certification path
  - PKIX path building failed
  - UnknownIssuer
  - possibly because of … while trying to verify candidate authority certificate
  - BadSignature
  - certificate has expired or is not yet valid
  - current time … is after
  - current time … is before
  - certificate has expired
  - CERT_HAS_EXPIRED
  - CertificateExpiredException
  - certificate expired
  - certificate is not yet valid
  - CERT_NOT_YET_VALID
  - CertificateNotYetValidException
  - certificate not valid yet
  - cannot validate certificate for
  - mismatch, certificate is not valid for
  - does not match certificate's altnames
  - ERR_TLS_CERT_ALTNAME_INVALID
  - Hostname … not verified
  - No subject alternative
  - certificate not valid for name
  - first record does not look like a TLS handshake
  - server gave HTTP response to HTTPS client
  - wrong version number
  - Unsupported or unrecognized SSL message
  - not an SSL/TLS record
  - InvalidContentType
  - "tls: internal error"
  - alert internal error
  - "fatal alert: internal_error"
  - "fatal alert: InternalError"
  - "tls: handshake failure"
  - alert handshake failure
  - "fatal alert: handshake_failure"
  - "fatal alert: HandshakeFailure"
  - "tls: bad certificate"
  - alert bad certificate
  - "fatal alert: bad_certificate"
  - "fatal alert: BadCertificate"
  - bad record MAC
  - Tag mismatch
  - AEADBadTagException
  - cannot decrypt peer's message
  - DecryptError

  # The apiserver says no.
  - Too many requests
  - TooManyRequests
  - storage is (re)initializing
  - You must be logged in to the server
  - the server has asked for the client to provide credentials
  - 401 … Unauthorized
  - Unauthorized … 401
  - the object has been modified
  - Operation cannot be fulfilled on resourcequotas …
  - the ResourceVersion in the precondition
  - "forbidden: User … cannot"
  - not yet ready to handle request
  - error looking up service account
  - because it is being terminated
  - exceeded quota
  - "is invalid: … provided port is already allocated"
  - too old resource version
  - continue parameter is too old
  - The resourceVersion for the provided list is too old
  - DeletedFinalStateUnknown
  - Too large resource version
  - "etcdserver: request timed out"
  - "etcdserver: leader changed"
  - "etcdserver: no leader"
  - "etcdserver: mvcc: database space exceeded"
  - resource quota evaluation timed out
  - another operation (install/upgrade/rollback) is in progress
  - request did not complete within
  - the server was unable to return a response in the time allotted
  - the server is currently unable to handle the request
  - apiserver is shutting down
  - before all known HTTP paths have been installed
  - "Request entity too large: limit is"
  - failed calling webhook …
  - failed calling webhook … context deadline exceeded …
  - conversion webhook for … failed …
  - error dialing backend …
  - "error dialing backend: EOF …"
  - "error dialing backend: dial tcp …"
  - resource name may not be empty

  # Discovery fails.
  - unable to retrieve the complete list of server APIs … the server is currently unable to handle the request
  - couldn't get resource list for … the server is currently unable to handle the request
  - stale GroupVersion discovery
  - no matches for kind
  - ensure CRDs are installed first
  - "Internal error occurred: the request could not be served"

  # Something in front of the apiserver answers.
  - Bad Gateway
  - 413 Request Entity Too Large
  - the server responded with the status code 413
  - invalid character '<'
  - Payload Too Long
  - serializer for text/html doesn't exist
  - Content type "text/html" is not supported
  - deserialize from String value ('<
  - input_value='<
  - Upgrade request required
  - Tunnel connection failed
  - when HTTP Tunneling
  - ClientHttpProxyError

# These wrap a cause, or follow from many. They are a guess when a text has nothing that tells, and
# otherwise they only decide between causes that tie.
vague:
  - unexpected error when reading response body
  - error reading a body from connection
  - "TypeError: terminated"
  - Connection aborted
  - Connection broken
  - Cannot connect to host
  - Connect call failed
  - Failed to connect to
  - Failed to create SSL connection
  - CERTIFICATE_VERIFY_FAILED
  - TimeoutError
  - deadline has elapsed
  - Timeout occurred
  - already exists
  - AlreadyExists
  - a name that is still in use
  - https … context deadline exceeded
  - reading response body … context deadline exceeded
  - lease lock … context deadline exceeded
  - leader election lost
  - leaderelection lost
  - failed to renew lease … context deadline exceeded
  - Unauthorized
  - Forbidden
  - "Reason: Conflict"
  - "Reason: Gone"
  - "Reason: Expired"
  - Service Unavailable
  - ServiceUnavailable
  - Gateway Timeout
  - Internal Server Error
  - an error on the server
  - unable to retrieve the complete list of server APIs
  - the server could not find the requested resource
  - the server doesn't have a resource type
  - <html
  - 404 page not found
  - "/apis/ … Message: Not Found"
  - Invalid value for `items`, must not be `None`
  - expected value at line 1 column 1
  - "Expecting value: line 1 column 1"
  - string indices must be integers
  - "'str' object has no attribute 'groups'"
  - Handshake status 400
  - Handshake status 500
  - "WSServerHandshakeError: 400"
  - "WSServerHandshakeError: 401"
  - "WSServerHandshakeError: 403"
  - "WSServerHandshakeError: 429"
  - "WSServerHandshakeError: 500"
  - "WSServerHandshakeError: 502"
  - "Unexpected server response: 400"
  - "Unexpected server response: 401"
  - "Unexpected server response: 403"
  - "Unexpected server response: 429"
  - "Unexpected server response: 500"
  - "Unexpected server response: 502"
  - "WebSocket upgrade failure: 400"
  - "WebSocket upgrade failure: 500"
  - "ApiException: (401)"
  - "ApiException: (409)"
  - "ApiException: (410)"
  - "ApiException: (413)"
  - "ApiException: (429)"
  - "ApiException: (500)"
  - "ApiException: (502)"
  - "ApiException: (503)"
  - "ApiException: (504)"
  - code 401
  - code 403
  - code 409
  - code 410
  - code 413
  - code 429
  - code 500
  - code 502
  - code 503
  - code 504

# These show what the client was doing. A cause with a `when` goes ahead of the others if its traffic
# is mentioned near the error, and behind them if not.
traffic:
  watch:
    [watch, watcher, watching, informer, AbstractWatchManager, WatchConnectionManager, WatchFailed, ReflectorRunnable,
     _watch_loop, watch_objs, iter_resp_lines, events stream, hasNext, Premature close, ERR_STREAM_PREMATURE_CLOSE,
     InvalidChunkLength]
  exec: [exec, attach, portforward, port-forward, remotecommand, error sending request, SPDY, kubectl cp, ws_client]
  create: [Post, create, creating]
  upload: [write tcp, broken pipe, EPIPE, write operation]
  lease: [lease, leases, leaderelection, leader election, resource lock]
  proxy: [proxyconnect, Tunnel connection failed, ProxyError, ClientHttpProxyError]
