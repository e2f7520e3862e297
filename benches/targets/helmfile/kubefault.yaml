sandbox: true
searches:
  sync:
    setup: helm install old ../../../examples/chart
    command: [helmfile, sync, --skip-deps]
