sandbox: true
searches:
  upgrade:
    setup: helm install app chart
    command: [helm, upgrade, app, chart, --set, release=2, --wait]
