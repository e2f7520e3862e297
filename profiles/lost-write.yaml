# yaml-language-server: $schema=schema.json
# The first create of each resource is applied, and its reply is lost.
# Expect unexpected EOF, and from a retry: Error from server (AlreadyExists)
description: A create is applied but its reply is lost.
symptoms: [already exists, "Post … unexpected EOF"]
rules:
  - name: lost-write
    # Events and reviews are creates too, but nobody retries them.
    match: {verb: create, subresource: "", code: 2xx, not: {resource: [events, "*reviews"]}}
    nth: 1
    at: response
    fault: eof
