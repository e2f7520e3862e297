sandbox: true
searches:
  upgrade:
    setup: helm install app ../helm/chart
    command: [helm, upgrade, app, ../helm/chart, --set, release=2, --wait]
