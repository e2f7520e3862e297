# yaml-language-server: $schema=schema.json
# Priority and fairness turns every request away in plain text, with Retry-After: 1.
# Expect, after 11 attempts in 10 s: Error from server (TooManyRequests)
description: Requests for resources are answered 429 with Retry-After.
symptoms: [Error from server (TooManyRequests), the server has received too many requests, "Too many requests, please try again later"]
rules:
  - name: throttled
    match: {resource: "*"}
    fault: {status: 429}
