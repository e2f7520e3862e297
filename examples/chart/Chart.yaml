apiVersion: v2
name: app
description: The smallest chart worth installing, for tests and for docs/findings.md.
version: 0.1.0
