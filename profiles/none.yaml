# yaml-language-server: $schema=schema.json
description: No faults. Switching to it heals.
rules: []
