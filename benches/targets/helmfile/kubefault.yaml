sandbox: true
searches:
  sync:
    setup: helm install old chart
    command: [helmfile, sync, --skip-deps]
