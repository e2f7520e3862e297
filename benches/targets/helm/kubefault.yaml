sandbox: true
searches:
  install:
    command: [helm, upgrade, --install, app, chart, --wait]
  upgrade:
    setup: helm install app chart
    command: [helm, upgrade, app, chart, --set, release=2, --wait]
  rollback:
    setup: helm install app chart && helm upgrade app chart --set release=2
    command: [helm, rollback, app, '1', --wait]
  uninstall:
    setup: helm install app chart
    command: [helm, uninstall, app, --ignore-not-found, --wait]
